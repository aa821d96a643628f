// The fields that every request has.

import { h, newId } from "./dom.js";
import { Field, required } from "./field.js";

const COMMON_LOCALES = "ar-EG de-CH de-DE en-GB en-IN en-US es-ES fr-FR it-IT ja-JP nl-NL pt-BR zh-CN".split(" ");

/**
 * @param {string[]} formats
 * @param {string} chosen
 * @param {boolean} hasSeveralSections
 */
export function formatField(formats, chosen, hasSeveralSections) {
  const radios = formats.map((value) =>
    h("input", { type: "radio", name: "format", value, checked: value === chosen }),
  );
  const labels = radios.map((radio) => h("label", { class: "chip" }, radio, radio.value.toUpperCase()));
  const group = h("div", { class: "chips", role: "radiogroup" }, ...labels);
  const read = () => required(radios.find((radio) => radio.checked)).value;
  const hint = hasSeveralSections ? "CSV, JSONL and PARQUET come as a ZIP, with a file for each section." : undefined;
  return new Field({ path: "format", label: "Format", hint }, group, read);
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

/**
 * @param {string} value
 * @param {string} [fallback] The definition's.
 */
export function localeField(value, fallback) {
  const names = new Intl.DisplayNames(["en"], { type: "language" });
  const tags = [...new Set([...navigator.languages, ...COMMON_LOCALES])];
  const offered = h("datalist", { id: newId() }, ...tags.map((tag) => h("option", { value: tag }, names.of(tag))));
  const input = h("input", { type: "text", value, list: offered.id, placeholder: fallback, spellcheck: "false" });
  const hint = "The language of its words, numbers and dates, such as de-CH.";
  const about = { path: "locale", label: "Locale", hint, isOptional: true };
  const field = new Field(about, input, () => input.value.trim() || undefined);
  field.element.append(offered);
  return field;
}

/**
 * @param {string} value
 * @param {string} fallback The definition's, or else the report's name.
 */
export function filenameField(value, fallback) {
  const input = h("input", { type: "text", value, placeholder: fallback, spellcheck: "false" });
  const hint = "Without its extension. It may hold {date}, or a parameter in braces.";
  const about = { path: "filename", label: "File name", hint, isOptional: true };
  return new Field(about, input, () => input.value.trim() || undefined);
}
