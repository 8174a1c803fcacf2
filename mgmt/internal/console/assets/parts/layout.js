// The small pieces that every page is made of.
import { h } from "../core/dom.js";
import { ago, moment, shorten } from "../core/format.js";
import { path } from "../core/place.js";
import { icon } from "./icons.js";

/** Text that somebody else chose. Its direction stays within it, and it is cut to fit. @param {string} text */
export const name = (text) => h("bdi.name", { title: text.length > 24 && shorten(text, 1000) }, shorten(text, 300));

/** The same in a sentence, where it is whole. @param {string} text */
export const quoted = (text) => h("bdi.quoted", shorten(text, 1000));

/** @param {string} href @param {...Child} content */
export const link = (href, ...content) => h("a", { href }, content);

/** Links to a page of another node's console. Its address is that node's word, so only a web origin will do. @param {string | undefined} api @param {Child} label @param {string} page */
export function consoleLink(api, label, page) {
  return /^https?:\/\/[^/\\?#@\s]+$/.test(api ?? "") && link(`${api}/#${page}`, label);
}

/** Links to a queue, or to the topic by which a nameless subscription goes. @param {View} view @param {string} queue */
export function queueLink(view, queue) {
  if (queue.startsWith("$sub.")) return name(queue); // The id of such a subscription, which has no page.
  const topic = /^topic:\/\/(.+)/s.exec(queue)?.[1];
  return link(view.href(topic ? path`/topics/${topic}` : path`/queues/${queue}`), name(queue));
}

/** @param {View} view @param {string} id */
export const connectionLink = (view, id) => link(view.href(path`/connections/${id}`), name(id));

/** @param {string} label @param {() => unknown} onclick @param {"" | "primary" | "danger"} [kind] @param {Props} [props] */
export const button = (label, onclick, kind = "", props = {}) => h(`button.button.${kind}`, { type: "button", key: label, onclick, ...props }, label);

/** @param {string} label @param {string} href */
export const linkButton = (label, href) => h("a.button", { href, key: label }, label);

/** @param {...Child} buttons */
export const actions = (...buttons) => h("div.actions", buttons);

/** @param {Child} text @param {Tone} [tone] */
export const badge = (text, tone = "plain") => h(`span.badge.${tone}`, text);

/** @param {...Child} text */
export const muted = (...text) => h("span.muted", text);

export const none = () => muted("–");

/** @param {string | number} when */
export const since = (when) => h("time", { title: moment(when) }, ago(when));

/** @param {string[]} names @param {(name: string) => Child} [each] */
export function nameList(names, each = name) {
  const most = 8;
  if (!names.length) return none();
  return h("span.list", names.slice(0, most).map((one) => h("span", each(one))), names.length > most && muted(`and ${names.length - most} more`));
}

/** @param {string} title @param {{above?: Child, badges?: Child, about?: Child, buttons?: Child}} [more] */
export function heading(title, { above, badges, about, buttons } = {}) {
  return h("header.heading",
    h("div.titles", above && h("p.crumbs", above), h("div.title", h("h1", h("bdi", shorten(title, 300))), badges), about && h("p.about", about)),
    buttons && actions(buttons));
}

/** @param {string} title @param {Child} tools @param {...Child} content */
export function card(title, tools, ...content) {
  return h("section.card", { key: title, "aria-label": title }, h("header", h("h2", title), tools && h("div.tools", tools)), content);
}

/** @param {Tone} tone @param {Child} title @param {...Child} content */
export function notice(tone, title, ...content) {
  return h(`div.notice.${tone}`, icon(tone), h("div", h("p.lead", title), content));
}

/** A list of labelled values, less those that are empty. @param {[string, Child][]} pairs */
export function facts(pairs) {
  return h("dl.facts", pairs.map(([label, value]) => (value || value === 0) && h("div", { key: label }, h("dt", label), h("dd", value))));
}

/** Links that set one parameter. The first is the default. @param {View} view @param {string} parameter @param {string} label @param {Record<string, string>} choices @param {string} [chosen] */
export function tabs(view, parameter, label, choices, chosen = view.query[parameter] ?? Object.keys(choices)[0]) {
  return h("nav.tabs", { "aria-label": label }, Object.entries(choices).map(([value, title]) =>
    h("a", { key: value, href: view.varied({ [parameter]: value }), "aria-current": value === chosen && "true" }, title)));
}

/** @param {number} part from 0 to 1 @param {string} label @param {Tone} [tone] */
export function meter(part, label, tone = "info") {
  const percent = Math.max(0, Math.min(100, part * 100 || 0));
  return h(`svg.meter.${tone}`, { role: "img", "aria-label": `${label}: ${Math.round(percent)}%` }, h("rect", { width: `${percent}%`, height: "100%" }));
}
