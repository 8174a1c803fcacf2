// The dead-letter desk: what failed, where and why; a preview of a retry; and the retries.
import { h } from "../core/dom.js";
import { bytes, count, counted, sentence } from "../core/format.js";
import { path } from "../core/place.js";
import { excerpt } from "../parts/body.js";
import { badge, button, card, heading, link, linkButton, muted, name, none, queueLink, quoted, since } from "../parts/layout.js";
import { messageLink } from "../parts/message-list.js";
import { retryList, startRetry } from "../parts/retries.js";
import { filterField, searchForm } from "../parts/search.js";
import { empty, loading, show } from "../parts/states.js";
import { buttonsColumn, table } from "../parts/table.js";

/** This many of the deepest dead letter queues are offered. Any other can be named. */
const maxTabs = 20;

/** @type {Page} */
export function deadLettersPage(view) {
  const { queue, origin, reason, filter } = view.query;
  const holders = view.keep(async (signal) => {
    /** @type {Api.Overview} */
    const { queues } = await view.api.get("/overview", { deadLetters: true, limit: maxTabs }, signal);
    if (!queue && queues.length) view.go(view.varied({ queue: queues[0].name }), "replace");
    return queues;
  }, 5000);
  const previewing = origin || reason || filter || view.query.preview;
  const desk = queue ? (previewing ? preview : groups)(view, queue) : () => show(holders, (queues) => (queues.length ? loading() : noneDead()));
  const retries = retryList(view);

  return () => [
    heading("Dead letters", {
      about: "Messages that could not be delivered. A retry returns each to just the queue or subscription that it failed in.",
      buttons: searchForm(view, "Open queue", [{ parameter: "queue", label: "Dead letter queue" }], { origin: "", reason: "", filter: "", preview: "" }),
    }),
    holders.data && holders.data.length > 1 && h("nav.tabs", { "aria-label": "Queues of dead letters" }, holders.data.map((each) =>
      h("a", { key: each.name, href: view.href(view.path, { queue: each.name }), "aria-current": each.name === queue && "true" }, name(each.name), " ", muted(count(each.messageCount))))),
    desk(),
    retries(),
  ];
}

const noneDead = () => empty("No dead letters", "A message comes here when its deliveries keep failing, when a consumer rejects it, or when it expires.");

/** @param {View} view @param {string} queue */
function groups(view, queue) {
  /** @type {Resource<Api.DeadLetters>} */
  const letters = view.poll(path`/queues/${queue}/dead-letters`, {}, 5000);
  const tools = () => [linkButton("Browse", view.href(path`/queues/${queue}`)), linkButton("Preview all", view.varied({ preview: "all" }))];
  return () => card("By origin and reason", letters.data?.groups?.length ? tools() : null, show(letters, ({ groups, others }) => [
    groups?.length ? table(groups, (group) => `${group.reason} ${group.origin}`, [
      { title: "Origin", cell: (group) => queueLink(view, group.origin) },
      { title: "Reason", cell: (group) => badge(group.reason, "bad") },
      { title: "Messages", kind: "number", cell: (group) => count(group.count) },
      { title: "Size", kind: "number.minor", cell: (group) => bytes(group.sizeBytes) },
      { title: "First", kind: "minor", cell: (group) => since(group.oldest) },
      { title: "Latest", kind: "minor", cell: (group) => since(group.newest) },
      { title: "The first body", kind: "wide.minor", cell: ({ sample }) => h("a.quiet", { href: view.href(path`/queues/${queue}/messages/${sample.id}`) }, excerpt(sample)) },
      buttonsColumn(({ origin, reason }) => linkButton("Preview retry", view.varied({ origin, reason }))),
    ]) : noneDead(),
    others > 0 && h("p.note", `${counted(others, "other message")} in `, queueLink(view, queue), " belong to no group here."),
  ]));
}

/** @param {View} view @param {string} queue */
function preview(view, queue) {
  const { origin, reason, filter } = view.query, selection = { origin, reason, filter };
  /** @type {Resource<Api.RetryPreview>} */
  const outcome = view.poll(path`/queues/${queue}/dead-letters/preview`, selection, 5000);

  /** @param {Api.RetryPreview} data */
  const result = (data) => (data.targets?.length ? [
    table(data.targets, (target) => target.queue, [
      { title: "Would go back to", cell: (target) => queueLink(view, target.queue) },
      { title: "Messages", kind: "number", cell: (target) => count(target.count) },
      { title: "Consumers", kind: "number.minor", cell: (target) => count(target.consumerCount) },
      { title: "Note", kind: "wide.prose", cell: (target) => (target.problem ? [badge("stays", "bad"), " ", sentence(target.problem)] : target.note ? sentence(target.note) : none()) },
    ]),
    data.held > 0 && h("p.note", `Consumers or transactions hold ${counted(data.held, "other")}, which would stay.`),
    data.others > 0 && h("p.note", `${count(data.others)} more, from further origins, would be tried too.`),
    data.messages?.length > 0 && table(data.messages, (message) => message.id, [
      { title: "The first few", kind: "whole", cell: (message) => messageLink(view, queue, message.id) },
      { title: "Reason", kind: "minor", cell: (message) => badge(message.reason, "bad") },
      { title: "Failures", kind: "number.minor", cell: (message) => count(message.deliveryCount) },
      { title: "Body", kind: "wide", cell: excerpt },
    ]),
  ] : empty("No dead letter fits", "They may have been retried already."));

  return () => {
    const found = outcome.data?.count ?? 0;
    return card("Preview of a retry", searchForm(view, "Filter", [filterField], { preview: "all" }),
      h("div.selection",
        h("span", "In ", quoted(queue), origin && [", from ", quoted(origin)], reason && [", for the reason ", quoted(reason)], ". ", link(view.href(view.path, { queue }), "Show all groups")),
        found > 0 && button(`Retry ${counted(found, "message")}`, () => startRetry(view, queue, selection, found), "primary", { key: "retry" })),
      show(outcome, result));
  };
}
