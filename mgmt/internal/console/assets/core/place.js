// Where the operator is. All of it lies in the URL's fragment, so each view has a bookmark and Back works.

/** Joins a path, with each value escaped as one segment. @param {TemplateStringsArray} parts @param {...string} values */
export function path(parts, ...values) {
  return parts.reduce((joined, part, i) => joined + encodeURIComponent(values[i - 1]) + part);
}

/** @param {string} base @param {Query} [query] */
export function withQuery(base, query = {}) {
  const given = Object.entries(query).filter(([, value]) => value != null && value !== "" && value !== false);
  return given.length ? `${base}?${new URLSearchParams(given.map(([name, value]) => [name, String(value)]))}` : base;
}

/** @typedef {{path: string, query: Record<string, string | undefined>}} Place */

/** @returns {Place} */
export function here() {
  const [, at, search] = /^#?([^?]*)\??(.*)$/s.exec(location.hash) ?? [];
  return { path: at || "/", query: Object.fromEntries(new URLSearchParams(search)) };
}

/**
 * Returns the segments that stand where pattern has a star, or null if it does not fit.
 * @param {string} pattern @param {string} at
 */
export function fit(pattern, at) {
  const want = pattern.split("/"), got = at.split("/");
  if (want.length !== got.length || want.some((segment, i) => (segment === "*" ? !got[i] : segment !== got[i]))) return null;
  try {
    return got.filter((_, i) => want[i] === "*").map(decodeURIComponent);
  } catch {
    return null; // A stray % names nothing.
  }
}
