// The form that asks for a report or saves a schedule: it previews the request, sends it, and shows a refusal.

/** @import { Draft } from "./draft.js" */
/** @import { Field } from "./field.js" */
/** @import { Subject } from "./request-fields.js" */
/** @import { FieldError } from "./types.js" */

import { address } from "./address.js";
import { api, Problem } from "./api.js";
import { fill, h, refill } from "./dom.js";
import { callout } from "./parts.js";
import { RequestFields } from "./request-fields.js";
import { session } from "./session.js";
import { capitalized, reason } from "./text.js";

const PREVIEW_LENGTH = 4000;
/** No parameter can have this name, so the server checks a request that has it, refuses it and stores nothing. */
const CHECK_ONLY = { "(check only)": "" };

/** @typedef {{onChange: (draft: Draft) => void, onReset: () => void, onAccepted: (page: string) => void}} Listeners */

export class RequestForm {
  #json = h("pre");
  #gaps = h("p", { class: "hint" });
  preview = h("div", {}, this.#json, this.#gaps);
  #refusal = h("div", { role: "alert", class: "refusal" });
  #submit = h("button", { class: "primary" });
  #edits = 0;
  #fields;
  #listeners;
  #isSchedule;

  /**
   * @param {Subject} subject
   * @param {Draft} draft
   * @param {Listeners} listeners
   */
  constructor(subject, draft, listeners) {
    this.#fields = new RequestFields(subject, draft);
    this.#listeners = listeners;
    this.#isSchedule = subject.purpose === "schedule";
    this.#submit.textContent = this.#isSchedule ? "Save schedule" : "Run report";
    this.#submit.disabled = Boolean(subject.definition.missing_claims?.length);
    this.element = this.#draw();
    this.#showPreview();
  }

  #draw() {
    const { groups, forbidReuse } = this.#fields;
    /** @param {Field<unknown>[]} fields */
    const group = (fields) => h("div", { class: "fields" }, ...fields.map((each) => each.element));
    const onsubmit = (/** @type {Event} */ event) => {
      event.preventDefault();
      this.#send();
    };
    const reuse = h("label", { class: "check" }, forbidReuse, "Do not reuse an earlier run");
    const reset = h("button", { type: "button", class: "quiet reset", onclick: this.#listeners.onReset }, "Reset");
    // With `autocomplete` on, the browser would keep one caller's values and offer them to the next.
    return h(
      "form",
      { class: "card", novalidate: true, autocomplete: "off", onsubmit, oninput: () => this.#onEdit() },
      ...groups.map(group),
      this.#refusal,
      h("div", { class: "actions" }, this.#submit, !this.#isSchedule && reuse, reset),
    );
  }

  #onEdit() {
    this.#edits++;
    this.#listeners.onChange(this.#fields.draft());
    this.#showPreview();
  }

  #showPreview() {
    const body = this.#fields.body();
    refill(this.#json, body.slice(0, PREVIEW_LENGTH), body.length > PREVIEW_LENGTH && "…");
    const gaps = this.#fields.all.filter((field) => field.tryRead().fault).map(({ label }) => label);
    refill(this.#gaps, gaps.length > 0 && `Still to fill in: ${gaps.join(", ")}.`);
  }

  async #send() {
    if (this.#submit.ariaBusy) return;
    fill(this.#refusal);
    const faulty = this.#fields.all.filter((field) => !field.check());
    if (faulty.length) return this.#checkTheRest(faulty);
    this.#submit.ariaBusy = "true";
    try {
      this.#listeners.onAccepted(await this.#post(this.#fields.body()));
    } catch (error) {
      this.#showRefusal(error);
    }
    this.#submit.ariaBusy = null;
  }

  /**
   * Gives the address of what was made.
   * @param {string} body
   */
  async #post(body) {
    if (this.#isSchedule) return address("schedules", (await api.addSchedule(body)).id);
    const { data } = this.#fields.draft();
    const { hashcode } = await api.request(body);
    if (data.size) session.sentRows.set(hashcode, data);
    return address("reports", hashcode);
  }

  /**
   * Only the server can judge the other fields, and the user should hear of every mistake at once.
   * @param {Field<unknown>[]} faulty
   */
  async #checkTheRest(faulty) {
    faulty[0]?.focus();
    const edits = this.#edits;
    const refusal = await this.#post(this.#fields.body(CHECK_ONLY)).catch((error) => error);
    if (!(refusal instanceof Problem) || edits !== this.#edits) return;
    const others = this.#fields.all.filter((field) => !faulty.includes(field));
    complainAt(others, refusal.errors);
  }

  /** @param {unknown} error */
  #showRefusal(error) {
    const errors = error instanceof Problem ? error.errors : [];
    const { all } = this.#fields;
    complainAt(all, errors)[0]?.focus();
    const unplaced = errors.filter(({ field }) => !all.some(({ path }) => path === field));
    const messages = errors.length ? unplaced.map(({ detail }) => detail) : [reason(error)];
    fill(this.#refusal, ...messages.map((message) => callout("bad", message)));
  }
}

/**
 * Shows each error at its field, and gives the fields that have one.
 * @param {Field<unknown>[]} fields
 * @param {FieldError[]} errors
 */
function complainAt(fields, errors) {
  return fields.filter((field) => {
    const own = errors.filter((error) => error.field === field.path);
    field.complain(own.map(({ detail }) => capitalized(detail.replace(`${field.path}: `, ""))).join("\n"));
    return own.length > 0;
  });
}
