// The first cell of a table whose rows form a tree.
import { h } from "../core/dom.js";
import { icon } from "./icons.js";

/**
 * @param {number} depth @param {{href: string, open: boolean, label: string} | false} toggle false for a leaf
 * @param {...Child} content
 */
export function branch(depth, toggle, ...content) {
  return h("div.named.branch",
    Array.from({ length: depth }, () => h("span.indent")),
    toggle ? h("a.twist", { href: toggle.href, "aria-expanded": String(toggle.open), "aria-label": `${toggle.open ? "Collapse" : "Expand"} ${toggle.label}` }, icon("chevron")) : h("span.twist"),
    h("span.twig", content));
}

/** The branches that a parameter names, and the links that turn them. @param {View} view @param {string} parameter */
export function branchSet(view, parameter) {
  const ids = view.query[parameter]?.split("\n") ?? [];
  return {
    /** @param {string} id */
    has: (id) => ids.includes(id),
    /** @param {string} id */
    turned: (id) => view.href(view.path, { ...view.query, [parameter]: (ids.includes(id) ? ids.filter((each) => each !== id) : [...ids, id]).join("\n") }),
  };
}
