// Browses a queue's messages.
import { h } from "../core/dom.js";
import { bytes, count, counted, moment } from "../core/format.js";
import { path } from "../core/place.js";
import { propertyLine } from "./body.js";
import { actions, badge, card, link, muted, name } from "./layout.js";
import { messageButtons } from "./message-actions.js";
import { filterField, searchForm } from "./search.js";
import { empty, show } from "./states.js";
import { pagedTable, paging } from "./table.js";

/** @param {View} view @param {string} queue @param {string} id */
export const messageLink = (view, queue, id) => link(view.href(path`/queues/${queue}/messages/${id}`), name(id));

/** @param {Api.Message} message */
export function messageState(message) {
  if (message.delivering) return badge("with a consumer", "info");
  if (message.reason) return badge(message.reason, "bad");
  if (message.expired) return badge("expired", "warn");
  return message.scheduled > Date.now() ? badge("scheduled", "info") : badge("waiting");
}

/** @param {View} view @param {string} queue */
export function messageList(view, queue) {
  const filter = view.query.filter?.trim();
  // A filter is tried on the whole queue, so it runs only when the operator asks.
  /** @type {Resource<Api.Messages>} */
  const list = view.poll(path`/queues/${queue}/messages`, { filter, ...paging(view) }, filter ? Infinity : 2000);
  /** @type {Resource<Api.Count> | undefined} */
  const matching = filter ? view.poll(path`/queues/${queue}/count`, { filter }, Infinity) : undefined;

  /** @param {number} depth */
  return (depth) => card("Messages", searchForm(view, "Filter", [filterField]), show(list, ({ messages, next }) => [
    messages.length > 0 && h("div.selection.all",
      muted(filter ? `${matching?.data ? counted(matching.data.count, "message") : "Some"} matched. For all of them:` : `For all ${count(depth)}:`),
      actions(messageButtons(view, queue, { filter }, messages.some((message) => message.origin)))),
    pagedTable(view, messages, next, (message) => message.id, [
      { title: "Id", kind: "whole", cell: (message) => messageLink(view, queue, message.id) },
      { title: "Arrived", kind: "minor", cell: (message) => moment(message.timestamp) },
      { title: "State", cell: messageState },
      { title: "Properties", kind: "wide.minor", cell: propertyLine },
      { title: "Priority", kind: "number.minor", cell: (message) => message.priority },
      { title: "Failures", kind: "number.minor", cell: (message) => message.deliveryCount || muted("0") },
      { title: "Size", kind: "number", cell: (message) => bytes(message.size) },
    ], filter
      ? empty("No message matches", "Names are case-sensitive, and text goes in single quotes.", link(view.varied({ filter: "" }), "Show all"))
      : empty("No messages here", "Those that are consumed at once never show in this list. A tap sees them.")),
  ]));
}
