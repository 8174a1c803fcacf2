// @ts-check
/** @typedef {[at: string, kind: string, who: string, what: string, messages: number[]]} Note */
/** @typedef {{title: string, command: string, focus: {message: number, actor: string}, dropped: number, notes: Note[]}} Data */

const pageRows = 500;
const mostNumbers = 6;

/** @param {string} id */
const element = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));
/** @type {Data} */
const data = JSON.parse(element("data").textContent ?? "");
const violation = data.notes.find((note) => note[1] === "violation");
let shown = data.notes;
let fitting = 0;
let start = 0;

/** @param {string} text @param {() => void} onclick */
const button = (text, onclick) => Object.assign(document.createElement("button"), { textContent: text, onclick });

/** @param {Note} note */
function row(note) {
  const [at, kind, who, what, messages] = note;
  const wanted = Number(element("message").value);
  const numbers = messages.includes(wanted) ? [wanted] : messages.slice(0, mostNumbers);
  const rest = messages.length - numbers.length;
  const tr = Object.assign(document.createElement("tr"), { className: kind });
  tr.insertCell().append(at);
  tr.insertCell().append(button(who, () => focusOn(0, who, note)));
  tr.insertCell().append(what);
  tr.insertCell().append(...numbers.map((n) => button(`#${n}`, () => focusOn(n, "", note))), rest ? `and ${rest} more` : "");
  return tr;
}

/** Only one page of rows exists at a time, however long the run. @param {number} from */
function draw(from) {
  start = Math.max(0, Math.min(from, shown.length - pageRows));
  const end = Math.min(start + pageRows, shown.length);
  element("rows").replaceChildren(...shown.slice(start, end).map(row));
  element("count").textContent =
    (fitting ? `Rows ${start + 1}–${end} of ${shown.length}` : "Nothing fits") + (data.dropped ? `; ${data.dropped} early notes left out` : "");
  element("first").disabled = element("earlier").disabled = start === 0;
  element("last").disabled = element("later").disabled = end === shown.length;
  element("view").scrollTop = 0;
}

/** @param {Note} [anchor] the note to keep in sight */
function filter(anchor) {
  const message = Number(element("message").value);
  const actor = element("actor").value.trim();
  fitting = 0;
  shown = data.notes.filter(([, kind, who, , messages]) => {
    const fits = (!message || messages.includes(message)) && (!actor || ` ${who} `.includes(` ${actor} `));
    fitting += Number(fits);
    return fits || (kind !== "client" && kind !== "actor");
  });
  const place = anchor ? shown.indexOf(anchor) : 0;
  draw(place - pageRows / 2);
  element("rows").children[place - start]?.scrollIntoView({ block: "center" });
}

/** @param {number} message @param {string} actor @param {Note} [anchor] */
function focusOn(message, actor, anchor) {
  element("message").value = message ? String(message) : "";
  element("actor").value = actor;
  filter(anchor);
}

document.title = element("title").textContent = data.title;
element("command").textContent = data.command;
element("verdict").textContent = violation ? violation[3] : "No violation.";
element("verdict").className = violation ? "failed" : "";
element("actors").append(...[...new Set(data.notes.map((note) => note[2]))].sort().map((who) => new Option(who)));
element("message").oninput = element("actor").oninput = () => filter();
element("all").onclick = () => focusOn(0, "", violation);
element("first").onclick = () => draw(0);
element("earlier").onclick = () => draw(start - pageRows);
element("later").onclick = () => draw(start + pageRows);
element("last").onclick = () => draw(shown.length);
focusOn(data.focus.message, data.focus.actor, violation);
