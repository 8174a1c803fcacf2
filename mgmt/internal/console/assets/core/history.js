// The figures that the charts draw. The broker keeps none, so they begin when the console first asks.
import { logins } from "./logins.js";

export const spanMillis = 5 * 60_000;
const maxSamples = 300;
const maxSeries = 256;

/** @typedef {{time: number, depth: number, age: number, in: number, out: number}} Sample */

/** The one that was added to longest ago comes first. @type {Map<string, Sample[]>} */
const series = new Map();

// The next operator may have other rights.
logins.addEventListener("change", () => series.clear());

/** @param {string} site @param {string} queue empty for the total */
const keyOf = (site, queue) => JSON.stringify([site, queue]);

/** @param {string} site @param {string} queue */
export const samplesOf = (site, queue) => series.get(keyOf(site, queue)) ?? [];

/** @param {string} site @param {string} queue @param {number} time @param {Api.Load} load */
function add(site, queue, time, load) {
  const kept = samplesOf(site, queue).filter((sample) => sample.time < time && sample.time >= time - spanMillis).slice(1 - maxSamples);
  kept.push({ time, depth: load.messageCount, age: load.oldestAgeSeconds, in: load.inPerSecond, out: load.outPerSecond });
  series.delete(keyOf(site, queue));
  series.set(keyOf(site, queue), kept);
  if (series.size > maxSeries) series.delete(series.keys().next().value ?? "");
}

/** Nameless subscriptions to one topic all go by its name. @param {Api.QueueLoad} queue */
export const idOf = ({ name, subscriber }) => (subscriber ? `${name} ${subscriber}` : name);

/** Keeps asking for an overview, and notes its figures. @param {View} view @param {Query} query */
export function pollOverview(view, query) {
  return view.keep(async (signal) => {
    /** @type {Api.Overview} */
    const overview = await view.api.get("/overview", query, signal);
    const time = Date.parse(overview.time);
    overview.queues.forEach((queue) => add(view.site, idOf(queue), time, queue));
    add(view.site, "", time, overview.total);
    return overview;
  });
}
