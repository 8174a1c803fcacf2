// Calls the management API of this broker, or of a site through it.
import { refused, tokens } from "./logins.js";
import { path, withQuery } from "./place.js";

export class ApiError extends Error {
  /** @param {number} status 0 if there was no answer @param {string} message @param {string} [activeAPI] from a node that is not the active one */
  constructor(status, message, activeAPI) {
    super(message);
    this.status = status;
    this.activeAPI = activeAPI;
  }

  /** Whether the broker is away or busy, so that the same request may work later. */
  get passing() {
    return this.status === 0 || this.status >= 502;
  }
}

/** Anything but a refusal is a broken connection. @param {unknown} error */
export function asApiError(error) {
  return error instanceof ApiError ? error : new ApiError(0, "the broker does not answer");
}

/** Parses JSON, with a bigint for each integer that a number would round. @param {string} text */
export function parseExactly(text) {
  if (!/\d{16}/.test(text)) return JSON.parse(text);
  return JSON.parse(text, (_, value, context) => {
    const digits = typeof value === "number" && !Number.isSafeInteger(value) && context?.source;
    return digits && /^-?\d+$/.test(digits) ? BigInt(digits) : value;
  });
}

/** @typedef {{query?: Query, body?: object, signal?: AbortSignal, quiet?: boolean}} Options quiet does not lead to the login */

export class Client {
  /** @param {string} site empty for this broker */
  constructor(site) {
    this.site = site;
  }

  /** Returns a response that is no refusal. @param {string} method @param {string} route @param {Options} options */
  async open(method, route, { query, body, signal, quiet }) {
    const target = `${this.site && path`sites/${this.site}/`}api/v1${route}`;
    // The browser would drop such a segment, escaped or not, and the request would reach something else, or another broker.
    if (/\/\.\.?(\/|$)/.test(target)) throw new ApiError(400, "a browser cannot ask for a name that is only dots; use the command line");
    const held = tokens(), own = held.get(""), sites = this.site && held.get(this.site);
    const headers = new Headers({ "X-Requested-With": "troupe-console" });
    if (own) headers.set("Authorization", `Bearer ${own}`);
    if (sites) headers.set("X-Site-Authorization", `Bearer ${sites}`);
    if (body) headers.set("Content-Type", "application/json");
    const response = await fetch(withQuery(target, query), { method, headers, signal, body: body && JSON.stringify(body) });
    if (response.ok) return response;

    const refusal = await response.json().catch(() => null); // A proxy's own page is no JSON.
    const by = response.headers.has("X-Site") ? this.site : "";
    // A token that has been replaced meanwhile says nothing of the new one.
    if (response.status === 401 && !(quiet && by === this.site) && tokens().get(by) === held.get(by)) refused(by);
    throw new ApiError(response.status, refusal?.error ?? `the answer was HTTP ${response.status}`, refusal?.activeAPI);
  }

  /** @param {string} method @param {string} route @param {Options} [options] @returns {Promise<any>} */
  async call(method, route, options = {}) {
    const text = await (await this.open(method, route, options)).text();
    return text ? parseExactly(text) : null;
  }

  /** @param {string} route @param {Query} [query] @param {AbortSignal} [signal] */
  get(route, query, signal) {
    return this.call("GET", route, { query, signal });
  }

  /** @param {string} route @param {object} [body] */
  post(route, body) {
    return this.call("POST", route, { body });
  }

  /** @param {string} route @param {object} body */
  patch(route, body) {
    return this.call("PATCH", route, { body });
  }

  /** @param {string} route @param {object} [body] */
  delete(route, body) {
    return this.call("DELETE", route, { body });
  }

  /** Saves an answer as a file. A link could not carry the token. @param {string} route @param {string} fileName */
  async download(route, fileName) {
    const content = await (await this.open("GET", route, {})).blob();
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
    link.download = fileName;
    link.click();
    setTimeout(() => URL.revokeObjectURL(link.href), 10_000);
  }
}

export const home = new Client("");
