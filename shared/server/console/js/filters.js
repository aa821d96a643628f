// The filters of the Recent screen. They are kept in the address, so Back, a reload and a bookmark keep them.

/** @import { Visit } from "./types.js" */

import { address, replaceAddress } from "./address.js";
import { h, newId } from "./dom.js";
import { capitalized } from "./text.js";

const STATUSES = ["queued", "running", "succeeded", "failed", "cancelled"];
const TYPING_PAUSE = 300;

export class Filters {
  #controls;

  /**
   * @param {Visit} visit
   * @param {() => void} onChange
   */
  constructor({ catalog, query, signal }, onChange) {
    const reports = catalog.items.toSorted((a, b) => a.title.localeCompare(b.title));
    this.#controls = {
      report: menu(new Map(reports.map(({ name, title }) => [name, title])), query.get("report")),
      status: menu(new Map(STATUSES.map((status) => [status, capitalized(status)])), query.get("status")),
      user: h("input", { type: "search", value: query.get("user"), placeholder: "Any", autocomplete: "off" }),
      // A schedule's page links here.
      ...(query.has("schedule") && { schedule: menu(new Map(), query.get("schedule")) }),
    };
    this.values = this.#read();

    const onchange = () => {
      const values = this.#read();
      if (signal.aborted || JSON.stringify(values) === JSON.stringify(this.values)) return;
      this.values = values;
      replaceAddress(address("reports", "", values));
      onChange();
    };
    let timer = 0;
    const oninput = () => {
      clearTimeout(timer);
      timer = setTimeout(onchange, TYPING_PAUSE);
    };
    const fields = Object.entries(this.#controls).map(([name, control]) => labelled(capitalized(name), control));
    this.element = h("div", { class: "filters", role: "search", onchange, oninput }, ...fields);
  }

  get isSet() {
    return Object.values(this.values).some(Boolean);
  }

  #read() {
    return Object.fromEntries(Object.entries(this.#controls).map(([name, { value }]) => [name, value]));
  }
}

/**
 * The address may name what is not listed, such as a report whose definition is gone. The menu must still show it.
 * @param {Map<string, string>} labels By value.
 * @param {string | null} chosen
 */
function menu(labels, chosen) {
  if (chosen && !labels.has(chosen)) labels.set(chosen, chosen);
  const options = [...labels].map(([value, label]) => h("option", { value, selected: value === chosen }, label));
  return h("select", { autocomplete: "off" }, h("option", { value: "" }, "Any"), ...options);
}

/**
 * @param {string} label
 * @param {HTMLElement} control
 */
function labelled(label, control) {
  control.id = newId();
  return h("div", { class: "field" }, h("label", { class: "hint", for: control.id }, label), control);
}
