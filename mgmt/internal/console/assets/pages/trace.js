// Where a message went, as a timeline.
import { h } from "../core/dom.js";
import { count, counted, duration, moment, preciseClock } from "../core/format.js";
import { path } from "../core/place.js";
import { card, heading, link, muted, name, notice, queueLink, quoted } from "../parts/layout.js";
import { searchForm } from "../parts/search.js";
import { empty, show } from "../parts/states.js";

/** @type {[RegExp, Tone][]} */
const tones = [[/acknowledged/, "good"], [/dead-lettered|dropped|refused|removed|purged/, "bad"], [/returned|expired|rolled-back|withheld|replaced/, "warn"], [/delivered|retried|moved/, "info"]];

/** @param {string} type */
const toneOf = (type) => tones.find(([pattern]) => pattern.test(type))?.[1] ?? "plain";

/** @type {Page} */
export function tracePage(view) {
  const { id, correlationID } = view.query;
  // It searches the whole history, so it runs only when the operator asks.
  /** @type {Resource<Api.Trace> | undefined} */
  const trace = id || correlationID ? view.poll("/trace", id ? { id } : { correlationID }, Infinity) : undefined;
  const field = { parameter: "id", label: "Message id or correlation id", props: { required: true, value: id || correlationID || "" } };
  return () => [
    heading("Trace", { about: "Where did a message go? Ask after the fact, by the broker's id, the sender's, or a correlation id." }),
    searchForm(view, "Trace", [field], { correlationID: "" }),
    trace ? show(trace, (data) => timelines(view, data)) : empty("Give an id", "Each message's page also links here."),
  ];
}

/** @param {View} view @param {Api.Trace} trace */
function timelines(view, { messages, truncated, since }) {
  const reach = `The history is whole since ${moment(since)}.`;
  if (!messages?.length) return empty("The history has no such message", `${reach} The message may be older, or its address may not be traced.`);
  return [
    truncated && notice("info", "There is more than one answer holds. Ask for a single message by its id."),
    messages.map(({ id, steps }) => card(id ? `Message ${id}` : "A message that no queue took", muted(counted(steps.length, "step")),
      h("ol.timeline", steps.map((step, i) => entry(view, step, steps[i - 1]))))),
    h("p.about", reach),
  ];
}

/** @param {number} millis */
const lapse = (millis) => (millis < 10_000 ? `${count(millis)} ms` : duration(millis / 1000));

/** @param {View} view @param {Api.TraceStep} step @param {Api.TraceStep} [before] */
function entry(view, { time, type, address, queue, connection, user, remoteAddress, detail }, before) {
  return h(`li.step.${toneOf(type)}`,
    h("div.when", h("time", { title: moment(time) }, preciseClock(time)), muted(before ? `+${lapse(Date.parse(time) - Date.parse(before.time))}` : moment(time).split(" ")[0])),
    h("div.what",
      h("p.list", h("strong", type), queue ? queueLink(view, queue) : name(address)),
      detail && h("p", h("bdi", detail)),
      (connection || user || remoteAddress) && h("p.list.muted",
        connection && link(view.href(path`/connections/${connection}`), `connection ${connection}`), user && h("span", "user ", quoted(user)), remoteAddress && h("span", remoteAddress))));
}
