// Who the operator is, on this broker and on each site. The empty name is this broker.
import { recall, remember, watch } from "./storage.js";

/** @typedef {Api.Identity & {expired?: boolean}} Session */

/** What each broker last said of the operator. @type {Map<string, Session>} */
export const sessions = new Map();

/** Has the event "change", after which the page must be opened anew. */
export const logins = new EventTarget();

/** @param {Session} session */
export const mustLogIn = (session) => session.needsLogin && !session.user;

/** @returns {Map<string, string>} */
export function tokens() {
  try {
    return new Map(JSON.parse(recall("tokens") || "[]"));
  } catch {
    return new Map();
  }
}

/**
 * A change on this broker drops the sites' tokens too: the next at this browser may be somebody else.
 * @param {string} site @param {string} token empty to log out @param {Session} [session] if it need not be asked for
 */
export function setToken(site, token, session) {
  const kept = site ? tokens() : new Map();
  if (token) kept.set(site, token);
  else kept.delete(site);
  remember("tokens", kept.size ? JSON.stringify([...kept]) : "");
  if (site) sessions.delete(site);
  else sessions.clear();
  if (session) sessions.set(site, session);
  logins.dispatchEvent(new Event("change"));
}

/** Notes that a broker has asked for a login. @param {string} site */
export function refused(site) {
  setToken(site, "", { user: "", needsLogin: true, managesAll: false, readOnly: false, version: "", expired: tokens().has(site) });
}

watch("tokens", () => {
  sessions.clear();
  logins.dispatchEvent(new Event("change"));
});
