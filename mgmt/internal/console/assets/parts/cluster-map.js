// Draws a cluster as this member sees it: the others, and its links to them.
import { h } from "../core/dom.js";
import { count, shorten } from "../core/format.js";

/** @type {Record<string, Tone>} */
export const memberTones = { joining: "info", active: "good", draining: "warn", drained: "plain", unreachable: "bad", left: "plain" };

/** The worst is last. @type {Record<string, Tone>} */
export const linkTones = { running: "good", connecting: "info", waiting: "info", blocked: "warn", retrying: "bad" };

const boxWidth = 156, boxHeight = 46, gap = 220, pitch = 62, margin = 20;

/** @param {Api.ClusterMember} member @param {number} x of its left side @param {number} y of its middle */
function drawMember(member, x, y) {
  return h(`g.place.member.${memberTones[member.state] ?? "plain"}.${member.self ? "" : "far"}`, { key: member.id }, h("title", `${member.name} is ${member.state}`),
    h("rect", { x, y: y - boxHeight / 2, width: boxWidth, height: boxHeight, rx: 8 }),
    h("text.lead", { x: x + boxWidth / 2, y: y - 3 }, shorten(member.name, 19)),
    h("text.at", { x: x + boxWidth / 2, y: y + 14 }, member.self ? `this one, ${member.state}` : member.state));
}

/** All the links to one member are one arrow, in the state of the worst. @param {Api.ClusterMember} member @param {Api.ClusterLink[]} links @param {number} fromY @param {number} toY */
function drawLinks(member, links, fromY, toY) {
  const x = margin + boxWidth, endX = x + gap, bend = x + gap / 2;
  const line = h("path.line", { d: `M${x} ${fromY}C${x + gap / 4} ${fromY} ${x + gap / 4} ${toY} ${bend} ${toY}H${endX}` });
  if (!links.length) return h("g.way.idle.plain", { key: `to ${member.id}` }, h("title", `Nothing is moving to ${member.name}`), line);
  const state = Object.keys(linkTones).findLast((one) => links.some((link) => link.state === one)) ?? links[0].state;
  const title = links.length === 1 ? shorten(links[0].queue, 14) : `${count(links.length)} queues`, labelX = (bend + endX) / 2 - 6;
  return h(`g.way.bridge.${linkTones[state] ?? "plain"}`, { key: `to ${member.id}` }, h("title", `To ${member.name}: ${shorten(links.map((link) => link.queue).join(", "), 200)}`),
    line, h("path.arrow", { d: `M${endX} ${toY}l-8 -4.5v9z` }),
    h("text.lead", { x: labelX, y: toY - 5 }, title), h("text", { x: labelX, y: toY + 14 }, state));
}

/** @param {Api.ClusterMember[]} members @param {Api.ClusterLink[]} links */
export function clusterMap(members, links) {
  const others = members.filter((member) => !member.self);
  /** @param {number} row */
  const middle = (row) => margin + row * pitch + boxHeight / 2;
  const last = Math.max(others.length - 1, 0), here = middle(last / 2);
  const size = { width: 2 * margin + boxWidth + (others.length ? gap + boxWidth : 0), height: middle(last) + boxHeight / 2 + margin };
  return h("div.scroll", { tabindex: 0 }, h("svg.map", { ...size, role: "img", "aria-label": "A map of the cluster's members and of this one's links" },
    others.map((member, row) => drawLinks(member, links.filter((link) => link.memberID === member.id), here, middle(row))),
    members.map((member) => (member.self ? drawMember(member, margin, here) : drawMember(member, margin + boxWidth + gap, middle(others.indexOf(member)))))));
}
