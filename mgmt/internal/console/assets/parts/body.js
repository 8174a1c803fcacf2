// A message's body as text, as JSON and as hex, and its properties.
import { h } from "../core/dom.js";
import { shorten } from "../core/format.js";
import { muted } from "./layout.js";

const maxDepth = 16;

/** @param {Api.WholeMessage} message */
export function bytesOf({ body, bodyEncoding }) {
  return bodyEncoding === "base64" ? Uint8Array.from(atob(body), (c) => c.charCodeAt(0)) : new TextEncoder().encode(body);
}

/** @param {Api.WholeMessage} message */
export const textOf = (message) => (message.bodyEncoding === "base64" ? new TextDecoder().decode(bytesOf(message)) : message.body);

/** @param {Uint8Array} bytes */
const hexOf = (bytes) => Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join(" ");

/** @param {Uint8Array} bytes */
export function hexDump(bytes) {
  const lines = [];
  for (let at = 0; at < bytes.length; at += 16) {
    const line = bytes.subarray(at, at + 16);
    const letters = Array.from(line, (byte) => (byte >= 0x20 && byte < 0x7f ? String.fromCharCode(byte) : ".")).join("");
    lines.push(`${at.toString(16).padStart(8, "0")}  ${hexOf(line.subarray(0, 8)).padEnd(23)}  ${hexOf(line.subarray(8)).padEnd(23)}  ${letters}`);
  }
  return lines.join("\n");
}

/** @param {string} text */
export function isJSON(text) {
  try {
    JSON.parse(text);
    return true;
  } catch {
    return false;
  }
}

/** Indents JSON token by token, so no number is rounded and no repeated key is lost. @param {string} text @returns {Child} */
export function indentedJSON(text) {
  const tokens = text.match(/"[^"\\]*(?:\\.[^"\\]*)*"|\{\s*\}|\[\s*\]|[{}[\],:]|[^\s"{}[\],:]+/gs) ?? [];
  let depth = 0;
  /** What is nested deeper stays on one line, or the indents would be many times the body. @param {number} by */
  const newLine = (by) => ((depth += by) > maxDepth ? "" : "\n" + "  ".repeat(Math.max(0, depth)));
  return tokens.map((token, i) => {
    if (token === "{" || token === "[") return token + newLine(1);
    if (token === "}" || token === "]") return newLine(-1) + token;
    if (token === ",") return token + newLine(0);
    if (token === ":") return ": ";
    return h(tokens[i + 1] === ":" ? "span.key" : token[0] === '"' ? "span.string" : "span.literal", token);
  });
}

/** The start of a body, on one line. @param {Api.WholeMessage} message */
export function excerpt(message) {
  if (!message.body) return muted("empty");
  const start = message.bodyEncoding === "base64" ? hexOf(bytesOf(message).subarray(0, 70)) : message.body;
  return h("bdi.excerpt", { dir: "ltr" }, message.bodyEncoding === "base64" && muted("binary "), shorten(start + (message.bodyTruncated ? "…" : ""), 200));
}

/** Text is quoted, since a filter tells '5' from 5. @param {unknown} value */
export function literal(value) {
  if (typeof value === "string") return `'${value}'`;
  return value && typeof value === "object" ? JSON.stringify(value, (_, part) => (typeof part === "bigint" ? String(part) : part)) : String(value);
}

/** The first few properties, on one line. @param {Api.Message} message */
export function propertyLine({ properties }) {
  const all = Object.entries(properties ?? {}), most = 6;
  return h("span.excerpt", all.slice(0, most).map(([key, value]) => [muted(h("bdi", shorten(key, 40)), "="), h("bdi", shorten(literal(value), 60)), " "]), all.length > most && "…");
}
