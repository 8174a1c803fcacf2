// What an operator does to one message, to those that match a filter, or to all.
import { h } from "../core/dom.js";
import { counted } from "../core/format.js";
import { path } from "../core/place.js";
import { ask, attempt } from "./dialog.js";
import { field, numberField } from "./fields.js";
import { button, quoted } from "./layout.js";

/**
 * @typedef {object} Change
 * @property {string} verb
 * @property {string} route empty for the removal
 * @property {string} effect
 * @property {string} done
 * @property {boolean} [danger]
 * @property {() => Child} [fields]
 */

/** @type {Change[]} */
const changes = [
  { verb: "Retry", route: "retry", done: "Retried", effect: "Each dead letter goes back, at once, to the queue that it came from." },
  { verb: "Move", route: "move", done: "Moved", effect: "", fields: () => field("queue", "To the queue", { required: true }) },
  { verb: "Set priority", route: "priority", done: "Changed the priority of", effect: "", fields: () => numberField("priority", "New priority", 4, { required: true, max: 9, hint: "From 0 to 9, which goes first." }) },
  { verb: "Expire", route: "expire", done: "Expired", danger: true, effect: "What expires goes to the queue's expiry address, and is lost if it has none." },
  { verb: "Dead-letter", route: "dead-letter", done: "Dead-lettered", danger: true, effect: "It goes where the queue's settings send dead letters." },
  { verb: "Delete", route: "", done: "Deleted", danger: true, effect: "It cannot be undone." },
];

/** @typedef {{id?: string, filter?: string}} Selection with neither, it is all */

/** @param {View} view @param {string} queue @param {Selection} selection @param {Change} change */
async function propose(view, queue, { id, filter }, { verb, route, effect, done, danger, fields }) {
  const found = id ? 1 : (await view.api.get(path`/queues/${queue}/count`, { filter })).count;
  const what = id ? ["the message ", quoted(id)] : filter ? [`the ${counted(found, "message")} that match `, h("code", filter)] : `all ${counted(found, "message")}`;
  ask(view, {
    title: `${verb}: ${counted(found, "message")}`, verb, danger, fields: fields?.(),
    text: ["This applies to ", what, " in ", quoted(queue), id ? ". " : ", and to any such that arrive before you confirm, but not to those that consumers hold. ", effect],
    async submit({ queue: to, priority }) {
      const body = { ...(id ? { id } : filter ? { filter } : { all: true }), queue: to, priority: priority ? Number(priority) : undefined };
      const messages = path`/queues/${queue}/messages`;
      const answer = await (route ? view.api.post(`${messages}/${route}`, body) : view.api.delete(messages, body));
      if (id && route !== "priority") view.go(view.href(path`/queues/${queue}`), "replace");
      return `${done} ${counted(answer.count ?? answer.removed, "message")}.`;
    },
  });
}

/** @param {View} view @param {string} queue @param {Selection} selection @param {boolean} dead whether any has an origin to go back to */
export function messageButtons(view, queue, selection, dead) {
  return changes.filter((change) => dead || change.route !== "retry")
    .map((change) => button(change.verb, () => attempt(view, () => propose(view, queue, selection, change)), change.route ? "" : "danger"));
}
