// Sends a test message.
import { h } from "../core/dom.js";
import { path } from "../core/place.js";
import { ask, attempt, mistake } from "./dialog.js";
import { checkbox, field, numberField, row, textArea } from "./fields.js";
import { link, quoted } from "./layout.js";

/** Reads lines of name=value. A number keeps all its digits. @param {string} text */
function propertiesOf(text) {
  return Object.fromEntries(text.split("\n").filter((line) => line.trim()).map((line) => {
    const [, name, value] = /^\s*([^=]+?)\s*=\s*(.*?)\s*$/s.exec(line) ?? [];
    if (!name) throw mistake(`write each property as name=value, unlike “${line}”`);
    if (/^(true|false|-?(0|[1-9]\d*)(\.\d+)?)$/.test(value)) return [name, JSON.rawJSON(value)];
    return [name, /^(['"])(.*)\1$/s.exec(value)?.[2] ?? value];
  }));
}

/** @param {View} view @param {string} destination */
export function sendMessage(view, destination) {
  ask(view, {
    title: "Send a test message", verb: "Send",
    fields: [
      field("destination", "Destination", { required: true, value: destination, hint: "A queue such as orders, or a topic such as topic://prices. Its real consumers get it." }),
      textArea("body", "Body", { rows: 5, autofocus: Boolean(destination) }),
      textArea("properties", "Properties", { rows: 2, placeholder: "region=eu\namount=100", hint: "One on each line. Put a number in quotes to send it as text." }),
      h("details", h("summary", "Headers"),
        row(field("correlationID", "Correlation id"), field("replyTo", "Reply to")),
        row(field("contentType", "Content type"), numberField("priority", "Priority", 4, { max: 9 })),
        row(field("ttl", "Expires after", { placeholder: "such as 10m" }), field("delay", "Delay", { placeholder: "such as 30s" })),
        checkbox("transient", "Transient", false, "It is not written to disk.")),
    ],
    async submit({ properties, priority, transient, ...texts }) {
      const given = Object.fromEntries(Object.entries(texts).filter(([, text]) => text));
      /** @type {Api.Sent} */
      const sent = await view.api.post("/messages", { ...given, properties: propertiesOf(properties), priority: priority ? Number(priority) : undefined, transient: Boolean(transient) });
      return ["Sent to ", quoted(texts.destination), ". ", link(view.href("/trace", { id: sent.messageID }), "Trace it")];
    },
  });
}

/** A name that is also an address's would reach its other queues too. @param {View} view @param {Api.Queue} queue */
export function sendToQueue(view, { name, address }) {
  attempt(view, async () => {
    const shared = name === address && (await view.api.get(path`/addresses/${address}`)).queues.length > 1;
    sendMessage(view, shared ? `${address}::${name}` : name);
  });
}
