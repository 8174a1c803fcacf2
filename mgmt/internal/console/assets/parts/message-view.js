// One message in full: its body, its headers and its properties.
import { h } from "../core/dom.js";
import { bytes, count, moment, shorten } from "../core/format.js";
import { bytesOf, hexDump, indentedJSON, isJSON, literal, textOf } from "./body.js";
import { card, facts, link, name, queueLink, quoted } from "./layout.js";
import { empty } from "./states.js";
import { table } from "./table.js";

const maxProperties = 500;
const maxValueLength = 4096;

export const bodyForms = { text: "Text", json: "JSON", hex: "Hex" };

/** @param {Api.WholeMessage} message */
const looksLikeJSON = (message) => /^\s*[{[]/.test(message.body) && (message.bodyTruncated || isJSON(message.body));

/** The form that suits a body. @param {Api.WholeMessage} message */
export const formOf = (message) => (message.bodyEncoding === "base64" ? "hex" : looksLikeJSON(message) ? "json" : "text");

/** @param {Api.WholeMessage} message @param {string} form @param {string} rest says where the rest of a cut body is */
export function bodyView(message, form, rest) {
  if (!message.body) return empty("The body is empty");
  const json = form === "json" && (looksLikeJSON(message) || isJSON(textOf(message)));
  const notes = [
    message.bodyEncoding === "base64" && (form === "hex" ? "The body is binary." : "The body is binary. What is not UTF-8 shows as \ufffd."),
    form === "json" && !json && "The body is not JSON, so it is shown as text.",
    message.bodyTruncated && `This is only the first ${bytes(bytesOf(message).length)} of ${bytes(message.bodySize)}. ${rest}`,
  ].filter(Boolean);
  return [
    notes.length > 0 && h("p.note", notes.join(" ")),
    h(`pre.body.${form}`, { tabindex: 0, dir: "ltr", role: "region", "aria-label": "The body" },
      form === "hex" ? hexDump(bytesOf(message)) : json ? indentedJSON(textOf(message)) : textOf(message)),
  ];
}

/** @param {View} view @param {Api.Message} message */
export function headersCard(view, message) {
  /** @param {string} [text] */
  const given = (text) => text && quoted(text);
  /** @param {number} [millis] */
  const time = (millis) => (millis ? moment(millis) : "");
  const { correlationID, origin } = message;
  return card("Headers", null, facts([
    ["Sent to", given(message.destination)], ["Arrived", time(message.timestamp)], ["Size", bytes(message.size)], ["Protocol", message.protocol],
    ["Durable", message.durable ? "yes" : "no"], ["Priority", message.priority], ["Failed deliveries", count(message.deliveryCount)],
    ["Due", time(message.scheduled)], ["Expires", time(message.expiration)], ["Sender's id", given(message.messageID)],
    ["Correlation id", correlationID && link(view.href("/trace", { correlationID }), quoted(correlationID))],
    ["Reply to", given(message.replyTo)], ["JMS type", given(message.jmsType)], ["Content type", given(message.contentType)],
    ["Came from", origin && queueLink(view, origin)], ["Reason", message.reason], ["Dead-lettered", time(message.deadLettered)],
  ]));
}

/** @param {Api.Message} message */
export function propertiesCard(message) {
  const all = Object.entries(message.properties ?? {});
  return card("Properties", null,
    all.length > maxProperties && h("p.note", `These are the first ${maxProperties} of ${count(all.length)}.`),
    all.length ? table(all.slice(0, maxProperties), ([key]) => key, [
      { title: "Name", cell: ([key]) => name(key) },
      { title: "Value", kind: "wide.prose", cell: ([, value]) => h("code.value", h("bdi", shorten(literal(value), maxValueLength))) },
    ]) : empty("It has no properties"));
}
