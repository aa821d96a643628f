// Chooses a report's columns, their order, and the order of its rows.

/** @import { Draft } from "./draft.js" */
/** @import { ColumnChoice, Definition } from "./types.js" */

import { fill, h } from "./dom.js";
import { Field } from "./field.js";

/**
 * A template needs every column, so only its rows can be put in another order.
 * @param {Definition} definition
 * @param {Draft} draft
 */
export function columnFields({ columns: offered = [], has_template }, draft) {
  if (!offered.length) return null;
  return {
    columns: has_template ? undefined : columnsField(offered, draft.columns),
    sort: sortField(offered, draft.sort),
  };
}

/**
 * A name that the definition no longer lists is offered too, so that nothing takes its place unseen.
 * @param {ColumnChoice[]} offered
 * @param {string} name
 */
function choiceOf(offered, name) {
  return offered.find((choice) => choice.name === name) ?? { name, label: name };
}

/**
 * For a change that no input made.
 * @param {HTMLElement} element
 */
function tellEdited(element) {
  element.dispatchEvent(new Event("input", { bubbles: true }));
}

/**
 * Untouched, it sends nothing, and so also gets the columns that the definition does not list.
 * @param {ColumnChoice[]} offered
 * @param {string[] | undefined} chosen
 */
function columnsField(offered, chosen) {
  const names = offered.map(({ name }) => name);
  const list = h("ol", { class: "column-list", role: "group" });
  /** @param {string} name */
  const itemFor = (name) => {
    const { label } = choiceOf(offered, name);
    const box = h("input", { type: "checkbox", value: name, checked: chosen?.includes(name) ?? true });
    const item = h("li", { class: "chip" }, h("label", { class: "check" }, box, label));
    /** @param {"earlier" | "later"} way */
    const mover = (way) => {
      // The neighbour moves, so that the pressed button keeps the focus.
      const onclick = () => {
        const neighbour = way === "earlier" ? item.previousElementSibling : item.nextElementSibling;
        if (neighbour) item[way === "earlier" ? "after" : "before"](neighbour);
        tellEdited(list);
      };
      const about = { type: "button", class: "quiet", "aria-label": `Move ${label} ${way}`, onclick };
      return h("button", about, way === "earlier" ? "←" : "→");
    };
    item.append(mover("earlier"), mover("later"));
    return item;
  };
  fill(list, ...[...new Set([...(chosen ?? []), ...names])].map(itemFor));
  const peek = () => {
    const checked = [...list.querySelectorAll("input")].filter((box) => box.checked).map((box) => box.value);
    return !chosen && JSON.stringify(checked) === JSON.stringify(names) ? undefined : checked;
  };
  const read = () => {
    if (peek()?.length === 0) throw new Error("Choose at least one column.");
    return peek();
  };
  return { field: new Field({ path: "columns", label: "Columns" }, list, read), peek };
}

/**
 * One menu for each key, and a blank one for the next.
 * @param {ColumnChoice[]} offered
 * @param {string[]} [keys]
 */
function sortField(offered, keys = []) {
  const group = h("div", { class: "chips", role: "group" });
  const read = () => [...group.querySelectorAll("select")].map((menu) => menu.value).filter(Boolean);
  /** @param {string} key */
  const nameIn = (key) => key.replace(/^[-+]/, "");
  /** @param {string} key */
  const menuFor = (key) => {
    const isFirst = !group.children.length;
    const names = new Set([...offered.map(({ name }) => name), ...(key ? [nameIn(key)] : [])]);
    const options = [...names].flatMap((name) => {
      const { label } = choiceOf(offered, name);
      const directions = { [/^[-+]/.test(name) ? `+${name}` : name]: "ascending", [`-${name}`]: "descending" };
      return Object.entries(directions).map(([value, words]) =>
        h("option", { value, selected: value === key }, `${label}, ${words}`),
      );
    });
    const blank = h("option", { value: "" }, isFirst ? "The report's own order" : "—");
    return h("select", { "aria-label": isFirst ? "Sort by" : "Then by" }, blank, ...options);
  };
  const offerNext = () => {
    const menus = [...group.querySelectorAll("select")];
    if (menus.every((menu) => menu.value) && menus.length < offered.length) group.append(menuFor(""));
  };
  for (const key of keys) group.append(menuFor(key));
  offerNext();
  group.addEventListener("input", offerNext);
  return new Field({ path: "sort", label: "Order of rows" }, group, () => (read().length ? read() : undefined));
}
