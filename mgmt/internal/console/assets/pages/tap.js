// Live traffic of an address, which consumes nothing.
import { h } from "../core/dom.js";
import { bytes, count, preciseClock } from "../core/format.js";
import { path } from "../core/place.js";
import { Stream } from "../core/stream.js";
import { excerpt, propertyLine } from "../parts/body.js";
import { openDialog } from "../parts/dialog.js";
import { actions, badge, button, card, facts, heading, name, quoted } from "../parts/layout.js";
import { bodyView, formOf, headersCard, propertiesCard } from "../parts/message-view.js";
import { createShadow } from "../parts/queue-actions.js";
import { filterField, searchForm } from "../parts/search.js";
import { empty, failure } from "../parts/states.js";
import { table } from "../parts/table.js";

const maxRows = 100;
const bodyLimit = 4096;

/** @typedef {{number: number, message: Api.WholeMessage, inTransaction?: boolean}} Seen */

/** @param {Stream<any>} stream */
export const streamBadge = (stream) => (stream.open ? badge("live", "good") : stream.error && !stream.error.passing ? badge("stopped", "bad") : badge("connecting", "warn"));

/** @type {Page} */
export function tapPage(view) {
  const { address, filter } = view.query;
  const traffic = address ? follow(view, address, filter) : () => empty("Choose an address", "You see its messages as they arrive. Its consumers still get them all, and are not slowed.");
  return () => [
    heading("Tap", { about: "Watch live traffic without consuming it.", buttons: button("Create a shadow", () => createShadow(view, address ?? "")) }),
    searchForm(view, "Tap", [{ parameter: "address", label: "Address, such as orders", props: { required: true } }, filterField]),
    traffic(),
  ];
}

/** @param {View} view @param {string} address @param {string} [filter] */
function follow(view, address, filter) {
  /** The newest comes first. @type {Seen[]} */
  const latest = [];
  /** What stays on the screen while the operator reads. @type {Seen[] | undefined} */
  let held;
  let seen = 0, skipped = 0, skippedBefore = 0;

  /** @type {Stream<Api.Tapped>} */
  const stream = new Stream();
  stream.run(view, path`/addresses/${address}/tap`, { filter, bodyLimit }, {
    opened: () => (skippedBefore = skipped), // Each connection counts from 0.
    received(tapped) {
      skipped = skippedBefore + (tapped.skipped ?? 0);
      if (tapped.message && latest.unshift({ number: ++seen, message: tapped.message, inTransaction: tapped.inTransaction }) > maxRows) latest.pop();
    },
  });

  function hold() {
    held = held ? undefined : [...latest];
    view.redraw();
  }

  return () => [
    h("div.totals", facts([["Tap", streamBadge(stream)], ["Seen", count(seen)], ["Skipped, to keep up", count(skipped)]])),
    card("Latest messages", button(held ? "Follow again" : "Hold the list", hold, held ? "primary" : "", { key: "hold" }),
      stream.error && failure(stream.error),
      seen ? rows(view, held ?? latest) : !stream.error && empty("Nothing has passed yet", ["Messages show here as they arrive at ", quoted(address), "."])),
  ];
}

/** @param {View} view @param {Seen[]} seen */
function rows(view, seen) {
  return table(seen, ({ number }) => String(number), [
    { title: "Time", cell: ({ message }) => h("button.plain", { type: "button", onclick: () => inspect(view, message) }, preciseClock(message.timestamp)) },
    { title: "Sent to", kind: "minor", cell: ({ message, inTransaction }) => h("span.list", name(message.destination), inTransaction && badge("uncommitted", "warn")) },
    { title: "Body", kind: "wide", cell: ({ message }) => excerpt(message) },
    { title: "Properties", kind: "half.minor", cell: ({ message }) => propertyLine(message) },
    { title: "Size", kind: "number", cell: ({ message }) => bytes(message.size) },
  ]);
}

/** @param {View} view @param {Api.WholeMessage} message */
function inspect(view, message) {
  const dialog = openDialog(view, "A tapped message", h("div.inspection",
    card("Body", null, bodyView(message, formOf(message), "A shadow queue keeps whole bodies.")),
    headersCard(view, message), propertiesCard(message), actions(button("Close", () => dialog.close()))));
}
