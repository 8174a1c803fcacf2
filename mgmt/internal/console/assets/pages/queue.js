// One queue: what holds it up, its load, its messages and its attributes.
import { h } from "../core/dom.js";
import { bytes, count, counted } from "../core/format.js";
import { pollOverview } from "../core/history.js";
import { path } from "../core/place.js";
import { loadCharts } from "../parts/charts.js";
import { diagnosisNotice } from "../parts/diagnosis.js";
import { badge, button, card, facts, heading, link, linkButton, name, nameList, notice, queueLink, tabs } from "../parts/layout.js";
import { messageList } from "../parts/message-list.js";
import { createShadow, deleteQueue, editQueue, pauseOrResume, purgeQueue } from "../parts/queue-actions.js";
import { sendToQueue } from "../parts/send.js";
import { show } from "../parts/states.js";

/** @type {Page} */
export function queuePage(view) {
  const [queueName] = view.names;
  /** @type {Resource<Api.Queue>} */
  const queue = view.poll(path`/queues/${queueName}`);
  /** @type {Resource<Api.Diagnosis>} */
  const why = view.poll(path`/queues/${queueName}/why`, {}, 3000);
  const overview = pollOverview(view, { queue: queueName, limit: 1 });
  const messages = view.query.tab === "attributes" ? undefined : messageList(view, queueName);

  return () => [
    heading(queueName, { above: link(view.href("/"), "Queues"), badges: queue.data && badges(queue.data), buttons: queue.data && buttons(view, queue.data) }),
    show(queue, (data) => [
      why.data && diagnosisNotice(view, why.data),
      why.error && !why.error.passing && notice("info", "There is no diagnosis", h("p", why.error.message)),
      deadLetterNotice(view, data, overview.data?.queues[0]),
      loadCharts(view, queueName),
      h("div.totals", facts([
        ["Consumers", count(data.consumerCount)], ["Being delivered", count(data.deliveringCount)], ["Scheduled", count(data.scheduledCount)],
        ["Uncommitted", count(data.uncommittedCount)], ["Size", bytes(data.sizeBytes)],
      ])),
      tabs(view, "tab", "Parts of the queue", { messages: "Messages", attributes: "Attributes" }),
      messages ? messages(data.messageCount) : attributes(view, data),
    ]),
  ];
}

/** @param {Api.Queue} queue */
function badges({ paused, durable, temporary, shadow }) {
  return [paused && badge("paused", "warn"), shadow && badge(`shadow of ${shadow}`, "info"), temporary ? badge("temporary") : !durable && badge("not durable")];
}

/** @param {View} view @param {Api.Queue} queue */
function buttons(view, queue) {
  return [
    !queue.shadow && button("Send a message", () => sendToQueue(view, queue)),
    linkButton("Tap", view.href("/tap", { address: queue.address })),
    button(queue.paused ? "Resume" : "Pause", () => pauseOrResume(view, queue), queue.paused ? "primary" : "", { key: "pause" }),
    button("Purge", () => purgeQueue(view, queue), "danger"),
    button("Delete queue", () => deleteQueue(view, queue), "danger"),
  ];
}

/** @param {View} view @param {Api.Queue} queue */
const deskLink = (view, queue) => view.href("/dead-letters", { queue: queue.deadLetterAddress, origin: queue.name });

/** @param {View} view @param {Api.Queue} queue @param {Api.QueueLoad} [load] */
function deadLetterNotice(view, queue, load) {
  if (load?.deadLetters && queue.messageCount) {
    return notice("info", ["This queue holds dead letters. ", link(view.href("/dead-letters", { queue: queue.name }), "Review and retry them")]);
  }
  return queue.messagesDeadLettered > 0 && notice("info",
    [`It has dead-lettered ${counted(queue.messagesDeadLettered, "message")} since the broker started. `, link(deskLink(view, queue), "Review and retry them")]);
}

/** @param {View} view @param {Api.Queue} queue */
function attributes(view, queue) {
  /** @param {number} n @param {(n: number) => string} format */
  const limit = (n, format) => (n < 0 ? "no limit" : format(n));
  const tools = [!queue.shadow && button("Create a shadow", () => createShadow(view, queue.address)), button("Edit", () => editQueue(view, queue))];
  return [
    card("Definition", tools, facts([
      ["Address", name(queue.address)], ["Routing", queue.routing], ["Filter", queue.filter ? h("code", queue.filter) : "none"],
      ["Durable", queue.durable ? "yes" : "no"], ["Created", queue.autoCreated ? "on first use" : "by declaration"], ["Created by", queue.user && name(queue.user)],
      ["JNDI names", nameList(queue.jndi)], ["Most messages", limit(queue.maxMessages, count)], ["Greatest size", limit(queue.maxSizeBytes, bytes)], ["When full", queue.whenFull],
      ["Dead letters go to", queue.deadLetterAddress && link(deskLink(view, queue), name(queue.deadLetterAddress))],
      ["Expired messages go to", queue.expiryAddress ? queueLink(view, queue.expiryAddress) : "nowhere"],
    ])),
    card("Since the broker started", null, facts([
      ["Added", count(queue.messagesAdded)], ["Acknowledged", count(queue.messagesAcknowledged)],
      ["Expired", count(queue.messagesExpired)], ["Dead-lettered", count(queue.messagesDeadLettered)],
    ])),
  ];
}
