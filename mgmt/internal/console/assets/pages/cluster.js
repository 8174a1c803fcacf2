// The scale-out cluster as this member sees it, and its draining.
import { h } from "../core/dom.js";
import { count, sentence } from "../core/format.js";
import { path } from "../core/place.js";
import { clusterMap, linkTones, memberTones } from "../parts/cluster-map.js";
import { ask, attempt } from "../parts/dialog.js";
import { field } from "../parts/fields.js";
import { badge, button, card, heading, muted, name, nameList, notice, quoted, since } from "../parts/layout.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, table } from "../parts/table.js";

/** @param {{state: string}} member */
const isGone = ({ state }) => state === "unreachable" || state === "left";

/** @type {Page} */
export function clusterPage(view) {
  /** @type {Resource<Api.Cluster>} */
  const cluster = view.poll("/cluster", {}, 1000);
  /** @type {Resource<Api.ClusterLinks>} */
  const links = view.poll("/cluster/links", { limit: 500 }, 1000);
  return () => [
    heading("Cluster", {
      badges: cluster.data && badge(cluster.data.state, memberTones[cluster.data.state]), about: "Members share the load, and move messages to where the consumers are.",
      buttons: cluster.data?.id && buttons(view, cluster.data),
    }),
    show(cluster, (data) => (data.id ? [
      notices(data),
      card("Map", null, clusterMap(data.members, links.data?.links ?? [])),
      card("Members", null, memberTable(view, data.members)),
      card("Links", muted(`${count(data.messagesMoved)} moved in all`), show(links, (page) => (page.links.length ? linkTable(page.links)
        : empty("No links", "One opens when messages wait here and their consumers are on another member.")))),
    ] : card("This broker", null, empty("This broker is no member of a cluster", "Start each with --cluster-listen, and with another's address in --join.")))),
  ];
}

/** @param {View} view @param {Api.Cluster} cluster */
function buttons(view, cluster) {
  const resume = () => attempt(view, async () => {
    await view.api.post("/cluster/resume");
    return ["Resumed ", quoted(cluster.name), "."];
  });
  return [
    button("Join a member", () => join(view)),
    cluster.state === "draining" || cluster.state === "drained" ? button("Resume", resume, "primary") : button("Drain", () => drain(view, cluster.name), "danger"),
  ];
}

/** @param {Api.Cluster} cluster */
function notices({ state, remaining, conflicts, joins, inDoubtCount }) {
  const most = 10;
  return [
    state === "joining" && notice("warn", "This member has reached no other yet", joins.map((one) => h("p", name(one.address), one.lastError && h("bdi", ": ", one.lastError)))),
    state === "drained" && notice("good", "This member is drained, and may be stopped"),
    state === "draining" && notice("info", "This member is draining", remaining.slice(0, most).map(({ queue, messages, detail }) =>
      h("p", queue && [quoted(queue), ` has ${count(messages)} left. `], detail && h("bdi", sentence(detail))))),
    inDoubtCount > 0 && notice("warn", `Batches in doubt until another member answers: ${count(inDoubtCount)}`),
    conflicts.length > 0 && notice("bad", "Members disagree", conflicts.slice(0, most).map((one) => h("p", quoted(one.name), " on ", quoted(one.member), ": ", h("bdi", one.detail)))),
  ];
}

/** @param {View} view @param {Api.ClusterMember[]} members */
function memberTable(view, members) {
  return table(members, (member) => member.id, [
    { title: "Name", cell: (member) => h("span.list", name(member.name), member.self && muted("this one")) },
    { title: "State", kind: "wide.prose", cell: (member) => [
      h("span.list", badge(member.state, memberTones[member.state]), member.since && muted(since(member.since))),
      member.lastError && (member.self || member.state === "unreachable") && h("p.muted", h("bdi", member.lastError)),
    ] },
    { title: "Address", kind: "minor", cell: (member) => name(member.address) },
    { title: "Clients", kind: "minor", cell: (member) => nameList(member.clientURLs) },
    buttonsColumn((member) => isGone(member) && button("Forget", () => forget(view, member), "danger")),
  ]);
}

/** @param {Api.ClusterLink[]} links */
function linkTable(links) {
  return table(links, (link) => `${link.memberID} ${link.queue}`, [
    { title: "Queue", cell: (link) => name(link.queue) },
    { title: "To", cell: (link) => name(link.member) },
    { title: "State", kind: "wide.prose", cell: (link) => [
      h("span.list", badge(link.state, linkTones[link.state]), link.inDoubtCount > 0 && badge(`${count(link.inDoubtCount)} in doubt`, "warn")),
      link.lastError && link.state !== "running" && h("p.muted", h("bdi", link.lastError)),
    ] },
    { title: "Moved", kind: "number.minor", cell: (link) => count(link.messagesMoved) },
  ]);
}

/** @param {View} view @param {string} member */
function drain(view, member) {
  ask(view, {
    title: "Drain this member?", verb: "Drain", danger: true,
    text: [quoted(member), " closes every client's connection, and hands what its clustered queues hold to the others. It serves no client until it is resumed."],
    async submit() {
      await view.api.post("/cluster/drain");
      return ["Draining ", quoted(member), "."];
    },
  });
}

/** @param {View} view */
function join(view) {
  ask(view, {
    title: "Join a member", verb: "Join", text: "This member and all that it knows become one cluster with that one and all that it knows.",
    fields: [field("address", "Address", { required: true, autofocus: true, hint: "HOST:PORT, as in its --cluster-listen." })],
    async submit(values) {
      await view.api.post("/cluster/join", values);
      return ["Looking for a member at ", quoted(values.address), "."];
    },
  });
}

/** @param {View} view @param {Api.ClusterMember} member */
function forget(view, member) {
  ask(view, {
    title: "Forget the member?", verb: "Forget", danger: true, text: ["This member stops looking for ", quoted(member.name), ", and drops what waits here for its plain subscribers."],
    async submit() {
      await view.api.delete(path`/cluster/members/${member.id}`);
      return ["Forgot ", quoted(member.name), "."];
    },
  });
}
