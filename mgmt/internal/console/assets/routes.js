// Every page, and the menu.
import { fit } from "./core/place.js";
import { actorsPage } from "./pages/actors.js";
import { addressesPage } from "./pages/addresses.js";
import { bridgesPage } from "./pages/bridges.js";
import { clusterPage } from "./pages/cluster.js";
import { connectionPage, connectionsPage } from "./pages/connections.js";
import { deadLettersPage } from "./pages/dead-letters.js";
import { eventsPage } from "./pages/events.js";
import { messagePage } from "./pages/message.js";
import { overviewPage } from "./pages/overview.js";
import { profilesPage } from "./pages/profiles.js";
import { queuePage } from "./pages/queue.js";
import { replicasPage } from "./pages/replicas.js";
import { rolesPage } from "./pages/roles.js";
import { sitesPage } from "./pages/sites.js";
import { tapPage } from "./pages/tap.js";
import { topicPage, topicsPage } from "./pages/topics.js";
import { tracePage } from "./pages/trace.js";
import { transactionsPage } from "./pages/transactions.js";
import { usagePage } from "./pages/usage.js";
import { usersPage } from "./pages/users.js";
import { heading, link } from "./parts/layout.js";
import { empty } from "./parts/states.js";

/**
 * @typedef {object} Route
 * @property {string} path with a star for each name
 * @property {Page} page
 * @property {string} [under] the entry of the menu that it belongs to, if it is none itself
 * @property {boolean} [local] it asks this broker, whichever site is chosen
 */

/**
 * An entry of the menu. `key` follows g as its shortcut, and `broad` ones take the right to manage everything.
 * @typedef {Route & {title: string, key: string, broad?: boolean}} Entry
 */

/** @type {{title: string, entries: Entry[]}[]} */
export const menu = [
  { title: "Messaging", entries: [
    { path: "/", title: "Queues", key: "q", page: overviewPage },
    { path: "/topics", title: "Topics", key: "t", page: topicsPage },
    { path: "/addresses", title: "Addresses", key: "a", page: addressesPage },
    { path: "/bridges", title: "Bridges and rules", key: "b", page: bridgesPage, broad: true },
  ] },
  { title: "Diagnosis", entries: [
    { path: "/dead-letters", title: "Dead letters", key: "d", page: deadLettersPage },
    { path: "/trace", title: "Trace", key: "m", page: tracePage },
    { path: "/tap", title: "Tap", key: "l", page: tapPage },
    { path: "/usage", title: "Usage", key: "s", page: usagePage },
    { path: "/events", title: "Events", key: "e", page: eventsPage },
  ] },
  { title: "Broker", entries: [
    { path: "/connections", title: "Connections", key: "c", page: connectionsPage, broad: true },
    { path: "/transactions", title: "Transactions", key: "x", page: transactionsPage, broad: true },
    { path: "/actors", title: "Actors", key: "o", page: actorsPage, broad: true },
    { path: "/replicas", title: "Replicas", key: "h", page: replicasPage, broad: true },
    { path: "/cluster", title: "Cluster", key: "n", page: clusterPage, broad: true },
    { path: "/sites", title: "Sites", key: "i", page: sitesPage, local: true, broad: true },
  ] },
  { title: "Access", entries: [
    { path: "/users", title: "Users", key: "u", page: usersPage, broad: true },
    { path: "/roles", title: "Roles", key: "r", page: rolesPage, broad: true },
    { path: "/profiles", title: "Profiles", key: "p", page: profilesPage, broad: true },
  ] },
];

export const entries = menu.flatMap((group) => group.entries);

/** @type {Route[]} */
const routes = [
  ...entries,
  { path: "/queues/*", under: "/", page: queuePage },
  { path: "/queues/*/messages/*", under: "/", page: messagePage },
  { path: "/topics/*", under: "/topics", page: topicPage },
  { path: "/connections/*", under: "/connections", page: connectionPage },
];

/** @type {Page} */
const lostPage = (view) => () => [heading("No such page"), empty("This link leads nowhere", "It may have been cut short.", link(view.href("/"), "Go to the queues"))];

/** @param {string} path @returns {{route: Route, names: string[]}} */
export function routeOf(path) {
  for (const route of routes) {
    const names = fit(route.path, path);
    if (names) return { route, names };
  }
  return { route: { path, page: lostPage }, names: [] };
}
