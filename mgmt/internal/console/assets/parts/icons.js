// Line drawings on a square of 20. Those of the menu go by their page's path.
import { h } from "../core/dom.js";

/** @param {number} x @param {number} y @param {number} r */
const ring = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;

/** @type {Record<string, string>} */
const drawings = {
  "/": "M3 4h14v3.5H3zM3 11.5h14M3 15.5h9",
  "/topics": `${ring(10, 10, 1.5)}M6.5 6.5a5 5 0 0 0 0 7M13.5 6.5a5 5 0 0 1 0 7M4 4a8.5 8.5 0 0 0 0 12M16 4a8.5 8.5 0 0 1 0 12`,
  "/addresses": "M10 2.5v2M10 10.5v7M4 4.5h10l3 3-3 3H4z",
  "/bridges": "M2 8h16M2 15.5h2.5a5.5 5 0 0 1 11 0H18M4.5 8V5M10 8V5M15.5 8V5",
  "/dead-letters": "M3 11l2-7h10l2 7v5H3zM3 11h4l1 2h4l1-2h4",
  "/trace": `${ring(5, 5, 2)}${ring(15, 15, 2)}M7 5h6a2.5 2.5 0 0 1 0 5H7a2.5 2.5 0 0 0 0 5h6`,
  "/tap": "M2 10h3.5L8 4l4 12 2.5-6H18",
  "/usage": `${ring(10, 10, 7)}M10 3v7l5 5`,
  "/events": "M4 14l1-2V8a5 5 0 0 1 10 0v4l1 2zM8.5 17h3",
  "/connections": "M7 2.5V6M13 2.5V6M5 6h10v3a5 5 0 0 1-10 0zM10 14v4",
  "/transactions": "M3 6.5h13M13 3.5l3 3-3 3M17 13.5H4M7 10.5l-3 3 3 3",
  "/actors": `${ring(10, 4.5, 2)}${ring(4.5, 15.5, 2)}${ring(15.5, 15.5, 2)}M10 6.5V10M4.5 13.5V10h11v3.5`,
  "/replicas": "M3 8h9v9H3zM5.5 8V5.5h9v9H12M8 5.5V3h9v9h-2.5",
  "/cluster": `${ring(10, 4.5, 2)}${ring(4.5, 15, 2)}${ring(15.5, 15, 2)}M9 6.3l-3.5 6.9M11 6.3l3.5 6.9M6.5 15h7`,
  "/sites": `${ring(10, 10, 7)}M3 10h14M10 3c-4 4-4 10 0 14 4-4 4-10 0-14`,
  "/users": `${ring(10, 6.5, 3)}M4 17a6 5 0 0 1 12 0`,
  "/roles": "M10 2.5l6 2.5v5c0 3.5-2.5 6-6 7.5C6.5 16 4 13.5 4 10V5zM7.5 10l2 2 3-4",
  "/profiles": `M3 6h2M9 6h8M3 14h8M15 14h2${ring(7, 6, 2)}${ring(13, 14, 2)}`,
  theme: "M16.5 11.5a7 7 0 1 1-8-8 5.5 5.5 0 0 0 8 8z",
  keys: "M2 5h16v10H2zM5 8h.1M8.3 8h.1M11.7 8h.1M15 8h.1M6.5 12h7",
  menu: "M3 5h14M3 10h14M3 15h14",
  chevron: "M8 5l5 5-5 5",
  good: `${ring(10, 10, 7.5)}M6.8 10.2l2.2 2.2 4.2-4.6`,
  warn: "M10 3l8 14H2zM10 8.5v3.5M10 14.5v.1",
  bad: `${ring(10, 10, 7.5)}M10 6v4.5M10 13.5v.1`,
  info: `${ring(10, 10, 7.5)}M10 9.5V14M10 6.5v.1`,
};

/** @param {string} name */
export const icon = (name) => h("svg.icon", { viewBox: "0 0 20 20", "aria-hidden": "true" }, h("path", { d: drawings[name] ?? drawings.info }));
