// Draws the ways that rules and bridges give to messages, from left to right.
import { h } from "../core/dom.js";
import { count, shorten } from "../core/format.js";

/** @type {Record<string, Tone>} */
export const bridgeTones = { running: "good", connecting: "info", blocked: "warn", retrying: "bad", paused: "plain" };

const boxWidth = 156, boxHeight = 46, gap = 124, pitch = 76, margin = 20;

/**
 * A place is an address, here or on a far broker. One with no title is a bend in a way that passes its column.
 * @typedef {{key: string, title: string, where: string, far: boolean, column: number, row: number, before: Place[]}} Place
 * @typedef {{key: string, from: Place, to: Place, title: string, note: string, tone: Tone, about: string, bends: Place[]}} Way
 */

/** The hosts of its URL. @param {Api.Bridge} bridge */
export const farBroker = ({ url }) => url.slice(Math.max(url.lastIndexOf("@") + 1, url.indexOf("://") + 3));

/** @param {string} key @param {string} [title] @param {string} [broker] @returns {Place} */
const newPlace = (key, title = "", broker = "") => ({ key, title, where: broker || "this broker", far: Boolean(broker), column: 0, row: 0, before: [] });

/** @param {Api.Rule[]} rules @param {Api.Bridge[]} bridges */
function graphOf(rules, bridges) {
  /** @type {Map<string, Place>} */
  const places = new Map();
  /** A subscription is drawn as its topic, which is what feeds it. @param {string} end @param {string} [broker] */
  function placeOf(end, broker = "") {
    const title = end.replace(/^(queue|topic):\/\//, "").split("::")[0], key = `${broker} ${title}`;
    const place = places.get(key) ?? newPlace(key, title, broker);
    places.set(key, place);
    return place;
  }
  /** @param {string | undefined} filter */
  const only = (filter) => (filter ? `, if ${filter}` : "");
  /** @type {Way[]} */
  const ways = [];
  for (const rule of rules) {
    const note = rule.move ? "moves" : "copies";
    ways.push({
      key: `rule ${rule.name}`, from: placeOf(rule.from), to: placeOf(rule.to), title: rule.name, note, tone: "info", bends: [],
      about: `The rule ${rule.name} ${note} from ${rule.from} to ${rule.to}${only(rule.filter)}`,
    });
  }
  for (const bridge of bridges) {
    const far = farBroker(bridge), from = placeOf(bridge.queue, bridge.pull ? far : ""), to = placeOf(bridge.to, bridge.pull ? "" : far);
    if (bridge.messageCount) from.where = `${count(bridge.messageCount)} waiting`;
    ways.push({
      key: `bridge ${bridge.name}`, from, to, title: bridge.name, note: bridge.state, tone: bridgeTones[bridge.state] ?? "plain", bends: [],
      about: `The bridge ${bridge.name} is ${bridge.state}. It moves from ${bridge.queue} to ${bridge.to}${only(bridge.filter)}`,
    });
  }
  return { places: [...places.values()], ways };
}

/** Puts each place to the right of all that feed it, but for the way that closes a cycle. @param {Place[]} places @param {Way[]} ways */
function assignColumns(places, ways) {
  const seen = new Set(), done = new Set();
  /** @param {Place} place */
  function visit(place) {
    if (seen.has(place)) return;
    seen.add(place);
    for (const { from } of ways.filter((way) => way.to === place)) {
      visit(from);
      if (done.has(from)) place.column = Math.max(place.column, from.column + 1);
    }
    done.add(place);
  }
  places.forEach(visit);
}

/** Returns the places with the bends. Each goes as near as it can to the rows that feed it. @param {Place[]} places @param {Way[]} ways */
function assignRows(places, ways) {
  const all = [...places];
  for (const way of ways) {
    let last = way.from;
    for (let column = way.from.column + 1; column < way.to.column; column++) {
      last = { ...newPlace(""), column, before: [last] };
      way.bends.push(last);
    }
    if (way.from.column < way.to.column) way.to.before.push(last);
    all.push(...way.bends);
  }
  /** @param {Place} place */
  const wanted = ({ before }) => before.reduce((sum, one) => sum + one.row, 0) / (before.length || 1);
  for (let column = 0; all.some((place) => place.column === column); column++) {
    let free = 0;
    for (const place of all.filter((one) => one.column === column).sort((a, b) => wanted(a) - wanted(b))) {
      place.row = Math.max(free, Math.floor(wanted(place)));
      free = place.row + (column ? 1 : Math.max(1, ways.filter((way) => way.from === place).length));
    }
  }
  return all;
}

/** @param {Place} place */
const left = (place) => margin + place.column * (boxWidth + gap);
/** @param {Place} place */
const middle = (place) => margin + place.row * pitch + boxHeight / 2;

/** @param {Place} place */
function drawPlace(place) {
  const x = left(place), y = middle(place);
  return h(`g.place.${place.far ? "far" : ""}`, { key: place.key }, h("title", `${place.title}: ${place.where}`),
    h("rect", { x, y: y - boxHeight / 2, width: boxWidth, height: boxHeight, rx: 8 }),
    h("text.lead", { x: x + boxWidth / 2, y: y - 3 }, shorten(place.title, 17)), h("text.at", { x: x + boxWidth / 2, y: y + 14 }, shorten(place.where, 21)));
}

/** @param {Way} way @param {Way[]} ways @param {number} floor where a way that leads back runs */
function drawWay(way, ways, floor) {
  const endX = left(way.to), endY = middle(way.to);
  let x = left(way.from) + boxWidth, y = middle(way.from), line = `M${x} ${y}`, labelX = endX - gap / 2, labelY = endY;
  if (way.from.column >= way.to.column) {
    line += `h10V${floor}H${endX - 14}V${endY}H${endX}`;
    [labelX, labelY] = [(x + endX) / 2, floor];
  } else {
    for (const stop of [...way.bends, way.to]) {
      line += `C${x + gap / 2} ${y} ${left(stop) - gap / 2} ${middle(stop)} ${left(stop)} ${middle(stop)}${stop === way.to ? "" : `h${boxWidth}`}`;
      [labelY, x, y] = [(y + middle(stop)) / 2, left(stop) + boxWidth, middle(stop)];
    }
    const twins = ways.filter((other) => other.from === way.from && other.to === way.to && !other.bends.length);
    labelY += 32 * Math.max(0, twins.indexOf(way));
  }
  return h(`g.way.${way.tone}.${way.key.split(" ")[0]}`, { key: way.key }, h("title", way.about),
    h("path.line", { d: line }), h("path.arrow", { d: `M${endX} ${endY}l-8 -4.5v9z` }),
    h("text.lead", { x: labelX, y: labelY - 5 }, shorten(way.title, 14)), h("text", { x: labelX, y: labelY + 14 }, way.note));
}

/** @param {Api.Rule[]} rules @param {Api.Bridge[]} bridges */
export function map(rules, bridges) {
  const { places, ways } = graphOf(rules, bridges);
  assignColumns(places, ways);
  const all = assignRows(places, ways), back = ways.filter((way) => way.from.column >= way.to.column);
  const bottom = Math.max(...all.map(middle)) + boxHeight / 2 + margin, lane = 36;
  const size = { width: Math.max(...all.map(left)) + boxWidth + margin, height: bottom + back.length * lane };
  return h("div.scroll", { tabindex: 0 }, h("svg.map", { ...size, role: "img", "aria-label": "A map of the rules and bridges that are listed below" },
    ways.map((way) => drawWay(way, ways, bottom + back.indexOf(way) * lane + 8)), places.map(drawPlace)));
}
