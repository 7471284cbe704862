// Builds elements. A string always becomes a text node, so nothing that a router or a user sends is markup.

/** @typedef {Record<string, string | number | boolean | null | undefined>} Attributes */

/** @param {Child[]} children */
const nodes = (children) =>
  /** @type {unknown[]} */ (children)
    .flat(Infinity)
    .filter((child) => child || child === 0)
    .map((child) => (child instanceof Node ? child : new Text(String(child))));

/** @template {Element} E @param {E} element @param {Attributes} attributes @param {Child[]} children */
function build(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/** @template {keyof HTMLElementTagNameMap} T @param {T} tag @param {Attributes} attributes @param {Child[]} children */
export const html = (tag, attributes = {}, ...children) => build(document.createElement(tag), attributes, children);

/** @param {string} tag @param {Attributes} attributes @param {Child[]} children */
export const svg = (tag, attributes = {}, ...children) =>
  build(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** @param {Element} parent @param {Child[]} children */
export const fill = (parent, ...children) => parent.replaceChildren(...nodes(children));

/** @param {Element} old @param {Element} wanted */
function patchAttributes(old, wanted) {
  for (const name of new Set([...old.getAttributeNames(), ...wanted.getAttributeNames()])) {
    const value = wanted.getAttribute(name);
    // Whether details are open is the user's choice.
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    // The page's policy forbids setting a style as an attribute.
    else if (name === "style") /** @type {HTMLElement} */ (old).style.cssText = value;
    else old.setAttribute(name, value);
  }
}

/**
 * As `fill`, but changes only what differs, so that focus, scrolling and a selection survive a refresh.
 * Listeners are not carried over: use `delegate`.
 * @param {Element} parent @param {Child[]} children
 */
export function patch(parent, ...children) {
  const wanted = nodes(children);
  const present = [...parent.childNodes];
  wanted.forEach((node, at) => {
    const old = present[at];
    if (!old) parent.append(node);
    else if (old.isEqualNode(node)) return;
    else if (old instanceof Element && node instanceof Element && old.tagName === node.tagName) {
      patchAttributes(old, node);
      patch(old, [...node.childNodes]);
    } else old.replaceWith(node);
  });
  for (const extra of present.slice(wanted.length)) extra.remove();
}

/** Listens on each element that matches, now or later. @param {string} event @param {string} selector @param {(element: Element) => void} handle */
export function delegate(event, selector, handle) {
  document.addEventListener(event, ({ target }) => {
    const element = target instanceof Element && target.closest(selector);
    if (element) handle(element);
  });
}

/** @param {string} id of an element of index.html */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
