// How the broker survives the loss of a machine: this node's state, and its group's members.
import { h } from "../core/dom.js";
import { bytes, count, sentence } from "../core/format.js";
import { path } from "../core/place.js";
import { ask } from "../parts/dialog.js";
import { field } from "../parts/fields.js";
import { badge, button, card, consoleLink, facts, heading, muted, name, none, notice, quoted } from "../parts/layout.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, table } from "../parts/table.js";

/** @type {Record<string, Tone>} */
const tones = { active: "good", leading: "good", following: "info", electing: "warn", joining: "warn", repairing: "warn", unreachable: "bad" };

/** @param {string} state */
const stateBadge = (state) => badge(state, tones[state]);

/** @param {Api.Replicas} status */
export const isPassive = (status) => status.haState === "standby" || status.haState === "replica";

/** @param {Api.Replicas} status */
const leadsGroup = (status) => status.mode === "replicated" && status.haState === "active";

/** @type {Page} */
export function replicasPage(view) {
  /** @type {Resource<Api.Replicas>} */
  const status = view.poll("/replicas", {}, 1000);
  return () => [
    heading("Replicas", {
      badges: status.data && stateBadge(status.data.haState), about: "Who serves the clients, and who could take over.",
      buttons: status.data && leadsGroup(status.data) && button("Add a member", () => add(view)),
    }),
    show(status, (data) => describeNode(view, data)),
  ];
}

/** It is all that a passive node has to show. @param {View} view @param {Api.Replicas} status */
export function describeNode(view, status) {
  if (status.mode === "standalone") {
    return card("This broker", null, empty("Nothing could take over from this broker", "Start a second with --standby on the same store, or three with --node and --replicas."));
  }
  const inGroup = status.mode === "replicated";
  return [
    isPassive(status) && passiveNotice(view, status),
    card("This node", null, facts([
      ["Name", status.node && name(status.node)], ["Store", inGroup ? "replicated" : "shared"], ["Active node", inGroup && (status.activeNode ? name(status.activeNode) : "none")],
      ["Term", inGroup && count(status.term)], ["Committed batches", inGroup && count(status.committed)], ["Times active", count(status.tenures)],
      ["Detail", !isPassive(status) && status.detail && h("bdi", status.detail)],
    ])),
    inGroup && card("Members", null, members(view, status)),
  ];
}

/** @param {View} view @param {Api.Replicas} status */
function passiveNotice(view, { haState, node, activeNode, detail, replicas }) {
  const why = detail && h("p", h("bdi", sentence(detail)));
  if (haState === "standby") return notice("info", "This broker is a standby", h("p", "It takes over when the active one lets go of their store. Until then, use that one's console."), why);
  if (!activeNode) return notice("bad", "No node is active", h("p", "A majority of the members must be up, and in reach of each other."), why);
  if (activeNode === node) return notice("info", "This node is taking over", why);
  const api = replicas.find((member) => member.name === activeNode)?.api;
  return notice("info", ["This node is a replica, and ", quoted(activeNode), " is active"], h("p", consoleLink(api, "Open its console", view.path) || "It has no console."), why);
}

/** @param {View} view @param {Api.Replicas} status */
function members(view, status) {
  /** @type {import("../parts/table.js").Column<Api.Replica>[]} */
  const columns = [
    { title: "Name", cell: (member) => h("span.list", consoleLink(member.name === status.node ? "" : member.api, name(member.name), "/replicas") || name(member.name), member.name === status.node && muted("this node")) },
    { title: "State", cell: (member) => h("span.list", stateBadge(member.state), !member.voter && badge("no vote", "warn")) },
    { title: "Batches behind", kind: "number.minor", cell: (member) => count(member.lagBatches) },
    { title: "Lag", kind: "number", cell: (member) => bytes(member.lagBytes) },
    { title: "Replication", kind: "minor", cell: (member) => name(member.address) },
    { title: "Clients", kind: "minor", cell: (member) => (member.clientAddress ? name(member.clientAddress) : none()) },
    { title: "Detail", kind: "wide.prose.minor", cell: (member) => (member.detail ? h("bdi", member.detail) : none()) },
  ];
  if (leadsGroup(status)) {
    columns.push(buttonsColumn((member) => member.name !== status.node && [
      member.voter && member.state === "following" && button("Hand over", () => handOver(view, member.name)),
      button("Remove", () => remove(view, member.name), "danger"),
    ]));
  }
  return table(status.replicas, (member) => member.name, columns);
}

/** @param {View} view */
function add(view) {
  ask(view, {
    title: "Add a member", verb: "Add", text: "Then start it with this name, an empty data directory, and every member in --replicas. It votes once it has caught up.",
    fields: [field("name", "Name", { required: true, autofocus: true }), field("address", "Address", { required: true, hint: "HOST:PORT for replication, as in --replicas." })],
    async submit(values) {
      await view.api.post("/replicas", values);
      return ["Added ", quoted(values.name), "."];
    },
  });
}

/** @param {View} view @param {string} member */
function handOver(view, member) {
  ask(view, {
    title: "Hand over?", verb: "Hand over", danger: true, text: [quoted(member), " becomes the active node. Every client's connection is closed, and open transactions are rolled back."],
    async submit() {
      await view.api.post(path`/replicas/${member}/hand-over`);
      return ["Handing over to ", quoted(member), "."];
    },
  });
}

/** @param {View} view @param {string} member */
function remove(view, member) {
  ask(view, {
    title: "Remove the member?", verb: "Remove", danger: true, text: [quoted(member), " gets no more messages, and no longer counts toward a majority."],
    async submit() {
      await view.api.delete(path`/replicas/${member}`);
      return ["Removed ", quoted(member), "."];
    },
  });
}
