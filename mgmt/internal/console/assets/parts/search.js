// Fields whose values are parameters of the page.
import { h } from "../core/dom.js";

/** @type {number | undefined} */
let typing;

/** @param {View} view @param {string} parameter @param {string} label @param {Props} props */
function input(view, parameter, label, props) {
  return h("input", { type: "search", key: parameter, name: parameter, value: view.query[parameter] ?? "", "aria-label": label, placeholder: label, autocomplete: "off", spellcheck: "false", ...props });
}

/** Searches while the operator types. One search is one step of the browser's history. @param {View} view @param {string} parameter @param {string} label */
export function liveSearch(view, parameter, label) {
  /** @param {{target: HTMLInputElement}} event */
  function oninput({ target }) {
    clearTimeout(typing);
    typing = setTimeout(() => {
      if (!target.isConnected) return;
      const refining = target.defaultValue && target.value;
      target.defaultValue = target.value; // So the redraw leaves alone what has been typed since.
      location[refining ? "replace" : "assign"](view.varied({ [parameter]: target.value }));
    }, 200);
  }
  return input(view, parameter, label, { oninput });
}

/**
 * Searches on Enter, for what is costly or is invalid until it is whole.
 * @param {View} view @param {string} verb @param {{parameter: string, label: string, props?: Props}[]} fields @param {Query} [also]
 */
export function searchForm(view, verb, fields, also) {
  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  function onsubmit(event) {
    event.preventDefault();
    const values = [...new FormData(event.currentTarget)].map(([parameter, value]) => [parameter, String(value).trim()]);
    const to = view.varied({ ...also, ...Object.fromEntries(values) });
    if (to === location.hash) view.refresh();
    else location.assign(to);
  }
  return h("form.search", { role: "search", onsubmit },
    fields.map(({ parameter, label, props = {} }) => input(view, parameter, label, props)), h("button.button", { type: "submit" }, verb));
}

export const filterField = { parameter: "filter", label: "Filter, such as region = 'eu'", props: { class: "code" } };

export const matchField = { parameter: "match", label: "Pattern, such as orders.#" };
