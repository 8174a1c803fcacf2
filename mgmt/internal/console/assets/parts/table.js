// Tables, and the ways through a long list.
import { h } from "../core/dom.js";
import { actions } from "./layout.js";

export const pageLength = 50;

/**
 * @template T
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: T) => Child} cell
 * @property {string} [kind] its classes: number, minor (left out of a narrow window), wide, whole (never cut), buttons
 * @property {string} [sort] the value of the parameter `sort` that orders by it
 */

/**
 * @template T
 * @param {T[]} rows @param {(row: T) => string} keyOf @param {Column<T>[]} columns
 * @param {{view: View, sort: string}} [order] where the columns can sort
 */
export function table(rows, keyOf, columns, order) {
  /** @param {Column<T>} column */
  function head({ title, kind = "", sort }) {
    const direction = sort && sort === order?.sort && (sort === "name" ? "ascending" : "descending");
    const label = sort && order ? h("a", { href: order.view.varied({ sort }) }, title) : h(kind === "buttons" ? "span.unseen" : "span", title);
    return h(`th.${kind}`, { scope: "col", "aria-sort": direction }, label);
  }
  return h("div.scroll", h("table",
    h("thead", h("tr", columns.map(head))),
    h("tbody", rows.map((row) => h("tr", { key: keyOf(row) }, columns.map(({ cell, kind = "" }) => h(`td.${kind}`, cell(row))))))));
}

/** @template T @param {(row: T) => Child} buttons @returns {Column<T>} */
export const buttonsColumn = (buttons) => ({ title: "Actions", kind: "buttons", cell: (row) => actions(buttons(row)) });

/** @param {Child} position @param {Record<string, string | false>} steps each one's link, if it leads anywhere */
export function pager(position, steps) {
  return h("nav.pager", { "aria-label": "Pages" }, h("span.muted", position), actions(Object.entries(steps).map(([label, href]) =>
    h("a.button", { key: label, href, "aria-disabled": !href && "true" }, label))));
}

/** The parameters of a list that goes by cursors. @param {View} view */
export const paging = (view) => ({ cursor: view.query.cursor, limit: pageLength });

/** A cursor leads only onward; the browser's Back leads back. @param {View} view @param {string | null} next */
export function cursorPager(view, next) {
  const later = Boolean(view.query.cursor);
  return (later || next) && pager(next ? "There are more" : "The end of the list", { First: later && view.varied({}), Next: next ? view.varied({ cursor: next }) : false });
}

/**
 * One page of such a list.
 * @template T
 * @param {View} view @param {T[]} rows @param {string | null} next @param {(row: T) => string} keyOf @param {Column<T>[]} columns @param {Child} ifEmpty
 */
export function pagedTable(view, rows, next, keyOf, columns, ifEmpty) {
  return [rows.length || next ? table(rows, keyOf, columns) : ifEmpty, cursorPager(view, next)];
}
