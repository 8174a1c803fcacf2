// Asks before a change, makes it, and says what came of it.
import { ApiError, asApiError } from "../core/api.js";
import { h, patch } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { valuesOf } from "./fields.js";
import { icon } from "./icons.js";
import { actions, button, quoted } from "./layout.js";

const toastMillis = 6000;
const maxToasts = 3;

/** @param {Child} text @param {Tone} [tone] */
export function toast(text, tone = "good") {
  const toasts = /** @type {HTMLElement} */ (document.getElementById("toasts"));
  const note = toasts.appendChild(h(`div.toast.${tone}`, icon(tone), h("span", text)));
  if (toasts.childElementCount > maxToasts) toasts.firstElementChild?.remove();
  setTimeout(() => note.remove(), toastMillis);
}

/** @param {unknown} error */
function explain(error) {
  const { message, passing } = asApiError(error);
  return sentence(message) + (passing ? " A change may have been made all the same, so look before you repeat it." : "");
}

/** Does what needs no question. @param {View} view @param {() => Promise<Child | void>} work returns what to report */
export async function attempt(view, work) {
  try {
    const report = await work();
    if (report) toast(report);
  } catch (error) {
    toast(explain(error), "bad");
  }
  view.refresh();
}

/** Opens a dialog that ends with its page, so it never stands over another site's. @param {View} view @param {string} title @param {Child} content */
export function openDialog(view, title, content) {
  const dialog = /** @type {HTMLDialogElement} */ (h("dialog", { "aria-labelledby": "dialog-title" }, h("h2", { id: "dialog-title" }, title), content));
  const close = () => dialog.close();
  if (view.signal.aborted || document.querySelector("dialog[open]")) return dialog;
  view.signal.addEventListener("abort", close);
  dialog.onclose = () => {
    view.signal.removeEventListener("abort", close);
    dialog.remove();
  };
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/**
 * @typedef {object} Question
 * @property {string} title
 * @property {Child} [text] what will happen, to what, and to how many
 * @property {Child} [fields]
 * @property {string} verb on the button that does it
 * @property {boolean} [danger] it cannot be undone, so Enter alone does not do it
 * @property {(values: import("./fields.js").Values) => Promise<Child>} submit returns what to report
 */

/** A refusal is shown in the dialog, which keeps what was typed. @param {View} view @param {Question} question */
export function ask(view, { title, text, fields, verb, danger, submit }) {
  const problem = h("p.problem", { role: "alert" });
  const confirm = h(`button.button.${danger ? "destroy" : "primary"}`, { type: "submit" }, verb);

  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (confirm.ariaDisabled) return;
    confirm.ariaDisabled = "true";
    try {
      toast(await submit(valuesOf(event.currentTarget)));
      dialog.close();
    } catch (error) {
      if (dialog.open) patch(problem, explain(error));
      else toast(explain(error), "bad");
    }
    confirm.ariaDisabled = null;
    view.refresh();
  }

  const dialog = openDialog(view, title, h("form", { onsubmit },
    h(`p.where.${view.site && "remote"}`, icon("/sites"), h("span", view.site ? ["On the site ", quoted(view.site)] : `On this broker, ${location.host}`)),
    text && h("p.text", text), fields, problem,
    actions(button("Cancel", () => dialog.close(), "", { autofocus: danger && !fields }), confirm)));
}

/** For a mistake that is found before the broker is asked. @param {string} message */
export const mistake = (message) => new ApiError(400, message);
