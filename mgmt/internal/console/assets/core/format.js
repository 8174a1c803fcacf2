// Figures and times, for people. A figure of the API is a bigint if a number would round it.

const whole = new Intl.NumberFormat("en");
const compact = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

/** @param {number | bigint} n */
export const count = (n) => whole.format(n);

/** @param {number} n */
export const brief = (n) => compact.format(n);

/** @param {number} n @param {string} noun */
export const counted = (n, noun) => `${count(n)} ${noun}${n === 1 ? "" : "s"}`;

/** @param {number} n */
export const rate = (n) => count(n < 10 ? Math.round(n * 10) / 10 : Math.round(n));

/** @param {number | bigint} size */
export function bytes(size) {
  const units = ["B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"];
  let n = Number(size), unit = 0;
  for (; Math.abs(n) >= 1024 && unit < units.length - 1; unit++) n /= 1024;
  return `${count(Number(n.toFixed(unit && Math.abs(n) < 100 ? 1 : 0)))} ${units[unit]}`;
}

/** @param {number} perSecond */
export const growth = (perSecond) => (Math.abs(perSecond) < 1 ? "steady" : `${perSecond > 0 ? "+" : "−"}${bytes(Math.abs(perSecond))}/s`);

/** Gives the two greatest units. @param {number} seconds */
export function duration(seconds) {
  const s = Math.max(0, Math.round(seconds));
  /** @type {[number, string, number, string][]} */
  const units = [[86400, "d", 3600, "h"], [3600, "h", 60, "m"], [60, "m", 1, "s"]];
  for (const [great, greatName, small, smallName] of units) {
    const rest = Math.floor((s % great) / small);
    if (s >= great) return `${count(Math.floor(s / great))}${greatName}${rest ? ` ${rest}${smallName}` : ""}`;
  }
  return `${s}s`;
}

/** @param {number} n */
const two = (n) => String(n).padStart(2, "0");

/** The local time of day. @param {string | number} when */
export function clock(when) {
  const t = new Date(when);
  return `${two(t.getHours())}:${two(t.getMinutes())}:${two(t.getSeconds())}`;
}

/** @param {string | number} when */
export const preciseClock = (when) => `${clock(when)}.${String(new Date(when).getMilliseconds()).padStart(3, "0")}`;

/** @param {string | number | bigint} when a date, or milliseconds since 1970 */
export function moment(when) {
  const t = new Date(typeof when === "bigint" ? NaN : when);
  if (Number.isNaN(t.getTime())) return String(when);
  return `${t.getFullYear()}-${two(t.getMonth() + 1)}-${two(t.getDate())} ${clock(t.getTime())}`;
}

/** @param {string | number} when */
export const ago = (when) => `${duration((Date.now() - new Date(when).getTime()) / 1000)} ago`;

/** Cuts between characters. @param {string} text @param {number} length */
export function shorten(text, length) {
  return text.length <= length ? text : text.slice(0, length).replace(/[\ud800-\udbff]$/, "") + "…";
}

/** Makes one of the broker's errors into a sentence. @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1) + (/[.?!]$/.test(text) ? "" : ".");
