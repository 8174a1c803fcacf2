// Connections, and one connection's sessions, links and credit.
import { h } from "../core/dom.js";
import { bytes, count, counted, rate } from "../core/format.js";
import { path } from "../core/place.js";
import { ask } from "../parts/dialog.js";
import { badge, button, card, connectionLink, facts, heading, link, muted, name, none, queueLink, quoted, since } from "../parts/layout.js";
import { searchForm } from "../parts/search.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, pagedTable, paging, table } from "../parts/table.js";

/** One connection may have thousands of links. */
const maxRows = 200;

/** @param {Api.Connection} connection @param {"producers" | "consumers"} kind */
const total = (connection, kind) => connection.sessions.reduce((sum, session) => sum + session[kind].length, 0);

/** @param {Api.Connection} connection */
const protocol = ({ protocol, tls, webSocket }) => h("span.list", badge(protocol), tls && badge("TLS", "good"), webSocket && badge("WebSocket"));

/** @param {string} text */
const optional = (text) => (text ? name(text) : none());

/** @type {Page} */
export function connectionsPage(view) {
  const { user } = view.query;
  /** @type {Resource<Api.Connections>} */
  const list = view.poll("/connections", { user, ...paging(view) }, 3000);
  return () => [
    heading("Connections", { about: "The clients that are connected now, in every protocol." }),
    card("All connections", searchForm(view, "Search", [{ parameter: "user", label: "User" }]), show(list, ({ connections, next }) => pagedTable(view, connections, next, (each) => each.id, [
      { title: "Id", cell: (each) => connectionLink(view, each.id) },
      { title: "User", cell: (each) => optional(each.user) },
      { title: "Client id", kind: "wide", cell: (each) => optional(each.clientID) },
      { title: "Protocol", kind: "minor", cell: protocol },
      { title: "Peer", kind: "minor", cell: (each) => optional(each.remoteAddress) },
      { title: "Connected", kind: "minor", cell: (each) => since(each.since) },
      { title: "Producers", kind: "number.minor", cell: (each) => count(total(each, "producers")) },
      { title: "Consumers", kind: "number", cell: (each) => count(total(each, "consumers")) },
      buttonsColumn((each) => button("Close", () => close(view, each), "danger")),
    ], empty(user ? "That user has no connection" : "No client is connected", "A client shows here once it has logged in.")))),
  ];
}

/** @type {Page} */
export function connectionPage(view) {
  const [id] = view.names;
  /** @type {Resource<Api.Connection>} */
  const connection = view.poll(path`/connections/${id}`);
  return () => {
    const { data, error } = connection;
    return [
      heading(`Connection ${id}`, { above: link(view.href("/connections"), "Connections"), badges: data && protocol(data), buttons: data && button("Close connection", () => close(view, data), "danger") }),
      error?.status === 404 ? empty("This connection has ended", "Its client may have connected again, under another id.") : show(connection, (each) => [
        h("div.totals", facts([["User", optional(each.user)], ["Client id", optional(each.clientID)], ["Peer", optional(each.remoteAddress)], ["Connected", since(each.since)]])),
        each.sessions.length ? capped(each.sessions, "session", (sessions) => sessions.map((one) => session(view, one))) : empty("It has no sessions"),
      ]),
    ];
  };
}

/** @template T @param {T[]} all @param {string} noun @param {(some: T[]) => Child} render */
function capped(all, noun, render) {
  return all.length > 0 && [render(all.slice(0, maxRows)), all.length > maxRows && h("p.note", `These are the first ${maxRows} of ${counted(all.length, noun)}.`)];
}

/** @param {{maxRate: number}} link */
const rateLimit = ({ maxRate }) => (maxRate ? `${rate(maxRate)}/s` : none());

/** @param {View} view @param {Api.Session} session */
function session(view, { id, transactions, producers, consumers }) {
  return card(`Session ${id}`, muted(counted(transactions, "open transaction")),
    capped(consumers, "consumer", (rows) => table(rows, (each) => each.id, [
      { title: "Consumes from", kind: "wide", cell: (each) => h("div.named", each.queue ? queueLink(view, each.queue) : name(each.destination), each.browsing && badge("browsing")) },
      { title: "Filter", kind: "minor", cell: (each) => (each.filter ? h("code", name(each.filter)) : none()) },
      { title: "Delivered", kind: "number", cell: (each) => count(each.delivered) },
      { title: "Credit", kind: "number", cell: (each) => (each.credit > 0 ? count(each.credit) : badge("none", "warn")) },
      { title: "Credit in bytes", kind: "number.minor", cell: (each) => bytes(each.creditBytes) },
      { title: "Rate limit", kind: "number.minor", cell: rateLimit },
    ])),
    capped(producers, "producer", (rows) => table(rows, (each) => each.id, [
      { title: "Sends to", kind: "wide", cell: (each) => optional(each.destination) },
      { title: "Sent", kind: "number", cell: (each) => count(each.sent) },
      { title: "Waiting", kind: "number", cell: (each) => count(each.waiting) },
      { title: "Unconfirmed", kind: "number.minor", cell: (each) => bytes(each.unconfirmedBytes) },
      { title: "Credit in bytes", kind: "number", cell: (each) => bytes(each.creditBytes) },
      { title: "Rate limit", kind: "number.minor", cell: rateLimit },
    ])),
    !producers.length && !consumers.length && empty("It has no producers or consumers"));
}

/** @param {View} view @param {Api.Connection} connection */
function close(view, connection) {
  const { id, user, clientID } = connection;
  ask(view, {
    title: "Close the connection?", verb: "Close connection", danger: true,
    text: ["This closes connection ", quoted(id), (clientID || user) && [" of ", quoted(clientID || user)],
      `, with its ${counted(total(connection, "producers"), "producer")} and ${counted(total(connection, "consumers"), "consumer")}. What they hold goes back to the queues. The client may connect again.`],
    async submit() {
      await view.api.delete(path`/connections/${id}`);
      if (view.path !== "/connections") view.go(view.href("/connections"));
      return "Closed the connection.";
    },
  });
}
