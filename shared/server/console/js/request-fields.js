// All the fields of one request or schedule, and the JSON that they make.

/** @import { Draft } from "./draft.js" */
/** @import { Field } from "./field.js" */
/** @import { Definition, Destination, Purpose } from "./types.js" */

import { columnFields } from "./columns-field.js";
import { DeliverFields } from "./deliver-fields.js";
import { h } from "./dom.js";
import { filenameField, formatField, localeField, timezoneField, userField } from "./option-fields.js";
import { paramField } from "./param-field.js";
import { tableFields } from "./table-fields.js";
import { timingFields } from "./timing-fields.js";

/** @typedef {{definition: Definition, destinations: Destination[], purpose: Purpose}} Subject */

export class RequestFields {
  #report;
  #start;
  #params;
  #tables;
  #format;
  #timezone;
  #locale;
  #filename;
  #grid;
  #user;
  #deliver;
  #timing;

  /**
   * @param {Subject} subject
   * @param {Draft} draft
   */
  constructor({ definition, destinations, purpose }, draft) {
    const { name, params, formats } = definition;
    this.#report = name;
    this.#start = draft;
    this.#params = Object.entries(params.properties).map(([key, schema]) => {
      const value = draft.params.has(key) ? draft.params.get(key) : schema.default;
      // An older server does not mark a parameter as optional.
      const isOptional = schema.default === undefined && !params.required.includes(key);
      return { key, ...paramField(key, { "x-optional": isOptional, ...schema }, value ?? null, purpose) };
    });
    this.#tables = tableFields(definition, draft);
    this.#format = formats.length
      ? formatField(formats, draft.format, (definition.sections ?? []).length > 1)
      : undefined;
    this.#timezone = timezoneField(draft.timezone);
    this.#locale = localeField(draft.locale ?? "", definition.locale);
    this.#filename = filenameField(draft.filename ?? "", definition.filename ?? name);
    this.#grid = columnFields(definition, draft);
    // Only a backend sets `user`, so the field is there just for a copy of its report.
    this.#user = draft.user ? userField(draft.user) : undefined;
    this.#deliver = new DeliverFields(destinations, draft.deliver ?? []);
    this.#timing = purpose === "schedule" ? timingFields(draft.timing) : undefined;
    this.forbidReuse = h("input", { type: "checkbox", checked: draft.forbidsReuse });
    /** @type {Field<unknown>[]} */
    const inputs = [...this.#params, ...this.#tables].map(({ field }) => field);
    /** @type {Field<unknown>[]} */
    const options = [
      this.#format,
      this.#grid?.columns?.field,
      this.#grid?.sort,
      this.#timezone,
      this.#locale,
      this.#filename,
      this.#user,
    ].filter((field) => field !== undefined);
    this.groups = [this.#timing?.fields ?? [], inputs, options, this.#deliver.all].filter((group) => group.length);
  }

  /** Those that are shown. */
  get all() {
    return this.groups.flat().filter((field) => !field.element.hidden);
  }

  /** @returns {Draft} */
  draft() {
    return {
      params: new Map(this.#params.map(({ key, peek }) => [key, peek()])),
      data: new Map(this.#tables.map(({ name, area }) => [name, area.value])),
      format: this.#format?.tryRead().value ?? this.#start.format,
      timezone: this.#timezone.tryRead().value ?? "",
      columns: this.#grid?.columns?.peek(),
      sort: this.#grid?.sort.read(),
      locale: this.#locale.read(),
      filename: this.#filename.read(),
      user: this.#user?.read(),
      deliver: this.#deliver.read(),
      timing: this.#timing?.read() ?? this.#start.timing,
      forbidsReuse: this.forbidReuse.checked,
      lacksRows: this.#start.lacksRows && this.#tables.some(({ area }) => !area.value),
    };
  }

  /**
   * The request, without the fields that cannot be read.
   * @param {Record<string, string>} [extraParams]
   */
  body(extraParams) {
    const params = Object.fromEntries(this.#params.map(({ key, field }) => [key, field.tryRead().value]));
    const deliver = this.#deliver.read();
    const request = {
      report: this.#report,
      params: { ...params, ...extraParams },
      format: this.#format?.tryRead().value,
      timezone: this.#timezone.tryRead().value,
      columns: this.#grid?.columns?.field.tryRead().value,
      sort: this.#grid?.sort.read(),
      locale: this.#locale.read(),
      filename: this.#filename.read(),
      user: this.#user?.read(),
      deliver: deliver.length ? deliver : undefined,
      ...(this.#timing?.read() ?? { max_age: this.forbidReuse.checked ? 0 : undefined }),
    };
    const json = JSON.stringify(request, null, 2);
    const tables = this.#tables.flatMap(({ name, field }) => {
      const rows = field.tryRead().value;
      return rows ? [`\n    ${JSON.stringify(name)}: ${rows}`] : [];
    });
    return tables.length ? `${json.slice(0, -"\n}".length)},\n  "data": {${tables.join(",")}\n  }\n}` : json;
  }
}
