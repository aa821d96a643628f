// The body of a table, in which each row belongs to one item for as long as the item is listed.

/** @import { Child } from "./dom.js" */

import { focusHeading, h, refill } from "./dom.js";

/** @typedef {{label: string, kind?: string}} Header */

export class Rows {
  element = h("tbody");
  /** @type {Map<string, HTMLTableRowElement>} */
  #rows = new Map();
  #headers;

  /** @param {Header[]} headers */
  constructor(headers) {
    this.#headers = headers;
  }

  get size() {
    return this.#rows.size;
  }

  /** @param {string} name */
  table(name) {
    const headers = this.#headers.map(({ label, kind }) =>
      h("th", { scope: "col", class: kind }, h("span", {}, label)),
    );
    return h("table", { "aria-label": name }, h("thead", {}, h("tr", {}, ...headers)), this.element);
  }

  /**
   * Shows these items, in this order.
   * @param {Map<string, Child[][]>} items Each item's cells, by its key.
   */
  replace(items) {
    for (const [key, row] of this.#rows) {
      if (items.has(key)) continue;
      if (row.contains(document.activeElement)) focusHeading();
      row.remove();
    }
    this.#rows = new Map([...items.keys()].map((key) => [key, this.#rows.get(key) ?? this.#newRow()]));
    this.update(items);
    this.#arrange();
  }

  /**
   * Adds, removes and moves no row. One whose item has left the list is disabled.
   * @param {Map<string, Child[][]>} items
   */
  update(items) {
    for (const [key, row] of this.#rows) {
      row.ariaDisabled = items.has(key) ? null : "true";
      items.get(key)?.forEach((content, index) => {
        refill(/** @type {Element} */ (row.cells[index]), ...content);
      });
    }
  }

  #newRow() {
    return h("tr", {}, ...this.#headers.map(({ label, kind }) => h("td", { class: kind, "data-label": label })));
  }

  #arrange() {
    const focused = document.activeElement;
    [...this.#rows.values()].forEach((row, index) => {
      if (this.element.rows[index] !== row) this.element.insertBefore(row, this.element.rows[index] ?? null);
    });
    // A row that is moved loses the focus.
    if (focused instanceof HTMLElement) focused.focus({ preventScroll: true });
  }
}
