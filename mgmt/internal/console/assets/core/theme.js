// Light or dark: the system's choice, until the operator makes another.
import { recall, remember, watch } from "./storage.js";

const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");

function apply() {
  document.documentElement.dataset.theme = recall("theme");
}

/** A switch back to the system's theme follows the system again. */
export function toggleTheme() {
  const next = (recall("theme") || system()) === "dark" ? "light" : "dark";
  remember("theme", next === system() ? "" : next);
  apply();
}

apply();
watch("theme", apply);
