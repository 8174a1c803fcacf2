// What stands where there is nothing to show, or not yet, or not for this operator.
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { here } from "../core/place.js";
import { consoleLink } from "./layout.js";

/** @param {string} title @param {Child} [advice] @param {...Child} more */
export function empty(title, advice, ...more) {
  return h("div.state", h("p.lead", title), advice && h("p", advice), more);
}

/** @type {Record<number, [title: string, advice: string]>} */
const failures = {
  400: ["The broker cannot take that", ""],
  403: ["You may not see this", "Ask for the right to manage it, or log in as another user."],
  404: ["Not found", "It may have been removed since the link was made."],
};

/** @param {import("../core/api.js").ApiError} error */
export function failure(error) {
  if (error.activeAPI) return h("div.state.failed", { role: "alert" }, h("p.lead", "This node is not active"), h("p", sentence(error.message)), wayToActive(error));
  const [title, advice] = error.passing ? ["The broker cannot be reached", "This page keeps trying."] : (failures[error.status] ?? ["That did not work", ""]);
  return h("div.state.failed", { role: "alert" }, h("p.lead", title), h("p", sentence(error.message)), advice && h("p", advice));
}

/** @param {import("../core/api.js").ApiError | undefined} error */
export const wayToActive = (error) => error?.activeAPI && h("p", consoleLink(error.activeAPI, "Open the active node's console", here().path));

export const loading = () => h("div.state.loading", { "aria-busy": "true" }, h("p", "Loading…"));

/** @template T @param {Resource<T>} resource @param {(data: T) => Child} render */
export function show(resource, render) {
  if (resource.data !== undefined) return render(resource.data);
  return resource.error ? failure(resource.error) : loading();
}
