// A parameter's field, and what it sends when it is empty.

/** @import { ParamSchema, Purpose, Value } from "./types.js" */

import { controlFor, isDate, isText } from "./controls.js";
import { h } from "./dom.js";
import { Field, labelOf, required } from "./field.js";

/**
 * `peek` gives what the field holds, even if that cannot be sent.
 * @param {string} name
 * @param {ParamSchema} schema
 * @param {Value} value
 * @param {Purpose} purpose
 * @returns {{field: Field<Value>, peek: () => Value}}
 */
export function paramField(name, schema, value, purpose) {
  const control = controlFor(schema, value, purpose);
  const isOptional = schema["x-optional"] === true;
  const blank = blankRule(schema, value);
  const peek = () => control.read() ?? blank.read();
  const read = () => {
    control.validate?.();
    // Null is never sent for a parameter that is not optional: the server would use the default, which is not shown.
    return isOptional ? peek() : required(peek());
  };
  const about = { path: `params.${name}`, label: labelOf(name), hint: hintFor(schema, purpose), isOptional };
  const field = new Field(about, control.element, read);
  if (!isOptional && blank.read() === null && !schema.items?.enum) control.element.ariaRequired = "true";
  if (control.suggestions) field.element.append(control.suggestions);
  if (control.warning) field.warn(control.warning);
  if (blank.choice) showWhileBlank(blank.choice, field, () => control.read() === null);
  return { field, peek };
}

/**
 * What a blank control stands for. Text and lists can be empty, which differs from having no value. Where the user may
 * want either, `choice` is a check box that picks one.
 * @param {ParamSchema} schema
 * @param {Value} value
 * @returns {{read: () => Value, choice?: HTMLElement}}
 */
function blankRule(schema, value) {
  const empty = schema.items ? [] : isText(schema) && !schema.enum ? "" : null;
  const hasDefault = schema.default !== undefined;
  const startsEmpty = value === "" || (Array.isArray(value) && !value.length);
  if (empty === null || !(hasDefault || startsEmpty)) return { read: () => null };
  if (hasDefault && !schema["x-optional"]) return { read: () => empty };
  const box = h("input", { type: "checkbox", checked: startsEmpty });
  const choice = h("label", { class: "check hint" }, box, schema.items ? "Send an empty list" : "Send empty text");
  return { read: () => (box.checked ? empty : null), choice };
}

/**
 * @param {HTMLElement} element
 * @param {Field<Value>} field
 * @param {() => boolean} isBlank
 */
function showWhileBlank(element, field, isBlank) {
  const update = () => element.toggleAttribute("hidden", !isBlank());
  field.element.append(element);
  field.element.addEventListener("input", update);
  update();
}

/**
 * @param {ParamSchema} schema
 * @param {Purpose} purpose
 */
function hintFor(schema, purpose) {
  const item = schema.items ?? schema;
  const sentences = [
    schema.description?.trim(),
    schema.items && !item.enum && "One on each line",
    !item.enum && rangeOf(item),
    item.format === "date-time" && "In the report's time zone, unless it has an offset",
    purpose === "schedule" && isDate(item) && !item.enum && "A date such as “start of last week” moves with each run",
  ];
  return sentences.flatMap((text) => (text ? [/\p{STerm}$/u.test(text) ? text : `${text}.`] : [])).join(" ");
}

/** @param {ParamSchema} schema */
function rangeOf(schema) {
  const [min, max] = [schema.minimum ?? schema.formatMinimum, schema.maximum ?? schema.formatMaximum];
  if (min != null && max != null) return `From ${min} to ${max}`;
  if (min != null) return `${min} or ${schema.formatMinimum ? "later" : "more"}`;
  return max != null && `${max} or ${schema.formatMaximum ? "earlier" : "less"}`;
}
