// Starts retries of dead letters, and shows how far they are.
import { h } from "../core/dom.js";
import { count, counted, sentence } from "../core/format.js";
import { path } from "../core/place.js";
import { ask, attempt } from "./dialog.js";
import { numberField } from "./fields.js";
import { badge, button, card, meter, muted, name, none, queueLink, quoted, since } from "./layout.js";
import { buttonsColumn, table } from "./table.js";

/** @type {Record<string, Tone>} */
const tones = { running: "info", done: "good", failed: "bad" };

/** @param {View} view @param {string} queue @param {Query} selection @param {number} found */
export function startRetry(view, queue, selection, found) {
  ask(view, {
    title: `Retry ${counted(found, "message")}?`, verb: "Retry",
    text: ["Each leaves ", quoted(queue), " for the queue that it failed in, whose consumers get it again. You can cancel the retry while it runs."],
    fields: numberField("rate", "Messages a second", 100, { min: 0.001, step: "any", hint: "Leave it empty for no limit." }),
    async submit(values) {
      /** @type {Api.Retry} */
      const retry = await view.api.post(path`/queues/${queue}/dead-letters/retry`, { ...selection, rate: Number(values.rate) || undefined });
      view.go(view.href(view.path, { queue }));
      return `Retrying ${counted(retry.total, "message")}.`;
    },
  });
}

/** @param {View} view @param {Api.Retry} retry */
function cancel(view, { id }) {
  attempt(view, async () => {
    await view.api.delete(path`/retries/${id}`);
    return "Canceled. The rest stay dead letters.";
  });
}

/** @param {View} view */
export function retryList(view) {
  let running = "";
  const retries = view.keep(async (signal) => {
    /** @type {Api.Retries} */
    const answer = await view.api.get("/retries", {}, signal);
    const before = running;
    running = answer.retries.filter((retry) => retry.state === "running").map((retry) => retry.id).join();
    if (before && before !== running) view.refresh(); // The groups have changed.
    return answer.retries.toSorted((a, b) => Date.parse(b.started) - Date.parse(a.started));
  }, 1000);

  return () => Boolean(retries.data?.length) && card("Retries", null, table(retries.data ?? [], (retry) => retry.id, [
    { title: "From", kind: "minor", cell: (retry) => queueLink(view, retry.queue) },
    { title: "To", cell: (retry) => (retry.origin ? queueLink(view, retry.origin) : muted("each one's origin")) },
    { title: "State", cell: (retry) => badge(retry.state, tones[retry.state]) },
    { title: "Progress", kind: "wide.prose", cell: ({ retried, total, skipped, state, waiting, error }) => [
      h("div.gauge", meter(total ? (retried + skipped) / total : 1, "Retried", tones[state] ?? "plain"), h("span", `${count(retried)} of ${count(total)}`)),
      skipped > 0 && h("p.muted", `${count(skipped)} stay: their origins have gone, or are not yours to manage.`), waiting && h("p.muted", sentence(waiting)), error && h("p.problem", sentence(error))] },
    { title: "Rate", kind: "number.minor", cell: (retry) => (retry.rate ? `${count(retry.rate)}/s` : muted("no limit")) },
    { title: "By", kind: "minor", cell: (retry) => (retry.user ? name(retry.user) : none()) },
    { title: "Started", kind: "minor", cell: (retry) => since(retry.started) },
    buttonsColumn((retry) => retry.state === "running" && button("Cancel retry", () => cancel(view, retry))),
  ]));
}
