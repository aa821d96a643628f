// The screen that holds one definition's form.

/** @import { Draft } from "./draft.js" */
/** @import { Definition, Purpose, Screen, Visit } from "./types.js" */

import { address } from "./address.js";
import { api, Problem } from "./api.js";
import { fill, focusHeading, h } from "./dom.js";
import { blankDraft, draftOf } from "./draft.js";
import { backLink, callout, definitionOf, hasSchedules, heading, tabs } from "./parts.js";
import { RequestForm } from "./request-form.js";
import { session } from "./session.js";

/** @type {Screen} */
export async function newReport(visit) {
  const { catalog, subject, query, state, signal } = visit;
  const definition = definitionOf(catalog, subject);
  if (!definition) throw new Problem(404, `There is no report named ${subject}.`);
  const body = h("div", { class: "with-aside" });
  const { drafts } = session;
  // A schedule has no inline rows.
  const canSchedule = hasSchedules(catalog) && !definition.inline_tables.length;
  const purpose = canSchedule && query.get("as") === "schedule" ? "schedule" : "report";

  /** @param {Draft} draft */
  const onChange = (draft) => {
    state.draft = draft;
    drafts.set(subject, draft);
  };
  const onReset = () => {
    drafts.delete(subject);
    showForm(blankDraft());
    focusHeading();
  };
  /** @param {string} page */
  const onAccepted = (page) => signal.aborted || location.assign(page);
  /** @param {Draft} draft */
  const showForm = (draft) => {
    state.draft = draft;
    const form = new RequestForm({ definition, destinations: catalog.destinations ?? [], purpose }, draft, {
      onChange,
      onReset,
      onAccepted,
    });
    const lead = h("p", { class: "hint" }, "The same request, as a program sends it.");
    fill(body, form.element, h("aside", {}, h("h2", {}, `POST /${purpose}s`), lead, form.preview));
  };

  const purposes = purposeTabs(subject, purpose);
  // The other tab starts from what this one holds, even a copy of a report that has not been edited.
  purposes.addEventListener("click", () => state.draft && drafts.set(subject, state.draft));

  showForm(state.draft ?? (await firstDraft(definition, visit)));
  return h(
    "section",
    {},
    backLink(address("new"), "All reports"),
    heading(definition.title, definition.description, canSchedule && purposes),
    claimsAdvice(definition, catalog.caller),
    sectionList(definition),
    body,
  );
}

/** @param {Definition} definition */
function sectionList({ sections = [] }) {
  const items = sections.map(({ title, description }) =>
    h("li", { dir: "auto" }, title, description && h("span", { class: "sub" }, description)),
  );
  return items.length ? h("ol", { class: "card sections", "aria-label": "Sections" }, ...items) : null;
}

/**
 * @param {string} name
 * @param {Purpose} purpose
 */
function purposeTabs(name, purpose) {
  return tabs("When", [
    { label: "Once", href: address("new", name), isCurrent: purpose === "report" },
    { label: "On a schedule", href: address("new", name, { as: "schedule" }), isCurrent: purpose === "schedule" },
  ]);
}

/**
 * `?from=HASHCODE` starts from that report.
 * @param {Definition} definition
 * @param {Visit} visit
 */
async function firstDraft(definition, { query }) {
  const from = query.get("from");
  if (!from) return session.drafts.get(definition.name) ?? blankDraft();
  const report = await api.report(from);
  if (report.report !== definition.name) throw new Problem(404, `That report is not a run of ${definition.name}.`);
  return draftOf(definition, report);
}

/**
 * @param {Definition} definition
 * @param {string} caller
 */
function claimsAdvice({ missing_claims: claims = [] }, caller) {
  if (!claims.length) return null;
  const [noun, pronoun] = claims.length === 1 ? ["claim", "it"] : ["claims", "them"];
  const command = h("code", {}, `reportq serve ${claims.map((claim) => `--claim ${claim}=VALUE`).join(" ")}`);
  const remedy =
    caller === "local"
      ? [`To get ${pronoun}, start the server with `, command, "."]
      : [`Ask an operator to add ${pronoun} to your token, or to your entry in the callers file.`];
  return callout(
    "warn",
    `You cannot run this report without the ${noun} `,
    h("code", {}, claims.join(", ")),
    ". ",
    ...remedy,
  );
}
