// What the browser remembers. Brokers behind one proxy share an origin, so each keeps to its own path.

const prefix = `troupe:${location.pathname}:`;

/** Stands in where the browser forbids storage. @type {Map<string, string>} */
const fallback = new Map();

/** @param {string} key */
export function recall(key) {
  try {
    return localStorage.getItem(prefix + key) ?? fallback.get(key) ?? "";
  } catch {
    return fallback.get(key) ?? "";
  }
}

/** @param {string} key @param {string} value empty to forget it */
export function remember(key, value) {
  try {
    if (value) localStorage.setItem(prefix + key, value);
    else localStorage.removeItem(prefix + key);
  } catch {
    fallback.set(key, value);
  }
}

/** Calls back when another tab changes key. @param {string} key @param {() => void} changed */
export function watch(key, changed) {
  addEventListener("storage", (event) => (event.key === null || event.key === prefix + key) && changed());
}
