// What surrounds every page: the menu, the site, the operator, and word of a broker that is away.
import { Client } from "../core/api.js";
import { h } from "../core/dom.js";
import { clock, sentence } from "../core/format.js";
import { mustLogIn, sessions, setToken, tokens } from "../core/logins.js";
import { toggleTheme } from "../core/theme.js";
import { menu } from "../routes.js";
import { toast } from "./dialog.js";
import { icon } from "./icons.js";
import { badge, button, link, name, notice } from "./layout.js";
import { showShortcuts } from "./shortcuts.js";
import { wayToActive } from "./states.js";

/** The page over which a narrow window's menu is open. @type {View | undefined} */
let menuOpenOn;

/** @param {View} view @param {import("../routes.js").Route} route @param {string} key differs from page to page @param {Child} content */
export function shell(view, route, key, content) {
  const session = sessions.get("");
  const stale = view.resources.filter((resource) => resource.error && resource.data !== undefined);
  const main = h(`main.page.${stale.length ? "stale" : ""}`, { key, tabindex: -1 }, stale.length > 0 && staleNotice(stale), content);
  if (!session || mustLogIn(session)) return h("div.door", brand(view), main);
  return h(`div.shell.${menuOpenOn === view ? "open" : ""}`,
    button("Skip to the content", () => document.querySelector("main")?.focus(), "", { class: "skip button" }),
    h("aside", { id: "menu" }, brand(view), navigation(view, route.under ?? route.path), h("p.version", name(sessions.get(view.site)?.version ?? ""))),
    h("div.column", topBar(view), main));
}

/** @param {View} view */
const brand = (view) => h("a.brand", { href: view.href("/") }, h("img", { src: "console/icon.svg", alt: "", width: 24, height: 24 }), "Troupe");

/** @param {Resource<unknown>[]} stale */
function staleNotice(stale) {
  const time = Math.min(...stale.map((resource) => resource.time));
  const { error } = stale[0];
  return h("div.away", { role: "alert" }, notice("warn", error?.activeAPI ? "This node is no longer active" : "The broker cannot be reached",
    h("p", `${sentence(error?.message ?? "")} These figures are from ${clock(time)}. This page keeps trying.`), wayToActive(error)));
}

/** @param {View} view @param {string} chosen */
function navigation(view, chosen) {
  return h("nav", { "aria-label": "Main" }, menu.map(({ title, entries }) => {
    const offered = entries.filter((entry) => !entry.broad || sessions.get(entry.local ? "" : view.site)?.managesAll);
    return offered.length > 0 && h("div.group", { key: title }, h("p", title), offered.map((entry) =>
      h("a", { key: entry.path, href: view.href(entry.path), "aria-current": entry.path === chosen && "page" }, icon(entry.path), entry.title)));
  }));
}

/** @param {string} drawing @param {string} label @param {() => void} onclick @param {Props} [props] */
const iconButton = (drawing, label, onclick, props) => h(`button.tool.for-${drawing}`, { type: "button", key: label, title: label, "aria-label": label, onclick, ...props }, icon(drawing));

/** @param {View} view */
function topBar(view) {
  const { site } = view, session = sessions.get(site);
  function toggleMenu() {
    menuOpenOn = menuOpenOn === view ? undefined : view;
    view.redraw();
  }
  return h(`header.top.${site && "remote"}`,
    iconButton("menu", "Menu", toggleMenu, { "aria-expanded": String(menuOpenOn === view), "aria-controls": "menu" }),
    h("a.site", { href: view.href("/sites"), title: "Choose a site" }, icon("/sites"), h("span.muted", site ? "Site" : "This broker"), name(site || location.host)),
    site && h("span.leave", link("#/", "Back to this broker")),
    h("span.gap"),
    session?.readOnly && h("span", { title: "This broker has no users, so it takes changes only from its own machine." }, badge("read-only", "warn")),
    iconButton("keys", "Keyboard shortcuts", () => showShortcuts(view)),
    iconButton("theme", "Switch between light and dark", toggleTheme),
    session?.user && h("span.user", icon("/users"), name(session.user)),
    tokens().has(site) && button(site ? "Log out of site" : "Log out", () => logOut(site)));
}

/** Logging out of this broker logs out of its sites first, while there is still a way to them. @param {string} site */
async function logOut(site) {
  /** @param {string} broker */
  const end = (broker) => new Client(broker).call("DELETE", "/session", { quiet: true, signal: AbortSignal.timeout(3000) })
    .catch((error) => error.status === 401 || toast(`${broker || "The broker"} was not told of the logout. This browser has forgotten the login all the same.`, "warn"));
  if (!site) await Promise.all([...tokens().keys()].filter(Boolean).map(end));
  await end(site);
  setToken(site, "");
}
