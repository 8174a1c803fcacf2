// One message of a queue.
import { h } from "../core/dom.js";
import { path } from "../core/place.js";
import { attempt } from "../parts/dialog.js";
import { button, card, heading, link, linkButton, queueLink, tabs } from "../parts/layout.js";
import { messageButtons } from "../parts/message-actions.js";
import { messageState } from "../parts/message-list.js";
import { bodyForms, bodyView, formOf, headersCard, propertiesCard } from "../parts/message-view.js";
import { empty, show } from "../parts/states.js";

const bodyLimit = 64 * 1024;

/** @type {Page} */
export function messagePage(view) {
  const [queue, id] = view.names, route = path`/queues/${queue}/messages/${id}`;
  /** @type {Resource<Api.WholeMessage>} */
  const message = view.poll(route, { bodyLimit }, Infinity);
  const trace = view.href("/trace", { id });
  const download = () => attempt(view, () => view.api.download(`${route}/body`, `message-${id}.bin`));

  /** @param {Api.WholeMessage} data */
  function whole(data) {
    const form = Object.keys(bodyForms).find((known) => known === view.query.as) ?? formOf(data);
    return [
      card("Body", [tabs(view, "as", "Forms of the body", bodyForms, form), button("Download", download)], bodyView(data, form, "Download it to have it all.")),
      h("div.halves", headersCard(view, data), propertiesCard(data)),
    ];
  }

  return () => [
    heading(`Message ${id}`, {
      above: [link(view.href("/"), "Queues"), " / ", queueLink(view, queue)],
      badges: message.data && messageState(message.data),
      buttons: message.data && [linkButton("Trace", trace), messageButtons(view, queue, { id }, Boolean(message.data.origin))],
    }),
    message.error?.status === 404
      ? empty("The message is not in this queue", "It may have been consumed, moved or deleted.", link(trace, "Trace where it went"))
      : show(message, whole),
  ];
}
