// All the fields of one request, and the JSON that they make.

/** @import { Draft } from "./draft.js" */
/** @import { Field } from "./field.js" */
/** @import { Definition } from "./types.js" */

import { columnFields } from "./columns-field.js";
import { h } from "./dom.js";
import { filenameField, formatField, localeField, timezoneField, userField } from "./option-fields.js";
import { paramField } from "./param-field.js";
import { tableFields } from "./table-fields.js";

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

  /**
   * @param {Definition} definition
   * @param {Draft} draft
   */
  constructor(definition, draft) {
    const { name, params, formats } = definition;
    this.#report = name;
    this.#start = draft;
    this.#params = Object.entries(params.properties).map(([key, schema]) => {
      const value = draft.params.has(key) ? draft.params.get(key) : schema.default;
      // An older server does not mark a parameter as optional.
      const isOptional = schema.default === undefined && !params.required.includes(key);
      return { key, ...paramField(key, { "x-optional": isOptional, ...schema }, value ?? null) };
    });
    this.#tables = tableFields(definition, draft);
    this.#format = formats.length ? formatField(formats, draft.format) : undefined;
    this.#timezone = timezoneField(draft.timezone);
    this.#locale = localeField(draft.locale ?? "", definition.locale);
    this.#filename = filenameField(draft.filename ?? "", definition.filename ?? name);
    this.#grid = columnFields(definition.columns ?? [], draft);
    // Only a backend sets `user`, so the field is there just for a copy of its report.
    this.#user = draft.user ? userField(draft.user) : undefined;
    this.forbidReuse = h("input", { type: "checkbox", checked: draft.forbidsReuse });
    /** @type {Field<unknown>[]} */
    this.inputs = [...this.#params, ...this.#tables].map(({ field }) => field);
    /** @type {Field<unknown>[]} */
    this.options = [
      this.#format,
      this.#grid?.columns.field,
      this.#grid?.sort,
      this.#timezone,
      this.#locale,
      this.#filename,
      this.#user,
    ].filter((field) => field !== undefined);
    this.all = [...this.inputs, ...this.options];
  }

  /** @returns {Draft} */
  draft() {
    return {
      params: new Map(this.#params.map(({ key, peek }) => [key, peek()])),
      data: new Map(this.#tables.map(({ name, area }) => [name, area.value])),
      format: this.#format?.tryRead().value ?? this.#start.format,
      timezone: this.#timezone.tryRead().value ?? "",
      columns: this.#grid?.columns.peek(),
      sort: this.#grid?.sort.read(),
      locale: this.#locale.read(),
      filename: this.#filename.read(),
      user: this.#user?.read(),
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
    const request = {
      report: this.#report,
      params: { ...params, ...extraParams },
      format: this.#format?.tryRead().value,
      timezone: this.#timezone.tryRead().value,
      columns: this.#grid?.columns.field.tryRead().value,
      sort: this.#grid?.sort.read(),
      locale: this.#locale.read(),
      filename: this.#filename.read(),
      user: this.#user?.read(),
      max_age: this.forbidReuse.checked ? 0 : undefined,
    };
    const json = JSON.stringify(request, null, 2);
    const tables = this.#tables.flatMap(({ name, field }) => {
      const rows = field.tryRead().value;
      return rows ? [`\n    ${JSON.stringify(name)}: ${rows}`] : [];
    });
    return tables.length ? `${json.slice(0, -"\n}".length)},\n  "data": {${tables.join(",")}\n  }\n}` : json;
  }
}
