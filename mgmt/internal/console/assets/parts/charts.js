// Live charts of a load, and sparklines.
import { h } from "../core/dom.js";
import { brief, clock, count, duration, rate } from "../core/format.js";
import { samplesOf } from "../core/history.js";

/** @typedef {import("../core/history.js").Sample} Sample */
/** @typedef {"depth" | "age" | "in" | "out"} Figure */

const minSpanMillis = 30_000;
/** No line is drawn across a longer time in which nobody looked. */
const maxGapMillis = 20_000;

/** How far from the left the pointer is, from 0 to 1, in whichever chart: they all show that moment. @type {number | undefined} */
let pointed;

/** @param {Sample[]} samples @param {number} minSpan */
function timesOf(samples, minSpan) {
  const end = samples.at(-1)?.time ?? 0, span = Math.max(minSpan, end - (samples[0]?.time ?? 0));
  return { start: end - span, span };
}

/** The least round number that is at least n, and whose half is round too. @param {number} n */
function ceiling(n) {
  const unit = 10 ** Math.floor(Math.log10(Math.max(n, 2)));
  return unit * ([1, 2, 4, 6, 8].find((step) => step * unit >= Math.max(n, 2)) ?? 10);
}

/** @param {number} seconds */
function timeCeiling(seconds) {
  return [10, 30, 60, 120, 240, 600, 1200, 3600, 7200, 21600, 43200, 86400].find((step) => step >= seconds) ?? 86400 * ceiling(seconds / 86400);
}

/** Draws on a square of 100. @param {Sample[]} samples @param {Figure} figure @param {number} top @param {number} minSpan */
function curve(samples, figure, top, minSpan) {
  const { start, span } = timesOf(samples, minSpan);
  /** @type {[x: string, y: string][][]} */
  const runs = [];
  samples.forEach((sample, i) => {
    if (!i || sample.time - samples[i - 1].time > maxGapMillis) runs.push([]);
    runs.at(-1)?.push([((100 * (sample.time - start)) / span).toFixed(2), (100 - (100 * sample[figure]) / top).toFixed(2)]);
  });
  return [
    h(`path.area.${figure}`, { d: runs.map((run) => `M${run[0][0]},100L${run.join("L")}V100Z`).join("") }),
    h(`path.line.${figure}`, { d: runs.map((run) => `M${run[0]}L${run.join("L")}`).join("") }),
  ];
}

/** @param {Sample[]} samples @param {Figure[]} figures */
const greatest = (samples, figures) => Math.max(0, ...figures.flatMap((figure) => samples.map((sample) => sample[figure])));

const square = { viewBox: "0 0 100 100", preserveAspectRatio: "none" };

/** @param {Sample[]} samples @param {...Figure} figures */
export function sparkline(samples, ...figures) {
  const top = greatest(samples, figures);
  return h(`svg.spark.${top ? "" : "idle"}`, square, { "aria-hidden": "true" }, figures.map((figure) => curve(samples, figure, top || 1, 1)));
}

/**
 * @param {View} view @param {Sample[]} samples @param {string} title
 * @param {[Figure, unit: string][]} lines @param {(n: number) => string} format
 */
function chart(view, samples, title, lines, format) {
  const figures = lines.map(([figure]) => figure), isTime = figures[0] === "age";
  const most = greatest(samples, figures), top = isTime ? timeCeiling(most) : ceiling(most), tick = isTime ? duration : brief;
  const { start, span } = timesOf(samples, minSpanMillis), at = start + span * (pointed ?? 1);
  const sample = samples.reduce((best, each) => (Math.abs(each.time - at) < Math.abs(best.time - at) ? each : best));
  const x = (100 * (sample.time - start)) / span;
  /** @param {PointerEvent & {currentTarget: Element}} event */
  function point(event) {
    const box = event.currentTarget.getBoundingClientRect();
    pointed = event.type === "pointerleave" ? undefined : (event.clientX - box.left) / box.width;
    view.redraw(30);
  }
  view.signal.onabort = () => (pointed = undefined);
  return h("figure.chart", { key: title },
    h("figcaption", h("span.label", title, pointed !== undefined && ` at ${clock(sample.time)}`),
      h("span.readings", lines.map(([figure, unit]) => h(`span.reading.${figure}`, h("strong", format(sample[figure])), " ", unit && h("span.unit", unit))))),
    h("div.ticks", { "aria-hidden": "true" }, [top, top / 2, 0].map((n) => h("span", tick(n)))),
    h("svg.plot", square, { role: "img", "aria-label": `${title}: at most ${format(most)} in the last ${duration(span / 1000)}`, onpointermove: point, onpointerleave: point },
      h("path.grid", { d: "M0,0H100M0,50H100M0,100H100" }),
      figures.map((figure) => curve(samples, figure, top, minSpanMillis)),
      pointed !== undefined && h("path.cursor", { d: `M${x},0V100` }),
      figures.map((figure) => h(`path.dot.${figure}`, { d: `M${x},${100 - (100 * sample[figure]) / top}h0` }))),
    h("div.times", { "aria-hidden": "true" }, h("span", clock(start)), h("span", clock(start + span))));
}

/** @param {View} view @param {string} queue empty for the total */
export function loadCharts(view, queue) {
  const samples = samplesOf(view.site, queue);
  return samples.length > 0 && h("div.charts",
    chart(view, samples, "Depth, in messages", [["depth", ""]], count),
    chart(view, samples, "Age of the oldest message", [["age", ""]], duration),
    chart(view, samples, "Messages a second", [["in", "in"], ["out", "out"]], rate));
}
