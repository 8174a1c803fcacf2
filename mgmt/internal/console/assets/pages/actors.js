// The live supervision tree. Only the branches that are open are asked for.
import { h } from "../core/dom.js";
import { bytes, count } from "../core/format.js";
import { badge, card, heading, link, muted, name, none, tabs } from "../parts/layout.js";
import { liveSearch } from "../parts/search.js";
import { empty, show } from "../parts/states.js";
import { cursorPager, paging, table } from "../parts/table.js";
import { branch, branchSet } from "../parts/tree.js";

/** A branch shows this many children; the rest are a page of their own. */
const branchLength = 25;

/** @typedef {{actor: Api.Actor, depth: number, rest?: boolean}} Row rest stands for the actor's further children */

/** @type {Page} */
export function actorsPage(view) {
  const { parent, search, troubled } = view.query, turns = branchSet(view, "turned");

  /** The root is open until it is turned. @param {Api.Actor} actor @param {number} depth */
  const isOpen = (actor, depth) => turns.has(actor.id) !== (!parent && depth === 0);

  /** @param {Api.Actor[]} actors @param {number} depth @param {AbortSignal} signal @returns {Promise<Row[]>} */
  async function rowsOf(actors, depth, signal) {
    const rows = [];
    for (const actor of actors) {
      rows.push({ actor, depth });
      if (!actor.childCount || !isOpen(actor, depth)) continue;
      /** @type {Api.Actors} */
      const children = await view.api.get("/actors", { parent: actor.id, troubled, limit: branchLength }, signal).catch((error) => {
        if (error.status !== 404) throw error;
        return { actors: [], next: null }; // It has just ended.
      });
      rows.push(...await rowsOf(children.actors, depth + 1, signal));
      if (children.next) rows.push({ actor, depth: depth + 1, rest: true });
    }
    return rows;
  }

  const tree = view.keep(async (signal) => {
    /** @type {Api.Actors} */
    const { actors, next } = await view.api.get("/actors", { parent, search, troubled, ...paging(view) }, signal);
    return { rows: await rowsOf(actors, 0, signal), next };
  });

  /** @param {Row} row */
  function title({ actor, depth, rest }) {
    if (rest) return branch(depth, false, link(view.href(view.path, { parent: actor.id }), `Show and search all ${count(actor.childCount)}`));
    const toggle = actor.childCount > 0 && { href: turns.turned(actor.id), open: isOpen(actor, depth), label: `${actor.kind} ${actor.name}`.trim() };
    return branch(depth, toggle, badge(actor.kind), name(actor.name), actor.state !== "idle" && badge(actor.state, actor.state === "busy" ? "info" : "bad"));
  }

  /** @param {(actor: Api.Actor) => Child} cell @returns {(row: Row) => Child} */
  const own = (cell) => (row) => !row.rest && cell(row.actor);

  const tools = () => [tabs(view, "troubled", "Kinds of actor", { "": "All", true: "Busy or failed" }), liveSearch(view, "search", "Search this level")];
  return () => [
    heading("Actors", { above: parent && link(view.href(view.path), "The whole tree"), about: "Every address, queue, session and consumer is a supervised actor. A mailbox that stays deep marks a bottleneck." }),
    card(parent ? `Children of ${parent}` : "The supervision tree", tools(), show(tree, ({ rows, next }) => [
      rows.length ? table(rows, (row) => `${row.rest} ${row.actor.id}`, [
        { title: "Actor", kind: "wide", cell: title },
        { title: "Children", kind: "number.minor", cell: own((actor) => (actor.childCount ? count(actor.childCount) : none())) },
        { title: "Mailbox", kind: "number", cell: own((actor) => (actor.mailbox ? count(actor.mailbox) : muted("0"))) },
        { title: "Credit", kind: "number", cell: own((actor) => (actor.creditMessages == null ? none() : count(actor.creditMessages))) },
        { title: "Credit in bytes", kind: "number.minor", cell: own((actor) => (actor.creditBytes == null ? none() : bytes(actor.creditBytes))) },
        { title: "Restarts", kind: "number", cell: own(restarts) },
      ]) : empty("No actor here", search ? "The search looks only at the kinds and names of this level." : troubled && "None is busy, has messages waiting or has failed."),
      cursorPager(view, next),
    ])),
  ];
}

/** @param {Api.Actor} actor */
function restarts({ restarts, lastFailure }) {
  return restarts ? h("span.list", lastFailure && muted(name(lastFailure)), badge(count(restarts), "bad")) : muted("0");
}
