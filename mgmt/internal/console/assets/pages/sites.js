// The brokers that this one's configuration lists, as a tree by the slashes in their names.
import { Client, home } from "../core/api.js";
import { h } from "../core/dom.js";
import { count, duration } from "../core/format.js";
import { mustLogIn, sessions } from "../core/logins.js";
import { withQuery } from "../core/place.js";
import { badge, card, heading, link, muted, name, none } from "../parts/layout.js";
import { liveSearch } from "../parts/search.js";
import { empty, show } from "../parts/states.js";
import { table } from "../parts/table.js";
import { branch, branchSet } from "../parts/tree.js";
import { healths } from "./overview.js";

/** Only this many, from the top, are asked for their figures. The state of all comes from this broker. */
const maxAsked = 30;
const patienceMillis = 3000;

/** @typedef {Api.Site} Site */
/** @typedef {{id: string, label: string, depth: number, site?: Site, below: Site[]}} Row a site, a group of them, or both */

/** @param {Site[]} sites @param {(id: string) => boolean} closed @returns {Row[]} */
function rowsOf(sites, closed, depth = 0) {
  /** @type {Map<string, Row>} */
  const rows = new Map();
  for (const site of sites) {
    const parts = site.name.split("/"), id = parts.slice(0, depth + 1).join("/");
    const row = rows.get(id) ?? { id, label: parts[depth], depth, below: [] };
    rows.set(id, row);
    if (site.name === id) row.site = site;
    else row.below.push(site);
  }
  return [...rows.values()].sort((a, b) => a.label.localeCompare(b.label, "en", { numeric: true }))
    .flatMap((row) => [row, ...(closed(row.id) ? [] : rowsOf(row.below, closed, depth + 1))]);
}

/** Asks a site for its totals, unless the operator would have to log in first. @param {string} site @param {AbortSignal} until @returns {Promise<Api.Overview | "login" | undefined>} */
async function figuresOf(site, until) {
  const client = new Client(site), options = { quiet: Boolean(site), signal: AbortSignal.any([until, AbortSignal.timeout(patienceMillis)]) };
  try {
    if (mustLogIn(sessions.get(site) ?? await client.call("GET", "/session", options))) return "login";
    return await client.call("GET", "/overview", { query: { limit: 1 }, ...options });
  } catch {
    return undefined; // Its state says why.
  }
}

/** @type {Page} */
export function sitesPage(view) {
  const closed = branchSet(view, "closed"), search = view.query.search?.toLowerCase() ?? "";
  /** @type {Map<string, Awaited<ReturnType<typeof figuresOf>>>} */
  const figures = new Map();
  /** @type {Row[] | undefined} */
  let shown;

  const tree = view.keep(async (signal) => {
    /** @type {Api.Sites} */
    const { sites } = await home.get("/sites", {}, signal);
    if (!shown) asking.refresh();
    shown = rowsOf(sites.filter((site) => site.name.toLowerCase().includes(search)), closed.has);
    return { listed: sites.length, rows: shown };
  }, 5000);
  const asking = view.keep(async (signal) => {
    const ready = (shown ?? []).filter((row) => row.site?.state === "ready").slice(0, maxAsked);
    for (const site of ["", ...ready.map((row) => row.id)]) {
      figures.set(site, await figuresOf(site, signal));
      view.redraw(100);
    }
  }, 5000);

  /** @param {Row} row */
  const known = (row) => (row.site?.state === "ready" ? figures.get(row.id) : undefined);
  /** @param {(overview: Api.Overview) => Child} cell @returns {(row: Row) => Child} */
  const figure = (cell) => (row) => {
    const overview = known(row);
    return typeof overview === "object" ? cell(overview) : row.site && none();
  };

  /** @param {Row} row */
  function title({ id, label, depth, site, below }) {
    const toggle = below.length > 0 && { href: closed.turned(id), open: !closed.has(id), label };
    return branch(depth, toggle, site ? link("#" + withQuery("/", { site: id }), name(label)) : h("strong", name(label)), site && id === view.site && badge("chosen", "info"));
  }

  /** @type {Row} */
  const own = { id: "", label: "This broker", depth: 0, below: [], site: { name: "", url: location.origin, state: "ready" } };
  return () => [
    heading("Sites", { about: "Choose a broker to manage it from here, with the rights that you have there." }),
    card("All sites", liveSearch(view, "search", "Search by name"), show(tree, ({ listed, rows }) => [
      table([own, ...rows], (row) => row.id, [
        { title: "Site", kind: "half", cell: title },
        { title: "Health", cell: (row) => healthOf(row, known(row)) },
        { title: "Note", kind: "wide.prose.minor", cell: (row) => noteOf(row, known(row)) },
        { title: "Queues", kind: "number.minor", cell: figure((overview) => count(overview.queueCount)) },
        { title: "Messages", kind: "number", cell: figure((overview) => count(overview.total.messageCount)) },
        { title: "Oldest", kind: "number.minor", cell: figure((overview) => duration(overview.total.oldestAgeSeconds)) },
        { title: "URL", kind: "minor", cell: (row) => row.site && muted(name(row.site.url)) },
      ]),
      !rows.length && (listed ? empty("No site has that in its name") : empty("No other sites", "Start this broker with --site NAME=URL for each. They show to whoever may manage # here.")),
    ])),
  ];
}

/** @param {Row} row @param {Api.Overview | "login" | undefined} overview */
function healthOf({ site, below }, overview) {
  if (!site) {
    const ready = below.filter((each) => each.state === "ready").length;
    return badge(`${ready} of ${below.length} ready`, ready === below.length ? "plain" : "warn");
  }
  if (site.state !== "ready") return badge(site.state === "not-ready" ? "Not ready" : "Unreachable", "bad");
  const [tone, text] = (typeof overview === "object" && healths[overview.health]) || ["good", "Ready"];
  return badge(text, tone);
}

/** @param {Row} row @param {Api.Overview | "login" | undefined} overview */
const noteOf = ({ site }, overview) => muted(site?.error || (overview === "login" ? "Log in there to see its figures." : overview?.problems?.[0]));
