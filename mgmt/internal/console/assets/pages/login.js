// The way in, to this broker or to a site. It stands at the URL that was asked for, which opens after it.
import { Client, asApiError } from "../core/api.js";
import { h } from "../core/dom.js";
import { sentence } from "../core/format.js";
import { sessions, setToken } from "../core/logins.js";
import { field, valuesOf } from "../parts/fields.js";
import { heading, quoted } from "../parts/layout.js";
import { show } from "../parts/states.js";
import { describeNode, isPassive } from "./replicas.js";

/** Asks a broker who the operator is, until it answers. A passive node does not, but tells of itself. @param {string} site @param {() => void} known @returns {Page} */
export const connectingPage = (site, known) => (view) => {
  const broker = new Client(site);
  const asking = view.keep(async (signal) => {
    try {
      sessions.set(site, await broker.get("/session", {}, signal));
    } catch (error) {
      /** @type {Api.Replicas | undefined} */
      const status = asApiError(error).status === 503 ? await broker.call("GET", "/replicas", { signal, quiet: true }).catch(() => undefined) : undefined;
      if (status && isPassive(status)) return status;
      throw error;
    }
    known();
  });
  return () => show(asking, (status) => status && [heading("This node is not active", { about: "The console opens here by itself if it takes over." }), describeNode(view, status)]);
};

/** @param {string} site @param {import("../core/logins.js").Session} session @returns {Page} */
export const loginPage = (site, session) => (view) => {
  let problem = session.expired ? "Your login has ended. Log in again to go on from where you were." : "";
  let busy = false;

  /** @param {SubmitEvent & {currentTarget: HTMLFormElement}} event */
  async function onsubmit(event) {
    event.preventDefault();
    if (busy) return;
    busy = true;
    view.redraw();
    try {
      const { token } = await new Client(site).call("POST", "/session", { body: valuesOf(event.currentTarget), quiet: true });
      setToken(site, token);
    } catch (error) {
      problem = sentence(asApiError(error).message);
    }
    busy = false;
    view.redraw();
  }

  // Every site shares this origin. "new-password" keeps the browser from filling in this broker's password for one.
  return () => h("form.login.card", { onsubmit },
    h("h1", site ? ["Log in to ", quoted(site)] : "Log in"),
    h("p.about", site ? "This site has its own users. Your password passes through this broker to it." : `As a user of the broker at ${location.host}.`),
    field("user", "User", { required: true, autofocus: true, autocomplete: site ? "off" : "username", autocapitalize: "none" }),
    field("password", "Password", { required: true, type: "password", autocomplete: site ? "new-password" : "current-password" }),
    h("p.problem", { role: "alert" }, problem),
    h("button.button.primary", { type: "submit", "aria-disabled": busy && "true" }, "Log in"));
};
