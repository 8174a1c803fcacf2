// Opens the page that the URL names, once the operator is known to its broker.
import "./core/theme.js";
import { patch, visible } from "./core/dom.js";
import { logins, mustLogIn, sessions } from "./core/logins.js";
import { here } from "./core/place.js";
import { View } from "./core/view.js";
import { connectingPage, loginPage } from "./pages/login.js";
import { listenForShortcuts } from "./parts/shortcuts.js";
import { shell } from "./parts/shell.js";
import { routeOf } from "./routes.js";

/** How long a page that has only changed its parameters may show the old answer, rather than flash. */
const lingerMillis = 1000;

const app = /** @type {HTMLElement} */ (document.getElementById("app"));

/** @type {View} */
let current;
/** What is on the screen: a page, of a site, or the way into it. */
let shown = "";

/** The page that stands before those of a site, if any does. @param {string} site @returns {[string, Page] | undefined} */
function gateOf(site) {
  for (const broker of new Set(["", site])) {
    const session = sessions.get(broker);
    if (!session) return [`connect ${broker}`, connectingPage(broker, open)];
    if (mustLogIn(session)) return [`login ${broker}`, loginPage(broker, session)];
  }
}

function open() {
  current?.close();
  const place = here(), { route, names } = routeOf(place.path);
  const view = (current = new View(place, names, draw));
  const [gate, page] = gateOf(route.local ? "" : view.site) ?? ["", route.page];
  const key = JSON.stringify([gate, view.site, view.path]), lingerUntil = performance.now() + lingerMillis;
  const render = page(view);
  let drawn = false;

  function draw() {
    const arriving = key !== shown, first = !shown || shown.startsWith('["connect "');
    if (!arriving && !drawn && performance.now() < lingerUntil && !view.resources.every((resource) => resource.settled)) {
      return app.querySelector("main")?.setAttribute("aria-busy", "true");
    }
    patch(app, shell(view, route, key, render()));
    drawn = true;
    shown = key;
    document.title = visible([app.querySelector("h1")?.textContent, view.site, "Troupe"].filter(Boolean).join(" · "));
    if (!arriving) return;
    scrollTo(0, 0);
    /** @type {HTMLElement | null} */
    const start = app.querySelector("[autofocus]") ?? (first ? null : app.querySelector("main"));
    start?.focus({ preventScroll: true });
  }
  draw();
  if (!drawn) setTimeout(() => view.redraw(), lingerMillis + 10);
}

addEventListener("hashchange", open);
logins.addEventListener("change", open);
listenForShortcuts(() => current);
open();
