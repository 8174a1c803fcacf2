// What an operator does to a whole queue.
import { counted } from "../core/format.js";
import { path } from "../core/place.js";
import { ask, attempt } from "./dialog.js";
import { changedList, checkbox, field, jndiField, listOf } from "./fields.js";
import { quoted } from "./layout.js";

/** @param {string} [value] */
const filterField = (value) => field("filter", "Filter", { value, class: "code", hint: "It takes only the messages that match, such as amount > 100." });

/** @param {View} view @param {object} spec */
async function create(view, spec) {
  /** @type {Api.Queue} */
  const { name } = await view.api.post("/queues", spec);
  view.go(view.href(path`/queues/${name}`));
  return ["Created ", quoted(name), "."];
}

/** @param {View} view @param {string} [address] */
export function createQueue(view, address) {
  ask(view, {
    title: "Create a queue", verb: "Create",
    fields: [
      field("name", "Name", { required: true }),
      field("address", "Address", { value: address, hint: "The address or topic that feeds it. By default, one of its own name." }),
      filterField(), jndiField(), checkbox("durable", "Durable", true, "It outlasts a restart."),
    ],
    submit: ({ name, address, filter, jndi, durable }) => create(view, { name, address, filter, jndi: listOf(jndi), durable: Boolean(durable) }),
  });
}

/** @param {View} view @param {string} address */
export function createShadow(view, address) {
  ask(view, {
    title: "Create a shadow queue", verb: "Create",
    text: "It keeps a copy of an address's latest messages for browsing, and takes none from its consumers.",
    fields: [
      field("name", "Name", { required: true, value: address && `${address}.shadow` }),
      field("address", "Address", { required: true, value: address }),
      field("shadow", "Keep each message for", { required: true, value: "5m", hint: "Such as 30s, 5m or 1h." }),
      filterField(),
    ],
    submit: (values) => create(view, values),
  });
}

/** @param {View} view @param {Api.Queue} queue */
export function editQueue(view, queue) {
  ask(view, {
    title: "Edit the queue", verb: "Save", text: ["A new filter applies to what is sent to ", quoted(queue.name), " from now on."],
    fields: [filterField(queue.filter), jndiField(queue.jndi)],
    async submit({ filter, jndi }) {
      // A field cannot hold the line ends that a filter may have.
      const changed = filter !== queue.filter.replace(/[\r\n]/g, "");
      await view.api.patch(path`/queues/${queue.name}`, { filter: changed ? filter : undefined, jndi: changedList(jndi, queue.jndi) });
      return "Saved.";
    },
  });
}

/** @param {View} view @param {Api.Queue} queue */
export function pauseOrResume(view, { name, paused }) {
  attempt(view, async () => {
    await view.api.post(path`/queues/${name}/${paused ? "resume" : "pause"}`);
    return [quoted(name), paused ? " delivers again." : " is paused. It still takes messages."];
  });
}

/** @param {View} view @param {Api.Queue} queue */
export function purgeQueue(view, { name, messageCount, deliveringCount }) {
  ask(view, {
    title: "Purge the queue?", verb: "Purge", danger: true,
    text: [`This deletes ${counted(messageCount - deliveringCount, "message")} from `, quoted(name), ", and any that arrive before you confirm. It cannot be undone.",
      deliveringCount > 0 && ` Consumers keep the ${counted(deliveringCount, "message")} that they hold.`],
    submit: async () => `Deleted ${counted((await view.api.post(path`/queues/${name}/purge`)).removed, "message")}.`,
  });
}

/** @param {View} view @param {Api.Queue} queue */
export function deleteQueue(view, { name, messageCount }) {
  ask(view, {
    title: "Delete the queue?", verb: "Delete", danger: true,
    text: ["This deletes ", quoted(name), ` with its ${counted(messageCount, "message")}. It cannot be undone.`],
    async submit() {
      const { removed } = await view.api.delete(path`/queues/${name}`);
      view.go(view.href("/"));
      return ["Deleted ", quoted(name), ` and ${counted(removed, "message")}.`];
    },
  });
}
