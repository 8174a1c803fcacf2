// The labelled controls of a form.
import { h } from "../core/dom.js";

/** What a form holds, by name. A box that is not ticked is undefined. @typedef {Record<string, string>} Values */

/** @param {string} label @param {Node} control @param {string} [hint] */
const labelled = (label, control, hint) => h("label.field", h("span.label", label), control, hint && h("span.hint", hint));

/** @param {string} name @param {string} label @param {Props & {hint?: string}} [props] */
export function field(name, label, { hint, ...props } = {}) {
  return labelled(label, h("input", { name, type: "text", autocomplete: "off", spellcheck: "false", ...props }), hint);
}

/** @param {string} name @param {string} label @param {number | undefined} value @param {Props & {hint?: string}} [props] */
export const numberField = (name, label, value, props) => field(name, label, { type: "number", min: 0, value: value || "", ...props });

/** @param {string} name @param {string} label @param {Props & {hint?: string}} [props] */
export function textArea(name, label, { hint, ...props } = {}) {
  return labelled(label, h("textarea.code", { name, spellcheck: "false", ...props }), hint);
}

/** @param {string} name @param {string} label @param {Record<string, string>} choices */
export function choice(name, label, choices) {
  return labelled(label, h("select", { name }, Object.entries(choices).map(([value, title]) => h("option", { value }, title))));
}

/** @param {string} name @param {string} label @param {boolean} checked @param {string} [hint] */
export function checkbox(name, label, checked, hint) {
  return h("label.check", h("input", { type: "checkbox", name, checked }), h("span", label, hint && h("span.hint", hint)));
}

/** @param {...Child} fields */
export const row = (...fields) => h("div.fields", fields);

/** @param {HTMLFormElement} form @returns {Values} */
export const valuesOf = (form) => Object.fromEntries([...new FormData(form)].map(([name, value]) => [name, String(value)]));

/** @param {string} text */
export const listOf = (text) => text.split(",").map((item) => item.trim()).filter(Boolean);

/** A list that the operator has not touched is not sent, since one of its names may hold a comma. @param {string} text @param {string[]} [before] */
export const changedList = (text, before = []) => (text === before.join(", ") ? undefined : listOf(text));

/** @param {string[]} [names] */
export const jndiField = (names = []) => field("jndi", "JNDI names", { value: names.join(", "), hint: "For JMS programs, with commas between them." });
