// One visit to a page: where it is, whose broker it shows, and all that must stop when the operator leaves.
import { Client } from "./api.js";
import { withQuery } from "./place.js";
import { Resource } from "./resource.js";

export class View {
  /** @type {Resource<unknown>[]} */
  resources = [];
  #end = new AbortController();
  signal = this.#end.signal;
  /** @type {number | undefined} */
  #timer;
  #draw;

  /** @param {import("./place.js").Place} place @param {string[]} names those in its path @param {() => void} draw */
  constructor(place, names, draw) {
    this.path = place.path;
    this.query = place.query;
    this.names = names;
    this.site = place.query.site ?? "";
    this.api = new Client(this.site);
    this.#draw = draw;
  }

  close() {
    this.#end.abort();
  }

  /** Draws soon, and once for all who have asked by then. */
  redraw(delayMillis = 0) {
    this.#timer ??= setTimeout(() => {
      this.#timer = undefined;
      if (!this.signal.aborted) this.#draw();
    }, delayMillis);
  }

  refresh() {
    this.resources.forEach((resource) => resource.refresh());
  }

  /** @template T @param {(signal: AbortSignal) => Promise<T>} load @param {number} everyMillis @returns {Resource<T>} */
  keep(load, everyMillis = 2000) {
    /** @type {Resource<T>} */
    const resource = new Resource();
    this.resources.push(resource);
    resource.run(load, everyMillis, this.signal, () => this.redraw());
    return resource;
  }

  /** @param {string} route @param {Query} [query] @param {number} [everyMillis] @returns {Resource<any>} */
  poll(route, query, everyMillis) {
    return this.keep((signal) => this.api.get(route, query, signal), everyMillis);
  }

  /**
   * Leads on, unless the operator has left: a late answer must not put another queue or site under their hand.
   * @param {string} href @param {"assign" | "replace"} [how]
   */
  go(href, how = "assign") {
    if (!this.signal.aborted) location[how](href);
  }

  /** A link to a page of the same site. @param {string} path @param {Query} [query] */
  href(path, query) {
    return "#" + withQuery(path, { site: this.site, ...query });
  }

  /** A link to this page with other parameters, from the start of its list. @param {Query} changes */
  varied(changes) {
    return this.href(this.path, { ...this.query, cursor: "", offset: "", ...changes });
  }
}
