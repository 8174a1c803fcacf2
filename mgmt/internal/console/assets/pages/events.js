// What has happened lately, and what happens now.
import { h } from "../core/dom.js";
import { clock, count, moment, shorten } from "../core/format.js";
import { Stream } from "../core/stream.js";
import { badge, card, connectionLink, heading, name, none, queueLink, tabs } from "../parts/layout.js";
import { liveSearch } from "../parts/search.js";
import { empty, show } from "../parts/states.js";
import { table } from "../parts/table.js";
import { streamBadge } from "./tap.js";

const maxKept = 1000;
const maxRows = 200;

/** @param {string} type @returns {Tone} */
const toneOf = (type) => (/CLEARED$|BACK$|CAUGHT_UP$/.test(type) ? "good" : /REFUSED|DENIED|RESTARTED|LOW$|UNREACHABLE/.test(type) ? "bad" : /HIGH$|DROPPED|PAUSED|REPAIRING|^NODE_/.test(type) ? "warn" : "plain");

/** A sequence begins anew with each start of the broker. @param {Api.Event} event */
const keyOf = (event) => `${event.sequence} ${event.time}`;

/** @type {Page} */
export function eventsPage(view) {
  /** @type {Resource<Api.Events>} */
  const recent = view.poll("/events/recent", {}, Infinity);
  /** @type {Api.Event[]} */
  const live = [];
  /** @type {Stream<Api.Event>} */
  const stream = new Stream();
  stream.run(view, "/events", {}, {
    opened: () => recent.refresh(), // It has what came while the stream was closed.
    received: (event) => live.push(event) > maxKept && live.shift(),
  });

  const search = view.query.search?.toLowerCase() ?? "", alerts = view.query.show === "alerts";
  /** @param {Api.Event} event */
  const wanted = (event) => (!alerts || toneOf(event.type) !== "plain") && Object.values(event).join(" ").toLowerCase().includes(search);

  /** @param {Api.Event[]} earlier */
  function list(earlier) {
    const events = [...new Map([...earlier, ...live].map((event) => [keyOf(event), event])).values()]
      .filter(wanted).sort((a, b) => Date.parse(b.time) - Date.parse(a.time) || b.sequence - a.sequence);
    if (!events.length) return empty(search || alerts ? "No recent event fits" : "Nothing has happened yet", "Events show here as they happen.");
    return [rows(view, events.slice(0, maxRows)), events.length > maxRows && h("p.note", `These are the latest ${maxRows} of ${count(events.length)}. Search for an earlier one.`)];
  }

  return () => [
    heading("Events", { badges: streamBadge(stream), about: "Changes, connections, refusals and alerts, with the newest first." }),
    card("Recent", [tabs(view, "show", "Kinds of event", { "": "All", alerts: "Alerts" }), liveSearch(view, "search", "Search the events")], show(recent, ({ events }) => list(events ?? []))),
  ];
}

/** @param {View} view @param {Api.Event[]} events */
function rows(view, events) {
  return table(events, keyOf, [
    { title: "Time", cell: ({ time }) => [h("span.minor", moment(time).split(" ")[0], " "), clock(time)] },
    { title: "Event", cell: (event) => badge(event.type, toneOf(event.type)) },
    { title: "Queue or address", cell: ({ queue, address }) => (queue ? queueLink(view, queue) : address ? name(address) : none()) },
    { title: "User", kind: "minor", cell: ({ user }) => (user ? name(user) : none()) },
    { title: "Connection", kind: "minor", cell: ({ connection, remoteAddress }) => h("span.list", connection && connectionLink(view, connection), remoteAddress && name(remoteAddress)) },
    { title: "Detail", kind: "wide.prose", cell: ({ detail }) => detail && h("bdi", shorten(detail, 500)) },
  ]);
}
