// Why a queue's messages do not move.
import { h } from "../core/dom.js";
import { moment } from "../core/format.js";
import { path } from "../core/place.js";
import { link, muted, notice } from "./layout.js";

/** The broker puts commands and settings in backticks. @param {string} text */
const withCode = (text) => text.split(/(?<=^| )`([^`]+)`(?=[ .,;:]|$)/).map((part, i) => (i % 2 ? h("code", part) : part));

/** @param {View} view @param {Api.Diagnosis} diagnosis */
export function diagnosisNotice(view, { summary, reasons }) {
  if (!reasons?.length) return notice("good", summary);
  return notice("warn", summary, h("ol.reasons", { "aria-label": "Why it is stuck" }, reasons.map(({ cause, text, advice, connection, xid, bridge, member, since }) =>
    h("li", { key: cause },
      h("p", withCode(text)), h("p.advice", withCode(advice)),
      (connection || xid || bridge || member || since) && h("p.list",
        connection && link(view.href(path`/connections/${connection}`), "Show the connection"),
        xid && link(view.href("/transactions"), "Show the transactions"),
        bridge && link(view.href("/bridges"), "Show the bridges"),
        member && link(view.href("/cluster"), "Show the cluster"),
        since && muted(`since ${moment(since)}`))))));
}
