// Elements are built here, and never from markup, so a string is always text.

/**
 * @typedef {Node | string | false | null | undefined} Child
 * @typedef {Record<string, string | number | boolean | null | undefined | ((event: Event) => unknown)>} Attributes
 */

/**
 * A function under `onclick` or the like becomes a listener. False and absent values are left out.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes]
 * @param {Child[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value === true ? "" : String(value));
  }
  fill(element, ...children);
  return element;
}

/**
 * @param {Element} element
 * @param {Child[]} children
 */
export function fill(element, ...children) {
  element.replaceChildren(.../** @type {(Node | string)[]} */ (children.filter(Boolean)));
}

/**
 * Like `fill`, but leaves an element alone if it would not change, and keeps the keyboard's focus inside it.
 * @param {Element} element
 * @param {Child[]} children
 */
export function refill(element, ...children) {
  const wanted = h("div", {}, ...children);
  if (drawn.get(element)?.isEqualNode(wanted)) return;
  drawn.set(element, wanted.cloneNode(true));
  const focused = element.contains(document.activeElement) && document.activeElement;
  const wasOpen = element.querySelector("details")?.open;
  element.replaceChildren(...wanted.childNodes);
  if (wasOpen) element.querySelector("details")?.setAttribute("open", "");
  if (focused) restoreFocus(element, focused.textContent);
}

/**
 * What was last drawn, apart from what the user has since opened or pressed.
 * @type {WeakMap<Element, Node>}
 */
const drawn = new WeakMap();

/**
 * The focus never passes to a different control, which a second Enter would then press.
 * @param {Element} element
 * @param {string | null} label
 */
function restoreFocus(element, label) {
  const same = [...element.querySelectorAll("a, button, summary")].find((control) => control.textContent === label);
  if (!same) element.setAttribute("tabindex", "-1");
  /** @type {HTMLElement} */ (same ?? element).focus({ preventScroll: true });
}

export function focusHeading() {
  document.querySelector("h1")?.focus({ preventScroll: true });
}

/** @param {string} id */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

let lastId = 0;

export function newId() {
  return `id-${++lastId}`;
}
