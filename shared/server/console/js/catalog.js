// The reports that this caller can ask for.

/** @import { Definition, Screen } from "./types.js" */

import { address } from "./address.js";
import { fill, h } from "./dom.js";
import { emptyState, heading } from "./parts.js";
import { ranked } from "./search.js";
import { count } from "./text.js";

/** @type {Screen} */
export function pickReport({ catalog, state }) {
  const lead = "Pick a report to fill in its form.";
  if (!catalog.items.length) {
    const advice = ["Add a file under ", h("code", {}, "reports/"), " in the catalog. If there is one, "];
    const empty = emptyState("Nothing to ask for", ...advice, h("code", {}, "reportq check"), " shows its mistakes.");
    return h("section", {}, heading("New report"), empty);
  }
  const results = h("div");
  const search = h("input", { type: "search", placeholder: "Search", "aria-label": "Search the reports" });
  search.value = state.search ?? "";
  const show = () => {
    state.search = search.value;
    const found = ranked(catalog.items, search.value);
    const none = emptyState("No report matches", "Try fewer words.");
    fill(results, found.length ? h("ul", { class: "tiles" }, ...found.map(tile)) : none);
  };
  search.addEventListener("input", show);
  search.addEventListener("keydown", ({ key }) => key === "Enter" && results.querySelector("a")?.click());
  show();
  return h("section", {}, heading("New report", lead, search), results);
}

/** @param {Definition} definition */
function tile({ name, title, description, params, inline_tables, missing_claims = [] }) {
  const inputs = Object.keys(params.properties).length + inline_tables.length;
  const foot = h(
    "p",
    { class: "foot" },
    h("code", {}, name),
    h("span", {}, inputs ? count(inputs, "input") : "No inputs"),
  );
  const link = h("a", { href: address("new", name) }, title);
  const claims = missing_claims.join(", ");
  const lack = claims && h("p", { class: "sub warn" }, `Needs a claim that you lack: ${claims}`);
  return h("li", { class: "card" }, h("h2", {}, link), description && h("p", {}, description), lack, foot);
}
