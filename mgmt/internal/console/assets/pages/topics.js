// Topics, and one topic's subscribers.
import { h } from "../core/dom.js";
import { count, counted } from "../core/format.js";
import { path } from "../core/place.js";
import { ask } from "../parts/dialog.js";
import { field, jndiField, listOf } from "../parts/fields.js";
import { badge, button, card, facts, heading, link, linkButton, name, nameList, none, quoted, tabs } from "../parts/layout.js";
import { createQueue } from "../parts/queue-actions.js";
import { matchField, searchForm } from "../parts/search.js";
import { sendMessage } from "../parts/send.js";
import { empty, show } from "../parts/states.js";
import { buttonsColumn, pagedTable, paging } from "../parts/table.js";

/** @type {Page} */
export function topicsPage(view) {
  const { match } = view.query;
  /** @type {Resource<Api.Topics>} */
  const list = view.poll("/topics", { match, ...paging(view) }, 3000);
  return () => [
    heading("Topics", { about: "Each subscription to a topic gets its own copy of every message.", buttons: button("Create topic", () => createTopic(view), "primary") }),
    card("All topics", searchForm(view, "Search", [matchField]), show(list, ({ topics, next }) => pagedTable(view, topics, next, (topic) => topic.name, [
      { title: "Name", kind: "wide", cell: (topic) => h("div.named", link(view.href(path`/topics/${topic.name}`), name(topic.name)), topic.temporary && badge("temporary")) },
      { title: "Subscriptions", kind: "number", cell: (topic) => count(topic.subscriptionCount) },
      { title: "Durable ones", kind: "number.minor", cell: (topic) => count(topic.durableSubscriptionCount) },
      { title: "Messages", kind: "number", cell: (topic) => count(topic.messageCount) },
    ], match ? empty("No topic fits that pattern", "A dot separates words; * is one word, and # is any number.") : empty("No topics yet", "One appears when a client first uses a name such as topic://prices.")))),
  ];
}

/** @type {Page} */
export function topicPage(view) {
  const [topicName] = view.names, route = path`/topics/${topicName}`;
  /** @type {Resource<Api.Topic>} */
  const topic = view.poll(route);
  /** @type {Resource<Api.Subscribers>} */
  const list = view.poll(`${route}/subscribers`, { durable: view.query.durable, ...paging(view) });
  /** @param {Api.Topic} data */
  const buttons = (data) => [
    button("Send a message", () => sendMessage(view, `topic://${topicName}`)), linkButton("Tap", view.href("/tap", { address: topicName })),
    button("Add a queue", () => createQueue(view, topicName)), button("Purge", () => purge(view, data), "danger"), button("Delete topic", () => remove(view, data), "danger"),
  ];
  return () => [
    heading(topicName, { above: link(view.href("/topics"), "Topics"), buttons: topic.data && buttons(topic.data) }),
    show(topic, (data) => [
      h("div.totals", facts([
        ["Subscriptions", count(data.subscriptionCount)], ["Durable ones", count(data.durableSubscriptionCount)],
        ["Messages", count(data.messageCount)], ["In durable subscriptions", count(data.durableMessageCount)], ["JNDI names", data.jndi.length > 0 && nameList(data.jndi)],
      ])),
      card("Subscribers", tabs(view, "durable", "Kinds of subscriber", { "": "All", true: "Durable", false: "Not durable" }), show(list, (page) => subscribers(view, topicName, page))),
    ]),
  ];
}

/** @param {View} view @param {string} topic @param {Api.Subscribers} page */
function subscribers(view, topic, { subscribers, next }) {
  return pagedTable(view, subscribers, next, (each) => each.id, [
    // Only one that has a name has a queue to show.
    { title: "Name", cell: (each) => (each.name ? link(view.href(path`/queues/${each.id}`), name(each.name)) : name(each.id)) },
    { title: "Kind", cell: (each) => h("span.list", each.durable ? badge("durable", "info") : badge("not durable"), each.shared && badge("shared")) },
    { title: "Client id", kind: "minor", cell: (each) => (each.clientID ? name(each.clientID) : none()) },
    { title: "Filter", kind: "wide.minor", cell: (each) => (each.filter ? h("code", name(each.filter)) : none()) },
    { title: "Messages", kind: "number", cell: (each) => count(each.messageCount) },
    { title: "Consumers", kind: "number.minor", cell: (each) => count(each.consumerCount) },
    buttonsColumn((each) => button("Drop", () => drop(view, topic, each), "danger")),
  ], empty("No subscribers", "What is sent to a topic that has none is dropped."));
}

/** @param {View} view */
function createTopic(view) {
  ask(view, {
    title: "Create a topic", verb: "Create", fields: [field("name", "Name", { required: true }), jndiField()],
    async submit({ name, jndi }) {
      await view.api.post("/topics", { name, jndi: listOf(jndi) });
      return ["Created ", quoted(name), "."];
    },
  });
}

/** @param {View} view @param {Api.Topic} topic */
function purge(view, { name, messageCount, subscriptionCount }) {
  ask(view, {
    title: "Purge the topic?", verb: "Purge", danger: true,
    text: [`This deletes what waits of the ${counted(messageCount, "message")} in the ${counted(subscriptionCount, "subscription")} of `, quoted(name), ". It cannot be undone."],
    submit: async () => `Deleted ${counted((await view.api.post(path`/topics/${name}/purge`)).removed, "message")}.`,
  });
}

/** @param {View} view @param {Api.Topic} topic */
function remove(view, { name }) {
  ask(view, {
    title: "Delete the topic?", verb: "Delete", danger: true, text: ["This deletes ", quoted(name), ". It must have no subscriptions."],
    async submit() {
      await view.api.delete(path`/topics/${name}`);
      view.go(view.href("/topics"));
      return ["Deleted ", quoted(name), "."];
    },
  });
}

/** @param {View} view @param {string} topic @param {Api.Subscriber} subscriber */
function drop(view, topic, { id, name, messageCount }) {
  ask(view, {
    title: "Drop the subscription?", verb: "Drop", danger: true,
    text: ["This ends ", quoted(name || id), " and deletes its ", counted(messageCount, "message"), ". It cannot be undone."],
    async submit() {
      await view.api.delete(path`/topics/${topic}/subscribers/${id}`);
      return ["Dropped ", quoted(name || id), "."];
    },
  });
}
