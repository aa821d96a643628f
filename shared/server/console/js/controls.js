// The control that suits a parameter's JSON Schema. What is typed is sent as a string, so no digit is lost.

/** @import { ParamSchema, Purpose, Scalar, Value } from "./types.js" */

import { h, newId } from "./dom.js";
import { shown } from "./text.js";

/**
 * @typedef {object} Control
 * @property {HTMLElement} element
 * @property {() => Value} read Gives null when the control is blank.
 * @property {() => void} [validate] Throws if it is half filled in.
 * @property {string} [warning] What the user should know about the value that it starts with.
 * @property {HTMLElement} [suggestions] The `datalist` that it needs beside it.
 */

/** @type {Record<string, string>} */
const EXAMPLES = { "date-time": "YYYY-MM-DD hh:mm", date: "YYYY-MM-DD" };
const RELATIVE_DATES = [
  ...["today", "yesterday", "7 days ago", "30 days ago"],
  ...["week", "month", "quarter", "year"].flatMap((period) =>
    ["start of last", "end of last", "start of this", "end of this"].map((edge) => `${edge} ${period}`),
  ),
];

/**
 * @param {ParamSchema} schema
 * @param {Value} value
 * @param {Purpose} purpose
 * @returns {Control}
 */
export function controlFor(schema, value, purpose) {
  const values = value === null ? [] : [value].flat();
  if (schema.items?.enum) return checkboxes(schema.items.enum, values);
  if (schema.items) return lines(schema.items, values);
  // The value is a list only if the parameter was one when the report ran.
  const single = Array.isArray(value) ? value.join(", ") : value;
  const choices = schema.enum ?? (schema.type === "boolean" ? [true, false] : null);
  if (choices) return menu(choices, single, schema);
  const text = String(single ?? "");
  if (isText(schema)) return freeText(text);
  if (purpose === "schedule" && isDate(schema)) return relativeDate(schema, text);
  return schema.format === "date" ? datePicker(schema, text) : typed(schema, text);
}

/** @param {ParamSchema} schema */
export function isText(schema) {
  return schema.type === "string" && !schema.format;
}

/** @param {ParamSchema} schema */
export function isDate(schema) {
  return schema.format === "date" || schema.format === "date-time";
}

/** @param {Scalar} choice */
function labelOf(choice) {
  return typeof choice === "boolean" ? (choice ? "Yes" : "No") : shown(choice);
}

/**
 * A value that is not among the choices is offered beside them, so that nothing takes its place unseen.
 * @param {Scalar[]} choices
 * @param {Scalar[]} values
 */
function withUnlisted(choices, values) {
  const unlisted = [...new Set(values)].filter((value) => !choices.includes(value));
  const warning = unlisted.length ? `No longer among the choices: ${shown(unlisted)}.` : undefined;
  return { offered: [...choices, ...unlisted], warning };
}

/**
 * @param {Scalar[]} choices
 * @param {Scalar[]} chosen
 * @returns {Control}
 */
function checkboxes(choices, chosen) {
  const { offered, warning } = withUnlisted(choices, chosen);
  const boxes = offered.map((choice) => h("input", { type: "checkbox", checked: chosen.includes(choice) }));
  const labels = offered.map((choice, index) => h("label", { class: "chip" }, boxes[index], labelOf(choice)));
  const read = () => nullIfEmpty(offered.filter((_, index) => boxes[index]?.checked));
  return { element: h("div", { class: "chips", role: "group" }, ...labels), read, warning };
}

/**
 * @param {ParamSchema} item
 * @param {Scalar[]} values
 * @returns {Control}
 */
function lines(item, values) {
  const element = h("textarea", { rows: 3, spellcheck: "false", placeholder: EXAMPLES[item.format ?? ""] });
  element.value = values.join("\n");
  // Untouched values are sent as they came, since one may be blank or hold a line break.
  let isUntouched = true;
  element.addEventListener("input", () => {
    isUntouched = false;
  });
  const read = () => nullIfEmpty(isUntouched ? values : element.value.split("\n").filter((line) => line.trim()));
  const isAmbiguous = values.some((value) => /^\s*$|[\r\n]/.test(String(value)));
  const warning = "A value is blank or has a line break, as the JSON shows. An edit makes each line one value.";
  return { element, read, warning: isAmbiguous ? warning : undefined };
}

/** @param {Scalar[]} values */
function nullIfEmpty(values) {
  return values.length ? values : null;
}

/**
 * @param {Scalar[]} choices
 * @param {Scalar | null} value
 * @param {ParamSchema} schema
 * @returns {Control}
 */
function menu(choices, value, schema) {
  const { offered, warning } = withUnlisted(choices, value === null ? [] : [value]);
  const options = offered.map((choice, index) =>
    h("option", { value: index, selected: choice === value }, labelOf(choice)),
  );
  const blank = schema["x-optional"] ? "No value" : value === null && "—";
  const element = h("select", {}, blank && h("option", { value: -1 }, blank), ...options);
  return { element, read: () => offered[Number(element.value)] ?? null, warning };
}

/**
 * @param {ParamSchema} schema
 * @param {string} value
 * @returns {Control}
 */
function datePicker(schema, value) {
  const [min, max] = [schema.formatMinimum, schema.formatMaximum ?? "9999-12-31"];
  const element = h("input", { type: "date", min, max, value });
  // A picker drops what is not a date: a relative one, or a value from when the parameter had another type.
  if (element.value !== value) return typed(schema, value);
  const validate = () => {
    // Half a date reads as blank.
    if (element.validity.badInput) throw new Error("This date is not complete, or does not exist.");
  };
  return { element, read: () => element.value || null, validate };
}

/**
 * @param {ParamSchema} schema
 * @param {string} value
 * @returns {Control}
 */
function typed(schema, value) {
  // A phone's number pad has no minus sign.
  const inputmode = Number(schema.minimum) >= 0 && (schema.type === "integer" ? "numeric" : "decimal");
  const placeholder = EXAMPLES[schema.format ?? ""];
  const element = h("input", { type: "text", value, inputmode, placeholder, autocomplete: "off" });
  return { element, read: () => element.value.trim() || null };
}

/**
 * A picker has only fixed dates, which would be the same in each of a schedule's runs.
 * @param {ParamSchema} schema
 * @param {string} value
 * @returns {Control}
 */
function relativeDate(schema, value) {
  const control = typed(schema, value);
  const suggestions = h("datalist", { id: newId() }, ...RELATIVE_DATES.map((date) => h("option", { value: date })));
  control.element.setAttribute("list", suggestions.id);
  return { ...control, suggestions };
}

/**
 * An `input` would drop pasted line breaks. While it holds one line, this box acts as one: Enter sends the form.
 * @param {string} text
 * @returns {Control}
 */
function freeText(text) {
  const element = h("textarea", { class: "growing", rows: text.split("\n").length, spellcheck: "false" });
  element.value = text;
  element.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || element.value.includes("\n")) return;
    event.preventDefault();
    element.form?.requestSubmit();
  });
  const untouched = element.value;
  // A cell copied from a spreadsheet ends in a line break.
  return { element, read: () => (element.value === untouched ? text : element.value.replace(/\n$/, "")) || null };
}
