// Builds elements, and brings those on the screen up to date. Text never becomes markup here, and there is no other way onto the page.

const svgTags = new Set(["svg", "path", "rect", "line", "g", "text", "title"]);

/** Controls, other than tabs and ends of lines, and what is invisible or reorders its neighbours. */
const unseen = /[\0-\x08\v\f\x0e-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2060\u2066-\u2069\ufeff]|\r(?!\n)/g;

/** @type {WeakMap<Node, Props>} */
const handlers = new WeakMap();

/** Spells out the characters by which one name could pass for another. @param {string} text */
export function visible(text) {
  return text.replace(unseen, (c) => `‹U+${c.charCodeAt(0).toString(16).toUpperCase().padStart(4, "0")}›`);
}

/**
 * @param {string} spec a tag and its classes, as in "p.hint"
 * @param {...(Props | Child)} rest
 */
export function h(spec, ...rest) {
  const [tag, ...classes] = spec.split(".");
  const element = /** @type {HTMLElement} */ (svgTags.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag));
  element.classList.add(...classes.filter(Boolean));
  for (const item of rest) {
    if (item && typeof item === "object" && !Array.isArray(item) && !(item instanceof Node)) assign(element, item);
    else append(element, item);
  }
  return element;
}

/** @param {HTMLElement} element @param {Props} props */
function assign(element, props) {
  for (const [name, value] of Object.entries(props)) {
    if (typeof value === "function") {
      handlers.set(element, { ...handlers.get(element), [name]: value });
      Reflect.set(element, name, value);
    } else if (value !== false && value != null) {
      const text = value === true ? "" : String(value);
      element.setAttribute(name === "key" ? "data-key" : name, name === "title" || name === "aria-label" ? visible(text) : text);
    }
  }
}

/** @param {ParentNode} parent @param {Child} child */
function append(parent, child) {
  if (Array.isArray(child)) child.forEach((each) => append(parent, each));
  else if (child instanceof Node) parent.append(child);
  else if (child || child === 0) parent.append(visible(String(child)));
}

/**
 * Makes parent hold content, keeping each element that is there already. So focus,
 * selected text, scrolling and what is half typed all outlast a refresh.
 * @param {Element} parent @param {Child} content
 */
export function patch(parent, content) {
  const focused = document.activeElement;
  const wanted = document.createDocumentFragment();
  append(wanted, content);
  patchChildren(parent, wanted);
  // An element that has been moved loses the focus.
  if (focused instanceof HTMLElement && focused !== document.activeElement) {
    (focused.isConnected ? focused : document.querySelector("main"))?.focus({ preventScroll: true });
  }
}

/** @param {Node} node */
function identity(node) {
  return node instanceof Element ? `${node.nodeName}.${node.classList[0]} ${node.getAttribute("data-key")}` : "";
}

/** @param {Node} parent @param {Node} wanted */
function patchChildren(parent, wanted) {
  /** @type {Map<string, ChildNode[]>} */
  const spare = new Map();
  for (const old of [...parent.childNodes].reverse()) {
    const id = identity(old);
    if (!spare.get(id)?.push(old)) spare.set(id, [old]);
  }
  const children = [...wanted.childNodes].map((fresh) => {
    const old = spare.get(identity(fresh))?.pop();
    if (old) patchNode(old, fresh);
    return old ?? fresh;
  });
  for (const unused of spare.values()) unused.forEach((old) => old.remove());
  let next = parent.firstChild;
  for (const child of children) {
    if (child === next) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}

/** @param {Node} old @param {Node} fresh */
function patchNode(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    old.setAttribute(name, value);
    if (name === "value" && old instanceof HTMLInputElement) old.value = value;
  }
  const now = handlers.get(fresh);
  for (const name in { ...handlers.get(old), ...now }) Reflect.set(old, name, now?.[name] ?? null);
  if (now) handlers.set(old, now);
  patchChildren(old, fresh);
}
