// The first page: health, totals, and one page of the queues. The broker searches and sorts, so their number does not matter.
import { h } from "../core/dom.js";
import { bytes, count, counted, duration, rate } from "../core/format.js";
import { idOf, pollOverview, samplesOf } from "../core/history.js";
import { loadCharts, sparkline } from "../parts/charts.js";
import { badge, button, card, facts, heading, link, muted, none, notice, queueLink } from "../parts/layout.js";
import { createQueue } from "../parts/queue-actions.js";
import { liveSearch } from "../parts/search.js";
import { sendMessage } from "../parts/send.js";
import { empty, show } from "../parts/states.js";
import { pageLength, pager, table } from "../parts/table.js";

/** A queue whose first message has waited this long, while none leaves, is marked. */
const stalledSeconds = 60;

/** @type {Record<string, [Tone, string]>} */
export const healths = { ok: ["good", "Healthy"], warning: ["warn", "Needs attention"], critical: ["bad", "Critical"] };

/** @type {Page} */
export function overviewPage(view) {
  const { search, sort = "depth" } = view.query, offset = Math.max(0, Math.trunc(Number(view.query.offset)) || 0);
  const overview = pollOverview(view, { search, sort, offset, limit: pageLength });
  return () => {
    const health = overview.data && !overview.error && healths[overview.data.health];
    return [
      heading("Queues", {
        badges: health && badge(health[1], health[0]),
        buttons: [button("Send a message", () => sendMessage(view, "")), button("Create queue", () => createQueue(view), "primary")],
      }),
      overview.data && summary(view, overview.data),
      card("All queues", liveSearch(view, "search", "Search by name"), show(overview, (data) => queues(view, data, sort, offset))),
    ];
  };
}

/** @param {View} view @param {Api.Overview} overview */
function summary(view, { health, problems, total, queueCount, queues }) {
  const tone = healths[health]?.[0] ?? "warn";
  /** Links the queues that a sentence quotes, if they are on this page. @param {string} problem */
  const linked = (problem) => problem.split(/("[^"]+")/).map((part) => {
    const queue = queues.find(({ name }) => `"${name}"` === part);
    return queue ? queueLink(view, queue.name) : part;
  });
  return [
    problems?.length === 1 && notice(tone, linked(problems[0])),
    problems?.length > 1 && notice(tone, counted(problems.length, "problem"), h("ul", problems.map((problem) => h("li", linked(problem))))),
    loadCharts(view, ""),
    h("div.totals", facts([
      ["Queues", count(queueCount)], ["Consumers", count(total.consumerCount)], ["Being delivered", count(total.deliveringCount)],
      ["In memory", link(view.href("/usage", { sort: "memory" }), bytes(total.memoryBytes))], ["On disk", link(view.href("/usage"), bytes(total.diskBytes))],
    ])),
  ];
}

/** A hint from the figures alone. The queue's own page has the diagnosis. @param {Api.QueueLoad} queue */
function stateOf(queue) {
  if (queue.paused) return badge("paused", "warn");
  if (queue.shadow) return badge("shadow", "info");
  if (!queue.messageCount) return null;
  if (queue.deadLetters) return badge("dead letters", "bad");
  if (!queue.consumerCount) return badge("no consumer", "warn");
  return queue.oldestAgeSeconds > stalledSeconds && !queue.outPerSecond && badge("not moving", "warn");
}

/** @param {number} n @param {(n: number) => string} format */
const figure = (n, format) => (n ? format(n) : muted("0"));

/** @param {View} view @param {Api.Overview} overview @param {string} sort @param {number} offset */
function queues(view, { queues, matched, queueCount }, sort, offset) {
  if (!queueCount) return empty("No queues yet", "A queue appears when a client first uses its name. You see those that you may manage.", button("Send a message", () => sendMessage(view, "")));
  if (!matched) return empty("No queue has that in its name", null, link(view.varied({ search: "" }), `Show all ${count(queueCount)}`));
  if (!queues.length) return empty("The list ends before this page", null, link(view.varied({}), "Go to the first"));
  /** @param {Api.QueueLoad} queue */
  const samples = (queue) => samplesOf(view.site, idOf(queue));
  const end = offset + queues.length;
  return [
    table(queues, idOf, [
      { title: "Name", sort: "name", kind: "wide", cell: (queue) => h("div.named", queueLink(view, queue.name), stateOf(queue)) },
      { title: "Depth", sort: "depth", kind: "number.sparked", cell: (queue) => [figure(queue.messageCount, count), sparkline(samples(queue), "depth")] },
      { title: "Oldest", sort: "age", kind: "number.sparked", cell: (queue) => [queue.oldestAgeSeconds ? duration(queue.oldestAgeSeconds) : none(), sparkline(samples(queue), "age")] },
      { title: "In/s", sort: "in", kind: "number.minor", cell: (queue) => figure(queue.inPerSecond, rate) },
      { title: "Out/s", sort: "out", kind: "number.minor.sparked", cell: (queue) => [figure(queue.outPerSecond, rate), sparkline(samples(queue), "in", "out")] },
      { title: "Consumers", kind: "number.minor", cell: (queue) => figure(queue.consumerCount, count) },
      { title: "Memory", sort: "memory", kind: "number.minor", cell: (queue) => figure(queue.memoryBytes, bytes) },
      { title: "Disk", sort: "disk", kind: "number.minor", cell: (queue) => figure(queue.diskBytes, bytes) },
    ], { view, sort }),
    matched > queues.length && pager(`${count(offset + 1)}–${count(end)} of ${count(matched)}`, {
      Previous: offset > 0 && view.varied({ offset: Math.max(0, offset - pageLength) || "" }),
      Next: end < matched && view.varied({ offset: end }),
    }),
  ];
}
