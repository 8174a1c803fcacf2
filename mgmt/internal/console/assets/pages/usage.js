// Who holds the disk and the memory, and how long until they are full.
import { h } from "../core/dom.js";
import { bytes, count, duration, growth } from "../core/format.js";
import { idOf } from "../core/history.js";
import { badge, card, facts, heading, meter, muted, none, queueLink } from "../parts/layout.js";
import { empty, show } from "../parts/states.js";
import { pageLength, table } from "../parts/table.js";

const soonSeconds = 3600;

/** @type {Page} */
export function usagePage(view) {
  const sort = view.query.sort ?? "disk";
  /** @type {Resource<Api.Usage>} */
  const usage = view.poll("/usage", { sort, limit: pageLength });
  return () => [
    heading("Usage", { about: "Who holds the disk and the memory. A body that several queues share counts in each." }),
    show(usage, ({ disk, memory, queues, partial }) => [
      partial
        ? h("div.totals", facts([["Your queues on disk", bytes(disk.usedBytes)], ["Your queues in memory", bytes(memory.usedBytes)]]))
        : h("div.halves", space("Disk", disk), space("Memory", memory)),
      card("The largest queues", null, queues.length ? holders(view, queues, sort) : empty("No queue holds anything")),
    ]),
  ];
}

/** @param {number | null} seconds @param {Child} otherwise */
const untilFull = (seconds, otherwise) => (seconds == null ? otherwise : badge(seconds ? `in ${duration(seconds)}` : "now", seconds < soonSeconds ? "bad" : "warn"));

/** @param {string} title @param {Api.Space} space */
function space(title, { usedBytes, freeBytes, totalBytes, growthBytesPerSecond, othersGrowthBytesPerSecond, secondsUntilFull, pages }) {
  if (!totalBytes) return card(title, null, empty("Not in use", "This broker keeps nothing there."));
  const part = usedBytes / (usedBytes + freeBytes);
  return card(title, muted(pages ? "When it is full, messages are paged to disk." : "When it is full, producers wait."),
    h("div.space", h("p", h("strong", bytes(usedBytes)), muted(" used")), meter(part, `${title} used`, part > 0.9 ? "bad" : part > 0.75 ? "warn" : "info")),
    facts([["Free", `${bytes(freeBytes)} of ${bytes(totalBytes)}`], ["Growth", growth(growthBytesPerSecond)], ["Full", untilFull(secondsUntilFull, "not filling")]]),
    othersGrowthBytesPerSecond >= 1 && h("p.note", `Other programs on the volume make ${growth(othersGrowthBytesPerSecond)} of the growth.`));
}

/** @param {View} view @param {Api.QueueLoad[]} queues @param {string} sort */
function holders(view, queues, sort) {
  /** @param {"diskBytes" | "memoryBytes"} figure @returns {(queue: Api.QueueLoad) => Child} */
  function gauge(figure) {
    const most = Math.max(...queues.map((queue) => queue[figure]));
    return (queue) => h("div.gauge.short", h("span", bytes(queue[figure])), meter(queue[figure] / most, "Of the largest"));
  }
  return table(queues, idOf, [
    { title: "Queue", kind: "wide", cell: (queue) => queueLink(view, queue.name) },
    { title: "Messages", kind: "number.minor", cell: (queue) => count(queue.messageCount) },
    { title: "Disk", sort: "disk", kind: "number", cell: gauge("diskBytes") },
    { title: "Memory", sort: "memory", kind: "number", cell: gauge("memoryBytes") },
    { title: "Growth", sort: "growth", kind: "number.minor", cell: (queue) => growth(queue.growthBytesPerSecond) },
    { title: "At its limit", kind: "number.minor", cell: (queue) => untilFull(queue.secondsUntilFull, none()) },
  ], { view, sort });
}
