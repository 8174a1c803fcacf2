// Keys that work on every page.
import { h } from "../core/dom.js";
import { toggleTheme } from "../core/theme.js";
import { entries } from "../routes.js";
import { openDialog } from "./dialog.js";
import { actions, button } from "./layout.js";

/** @type {Map<string, [about: string, act: (view: View) => void]>} */
const shortcuts = new Map([
  ["/", ["Search or filter", () => focus(document.querySelector("main input[type=search]"))]],
  ["j", ["Next row", () => step(1)]],
  ["k", ["Previous row", () => step(-1)]],
  ["r", ["Refresh now", (view) => view.refresh()]],
  ["t", ["Light or dark", toggleTheme]],
  ["?", ["This help", showShortcuts]],
]);

/** @param {Element | null | undefined} element */
function focus(element) {
  if (element instanceof HTMLElement) element.focus();
}

/** @param {number} by */
function step(by) {
  const rows = [...document.querySelectorAll("main tbody tr:has(a, button)")];
  focus(rows[rows.findIndex((row) => row.contains(document.activeElement)) + by]?.querySelector("a, button"));
}

/** @param {View} view */
export function showShortcuts(view) {
  /** @param {string[]} keys @param {string} about */
  const line = (keys, about) => h("div", h("dt", keys.map((key) => h("kbd", key))), h("dd", about));
  const dialog = openDialog(view, "Keyboard shortcuts", [
    h("dl.keys", [...shortcuts].map(([key, [about]]) => line([key], about)), line(["Esc"], "Leave a field or a dialog")),
    h("dl.keys", entries.map((entry) => line(["g", entry.key], entry.title))),
    actions(button("Close", () => dialog.close())),
  ]);
}

/** @param {() => View} current */
export function listenForShortcuts(current) {
  let afterG = false;
  addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || event.key === "Shift" || document.querySelector("dialog[open]")) return;
    if (event.target instanceof Element && event.target.matches("input, textarea, select")) {
      if (event.key !== "Escape") return;
      event.preventDefault(); // It would clear a search.
      return focus(document.querySelector("main"));
    }
    const inChord = afterG, entry = entries.find(({ key }) => key === event.key), shortcut = shortcuts.get(event.key);
    afterG = event.key === "g";
    if (inChord && entry) location.assign(current().href(entry.path));
    else if (!inChord && shortcut) shortcut[1](current());
    else return;
    event.preventDefault();
  });
}
