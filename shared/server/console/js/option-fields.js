// The fields of a request that do not depend on its definition.

import { h, newId } from "./dom.js";
import { Field, required } from "./field.js";

/**
 * @param {string[]} formats
 * @param {string} chosen
 */
export function formatField(formats, chosen) {
  const radios = formats.map((value) =>
    h("input", { type: "radio", name: "format", value, checked: value === chosen }),
  );
  const labels = radios.map((radio) => h("label", { class: "chip" }, radio, radio.value.toUpperCase()));
  const group = h("div", { class: "chips", role: "radiogroup" }, ...labels);
  const read = () => required(radios.find((radio) => radio.checked)).value;
  return new Field({ path: "format", label: "Format" }, group, read);
}

/** @param {string} value */
export function timezoneField(value) {
  const names = new Set(["UTC", ...Intl.supportedValuesOf("timeZone")]);
  const zones = h("datalist", { id: newId() }, ...[...names].map((name) => h("option", { value: name })));
  const input = h("input", { type: "text", value, list: zones.id, spellcheck: "false" });
  const about = { path: "timezone", label: "Time zone", hint: "The report's days begin and end in this zone." };
  const field = new Field(about, input, () => required(input.value.trim() || null));
  field.element.append(zones);
  return field;
}

/** @param {string} value */
export function userField(value) {
  const input = h("input", { type: "text", value, spellcheck: "false" });
  const about = { path: "user", label: "User", hint: "The person whom the report is for.", isOptional: true };
  return new Field(about, input, () => input.value || undefined);
}
