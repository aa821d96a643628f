// A field of a form: a label, a control, a hint, a place for its error, and the path that the API knows it by.

/** @import { Child } from "./dom.js" */

import { fill, h, newId } from "./dom.js";
import { capitalized, reason } from "./text.js";

/** @template T */
export class Field {
  #error = h("p", { class: "error", id: newId() });
  #warning = h("p", { class: "sub warn", id: newId() });
  #control;

  /**
   * @param {{path: string, label: string, hint?: Child, isOptional?: boolean}} about
   * @param {HTMLElement} control
   * @param {() => T} read Throws if the field cannot be sent as it is.
   */
  constructor({ path, label, hint, isOptional }, control, read) {
    const name = h("label", { id: newId(), for: newId() }, label);
    const help = h("p", { class: "hint", id: newId() }, hint);
    control.id = name.htmlFor;
    control.setAttribute("aria-labelledby", name.id);
    control.setAttribute("aria-describedby", `${this.#error.id} ${this.#warning.id} ${help.id}`);
    const top = h("div", { class: "label" }, name, isOptional && h("span", { class: "hint" }, "optional"));
    this.element = h("div", { class: "field" }, top, control, this.#error, this.#warning, help);
    this.element.addEventListener("input", () => this.clearMessages());
    this.#control = control;
    this.path = path;
    this.label = label;
    this.read = read;
  }

  /** @param {string} message An empty one takes the complaint back. */
  complain(message) {
    fill(this.#error, message);
    this.#control.ariaInvalid = message ? "true" : null;
  }

  /** @param {string} message It stays until the field is edited. */
  warn(message) {
    fill(this.#warning, message);
  }

  clearMessages() {
    this.complain("");
    this.warn("");
  }

  /** @returns {{value?: T, fault?: string}} */
  tryRead() {
    try {
      return { value: this.read() };
    } catch (error) {
      return { fault: reason(error) };
    }
  }

  /** Whether the field can be read. If not, it says why. */
  check() {
    const { fault = "" } = this.tryRead();
    this.complain(fault);
    return !fault;
  }

  focus() {
    (this.#control.querySelector("input") ?? this.#control).focus();
  }
}

/**
 * @template T
 * @param {T | null | undefined} value
 */
export function required(value) {
  if (value === null || value === undefined) throw new Error("This is required.");
  return value;
}

/** @param {string} name */
export function labelOf(name) {
  return capitalized(name.replaceAll("_", " ").trim()) || name;
}
