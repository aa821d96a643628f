// The fields that say where a report is sent.

/** @import { Deliver, Destination } from "./types.js" */

import { h } from "./dom.js";
import { Field, required } from "./field.js";

/** A comma ends only what has an address, since a name may hold one: `Smith, Jo <jo@example.com>`. */
const RECIPIENT = /[^\s,;][^@\n]*(?:@[^,;\n]*)?/g;

export class DeliverFields {
  #targets;
  #choice;

  /**
   * @param {Destination[]} destinations
   * @param {Deliver[]} start
   */
  constructor(destinations, start) {
    const hasSeveralMails = destinations.filter(({ kind }) => kind === "mail").length > 1;
    this.#targets = destinations.map(({ name, kind }) => {
      const given = start.find(({ destination }) => destination === name);
      const box = h("input", { type: "checkbox", checked: Boolean(given), oninput: () => this.#showChosen() });
      const mail = kind === "mail" ? mailFields(hasSeveralMails ? ` (${name})` : "", given) : undefined;
      const chip = h(
        "label",
        { class: "chip" },
        box,
        name,
        h("span", { class: "hint" }, mail ? "to people" : "as a file"),
      );
      return { name, box, chip, mail };
    });
    const chips = h("div", { class: "chips", role: "group" }, ...this.#targets.map(({ chip }) => chip));
    this.#choice = new Field({ path: "deliver", label: "Deliver to", isOptional: true }, chips, () => null);
    /** @type {Field<unknown>[]} */
    this.all = destinations.length ? [this.#choice, ...this.#targets.flatMap(fieldsOf)] : [];
    this.#showChosen();
  }

  get #chosen() {
    return this.#targets.filter(({ box }) => box.checked);
  }

  /** @returns {Deliver[]} */
  read() {
    return this.#chosen.map(({ name, mail }) => ({
      destination: name,
      to: mail?.to.tryRead().value,
      subject: mail?.subject.read(),
      message: mail?.message.read(),
    }));
  }

  /** The API knows a field by its destination's place among those that are chosen. */
  #showChosen() {
    for (const target of this.#targets) {
      for (const [key, field] of Object.entries(target.mail ?? {})) {
        field.element.hidden = !target.box.checked;
        field.path = `deliver[${this.#chosen.indexOf(target)}].${key}`;
      }
    }
  }
}

/** @param {{mail?: Record<string, Field<unknown>>}} target */
function fieldsOf({ mail }) {
  return Object.values(mail ?? {});
}

/**
 * @param {string} suffix Tells two mail destinations' labels apart.
 * @param {Deliver} [start]
 */
function mailFields(suffix, start) {
  const to = h("textarea", { class: "growing", rows: 1, spellcheck: "false", "aria-required": "true" });
  const subject = h("input", { type: "text", value: start?.subject, placeholder: "The report's title" });
  const message = h("textarea", { class: "prose", rows: 3 });
  to.value = start?.to?.join("\n") ?? "";
  message.value = start?.message ?? "";
  const recipients = () => required(to.value.match(RECIPIENT)).map((recipient) => recipient.trim());
  /** @type {(label: string, hint: string, isOptional?: boolean) => ConstructorParameters<typeof Field>[0]} */
  const about = (label, hint, isOptional) => ({ path: "", label: label + suffix, hint, isOptional });
  const placeholders = "It may hold {date}, or a parameter in braces.";
  return {
    to: new Field(about("Recipients", "Separated by commas. Each gets its own mail."), to, recipients),
    subject: new Field(about("Subject", placeholders, true), subject, () => subject.value.trim() || undefined),
    message: new Field(about("Message", placeholders, true), message, () => message.value.trim() || undefined),
  };
}
