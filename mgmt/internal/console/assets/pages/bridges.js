// The rules and bridges that move messages with no program's help, and a map of them.
import { h } from "../core/dom.js";
import { count } from "../core/format.js";
import { path } from "../core/place.js";
import { ask, attempt } from "../parts/dialog.js";
import { checkbox, field, row } from "../parts/fields.js";
import { badge, button, card, heading, muted, name, none, quoted } from "../parts/layout.js";
import { bridgeTones, farBroker, map } from "../parts/map.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, table } from "../parts/table.js";

/** A map of more would be of no use, and the commands list any number. */
const most = 200;

/** @type {Page} */
export function bridgesPage(view) {
  /** @type {Resource<Api.Bridges>} */
  const bridges = view.poll("/bridges", { limit: most }, 1000);
  /** @type {Resource<Api.Rules>} */
  const rules = view.poll("/rules", { limit: most }, 2000);
  /** @param {string | null} next @param {string} noun */
  const more = (next, noun) => next && h("p.note", `These are the first ${most}. `, h("code", `troupe ${noun} list`), " has them all.");
  return () => [
    heading("Bridges and rules", {
      about: "A rule copies or moves messages between addresses. A bridge moves them between brokers.",
      buttons: bridges.data && [button("Create rule", () => editRule(view)), button("Create bridge", () => editBridge(view), "primary")],
    }),
    bridges.data && rules.data && bridges.data.bridges.length + rules.data.rules.length > 0 && card("Map", null, map(rules.data.rules, bridges.data.bridges)),
    card("Bridges", null, show(bridges, (data) => (data.bridges.length ? [bridgeTable(view, data.bridges), more(data.next, "bridge")]
      : empty("No bridges", "Create one to forward a queue to another broker, or to fetch from one.")))),
    card("Rules", null, show(rules, (data) => (data.rules.length ? [ruleTable(view, data.rules), more(data.next, "rule")]
      : empty("No rules", "Create one to copy a topic into a queue, for example.")))),
  ];
}

/** @param {string | undefined} filter */
const filterCell = (filter) => (filter ? h("code", name(filter)) : none());

/** @param {View} view @param {Api.Bridge[]} bridges */
function bridgeTable(view, bridges) {
  /** @param {Api.Bridge} bridge @param {string} end @param {boolean} far */
  const place = (bridge, end, far) => h("span.list", name(end), far && muted("at ", name(farBroker(bridge))));
  return table(bridges, (bridge) => bridge.name, [
    { title: "Name", cell: (bridge) => name(bridge.name) },
    { title: "State", kind: "wide.prose", cell: (bridge) => [
      h("span.list", badge(bridge.state, bridgeTones[bridge.state]), bridge.inDoubtCount > 0 && badge(`${count(bridge.inDoubtCount)} in doubt`, "warn")),
      bridge.lastError && bridge.state !== "paused" && h("p.muted", bridge.state === "running" && "Earlier: ", h("bdi", bridge.lastError)),
    ] },
    { title: "From", kind: "minor", cell: (bridge) => place(bridge, bridge.queue, bridge.pull) },
    { title: "To", kind: "minor", cell: (bridge) => place(bridge, bridge.to, !bridge.pull) },
    { title: "Waiting", kind: "number.minor", cell: (bridge) => (bridge.messageCount == null ? none() : count(bridge.messageCount)) },
    { title: "Moved", kind: "number.minor", cell: (bridge) => count(bridge.messagesMoved) },
    { title: "Refused", kind: "number.minor", cell: (bridge) => count(bridge.messagesRefused) },
    buttonsColumn((bridge) => [
      button(bridge.paused ? "Resume" : "Pause", () => attempt(view, async () => {
        await view.api.post(bridge.paused ? path`/bridges/${bridge.name}/resume` : path`/bridges/${bridge.name}/pause`);
        return [bridge.paused ? "Resumed " : "Paused ", quoted(bridge.name), "."];
      })),
      button("Edit", () => editBridge(view, bridge)),
      button("Delete", () => remove(view, "bridge", bridge.name, path`/bridges/${bridge.name}`, "Its queue stays, but a subscription of its own goes with its messages."), "danger"),
    ]),
  ]);
}

/** @param {View} view @param {Api.Rule[]} rules */
function ruleTable(view, rules) {
  return table(rules, (rule) => rule.name, [
    { title: "Name", cell: (rule) => name(rule.name) },
    { title: "Does", cell: (rule) => badge(rule.move ? "moves" : "copies", "info") },
    { title: "From", kind: "minor", cell: (rule) => name(rule.from) },
    { title: "To", kind: "minor", cell: (rule) => name(rule.to) },
    { title: "Filter", kind: "wide.minor", cell: (rule) => filterCell(rule.filter) },
    { title: "Messages", kind: "number.minor", cell: (rule) => count(rule.messages) },
    buttonsColumn((rule) => [
      button("Edit", () => editRule(view, rule)),
      button("Delete", () => remove(view, "rule", rule.name, path`/rules/${rule.name}`, "What it has copied or moved stays where it is."), "danger"),
    ]),
  ]);
}

/** @param {View} view @param {Api.Bridge} [bridge] none to create one */
function editBridge(view, bridge) {
  ask(view, {
    title: bridge ? "Edit the bridge" : "Create a bridge", verb: bridge ? "Save" : "Create", text: bridge && quoted(bridge.name),
    fields: [
      !bridge && field("name", "Name", { required: true }),
      field("url", "Far broker", { required: true, value: bridge?.url, placeholder: "troupe://user:password@host:5672", hint: bridge ? "*** keeps the password, unless the rest changes." : "Or troupes://, amqp://, amqps://." }),
      row(field("queue", "From queue", { required: true, value: bridge?.queue }), field("to", "To", { required: true, value: bridge?.to })),
      !bridge && checkbox("pull", "Pull", false, "The queue is on the far broker, and the messages come here."),
      field("filter", "Filter", { value: bridge?.filter, placeholder: "all messages" }),
      checkbox("compress", "Compress", bridge?.compress ?? false),
      row(field("ca", "TLS authorities' file", { value: bridge?.ca, placeholder: "the system's" }), field("serverName", "TLS server name", { value: bridge?.serverName, placeholder: "the host" })),
      row(field("cert", "Client certificate's file", { value: bridge?.cert }), field("key", "Its key's file", { value: bridge?.key })),
    ],
    async submit(values) {
      const body = { ...values, compress: Boolean(values.compress) };
      await (bridge ? view.api.patch(path`/bridges/${bridge.name}`, body) : view.api.post("/bridges", { ...body, pull: Boolean(values.pull) }));
      return [bridge ? "Saved " : "Created ", quoted(bridge?.name ?? values.name), "."];
    },
  });
}

/** @param {View} view @param {Api.Rule} [rule] none to create one */
function editRule(view, rule) {
  ask(view, {
    title: rule ? "Edit the rule" : "Create a rule", verb: rule ? "Save" : "Create", text: rule && quoted(rule.name),
    fields: [
      !rule && field("name", "Name", { required: true }),
      row(field("from", "From", { required: true, value: rule?.from }), field("to", "To", { required: true, value: rule?.to })),
      field("filter", "Filter", { value: rule?.filter, placeholder: "all messages" }),
      checkbox("move", "Move", rule?.move ?? false, "The queues of the first address do not get what the rule takes."),
    ],
    async submit(values) {
      const body = { ...values, move: Boolean(values.move) };
      await (rule ? view.api.patch(path`/rules/${rule.name}`, body) : view.api.post("/rules", body));
      return [rule ? "Saved " : "Created ", quoted(rule?.name ?? values.name), "."];
    },
  });
}

/** @param {View} view @param {string} noun @param {string} named @param {string} route @param {string} effect */
function remove(view, noun, named, route, effect) {
  ask(view, {
    title: `Delete the ${noun}?`, verb: "Delete", danger: true, text: ["This deletes ", quoted(named), ". ", effect],
    async submit() {
      await view.api.delete(route);
      return ["Deleted ", quoted(named), "."];
    },
  });
}
