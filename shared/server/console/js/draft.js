// What a form holds, whether or not it can be sent.

/** @import { Timing } from "./timing-fields.js" */
/** @import { Definition, Deliver, Report, Value } from "./types.js" */

import { asChoice } from "./choices.js";
import { session } from "./session.js";

/**
 * @typedef {object} Draft
 * @property {Map<string, Value>} params One that is left out starts at its default.
 * @property {Map<string, string>} data The text in each inline table's box.
 * @property {string} format
 * @property {string} timezone
 * @property {string[]} [columns]
 * @property {string[]} [sort]
 * @property {string} [locale]
 * @property {string} [filename]
 * @property {string} [user]
 * @property {Deliver[]} [deliver]
 * @property {Timing} [timing]
 * @property {boolean} [forbidsReuse]
 * @property {boolean} [lacksRows] It is a copy of a report whose inline rows are not known.
 */

/** @returns {Draft} */
export function blankDraft() {
  const timezone = Intl.DateTimeFormat().resolvedOptions().timeZone;
  return { params: new Map(), data: new Map(), format: "csv", timezone };
}

/**
 * @param {Definition} definition
 * @param {Report} report
 * @returns {Draft}
 */
export function draftOf(definition, { hashcode, params, format, timezone, columns, sort, locale, filename, user }) {
  const values = new Map(Object.entries(params));
  for (const [name, schema] of Object.entries(definition.params.properties)) {
    const value = values.get(name);
    if (value !== undefined) values.set(name, asChoice(schema, value, timezone));
  }
  const data = session.sentRows.get(hashcode);
  // A name that came from the definition's placeholders would no longer fit once the parameters are edited.
  const options = {
    format,
    timezone,
    columns,
    sort,
    locale,
    filename: definition.filename ? undefined : filename,
    user,
  };
  return { params: values, data: data ?? new Map(), ...options, lacksRows: !data };
}
