// The boxes for a report's inline tables. Rows stay the text that was pasted, since parsing would round their numbers.

/** @import { Draft } from "./draft.js" */
/** @import { Definition, InlineColumn } from "./types.js" */

import { h } from "./dom.js";
import { Field, labelOf } from "./field.js";
import { objectMembers } from "./json.js";
import { reason } from "./text.js";

const ROWS_UNKNOWN =
  "The server does not give a report's rows back, and this page does not have them. Paste them again.";

/** @typedef {{name: string, area: HTMLTextAreaElement, field: Field<string>}} Table */

/**
 * @param {Definition} definition
 * @param {Draft} draft
 * @returns {Table[]}
 */
export function tableFields({ inline_tables, inline_columns = {} }, draft) {
  const tables = inline_tables.map((name) => {
    const columns = (Object.hasOwn(inline_columns, name) && inline_columns[name]) || [];
    const area = h("textarea", { class: "code", rows: 6, spellcheck: "false", placeholder: exampleOf(columns) });
    area.value = draft.data.get(name) ?? "";
    area.addEventListener("input", () => spread(area, tables));
    const about = { path: `data.${name}`, label: labelOf(name), hint: hintFor(columns) };
    const field = new Field(about, area, () => readRows(area.value.trim(), inline_tables));
    if (draft.lacksRows && !area.value) field.warn(ROWS_UNKNOWN);
    return { name, area, field };
  });
  return tables;
}

/** @param {InlineColumn[]} columns */
function exampleOf(columns) {
  const keys = columns.length ? columns.map(({ name }) => name) : ["column"];
  return `[{${keys.map((key) => `${JSON.stringify(key)}: …`).join(", ")}}]`;
}

/** @param {InlineColumn[]} columns */
function hintFor(columns) {
  const listed = columns.flatMap(({ name, type }, index) => [index > 0 && ", ", h("code", {}, name), ` ${type}`]);
  return h(
    "span",
    {},
    columns.length > 0 && h("span", { class: "columns" }, "Columns: ", ...listed, ". "),
    "Paste the rows as a JSON list of objects, or a request's whole ",
    h("code", {}, "data"),
    " object.",
  );
}

/**
 * If `pasted` holds a whole `data` object, moves each of its tables to that table's box.
 * @param {HTMLTextAreaElement} pasted
 * @param {Table[]} tables
 */
function spread(pasted, tables) {
  const data = objectMembers(pasted.value);
  if (!data?.size || ![...data.keys()].every((key) => tables.some(({ name }) => name === key))) return;
  pasted.value = "";
  for (const { name, area, field } of tables) {
    const rows = data.get(name);
    if (rows === undefined) continue;
    area.value = rows;
    field.clearMessages();
  }
}

/**
 * @param {string} text
 * @param {string[]} tables
 */
function readRows(text, tables) {
  if (!text) throw new Error("This is required. For no rows, write [].");
  if (Array.isArray(parse(text))) return text;
  const unknown = [...(objectMembers(text)?.keys() ?? [])].find((key) => !tables.includes(key));
  const detail = unknown === undefined ? "" : ` Nor is it a data object: the report has no table "${unknown}".`;
  throw new Error(`This is not a list of rows.${detail}`);
}

/** @param {string} text */
function parse(text) {
  try {
    return JSON.parse(text);
  } catch (error) {
    throw new Error(`This is not JSON. ${reason(error)}`);
  }
}
