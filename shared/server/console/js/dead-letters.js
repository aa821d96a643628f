// Every caller's reports that ran out of attempts.

/** @import { Column } from "./listing.js" */
/** @import { Reasons } from "./redrive.js" */
/** @import { Catalog, Report, Screen } from "./types.js" */

import { actionButton } from "./actions.js";
import { address } from "./address.js";
import { api } from "./api.js";
import { h } from "./dom.js";
import { Listing } from "./listing.js";
import { confirmed } from "./notices.js";
import { emptyState, failureText, heading, jsonDetails, time, titleOf } from "./parts.js";
import { redrive, redriveAll } from "./redrive.js";

/** @type {Screen} */
export async function deadLetters(visit) {
  /** @type {Reasons} */
  const skipped = new Map();
  const all = actionButton("Redrive all", () => redriveAllIfSure(skipped).finally(listing.refresh), {
    class: "primary",
  });
  /** @type {Listing<Report>} */
  const listing = new Listing(visit, {
    label: "Dead letters",
    load: api.deadLetters,
    key: (report) => report.hashcode,
    columns: columns(visit.catalog, skipped),
    empty: () => emptyState("No dead letters", "No report has run out of attempts."),
    onShown: (reports) => all.toggleAttribute("hidden", !reports.length),
  });
  const lead = "Reports that ran out of attempts. Fix the cause, then redrive them: each keeps its hashcode.";
  return h("section", {}, heading("Dead letters", lead, all), await listing.start());
}

/** @param {Reasons} skipped */
async function redriveAllIfSure(skipped) {
  const consequence = "Every caller's dead letters run again, including those on other pages.";
  return (await confirmed("Redrive all dead letters?", consequence, "Redrive")) && redriveAll(skipped);
}

/**
 * @param {Catalog} catalog
 * @param {Reasons} skipped
 * @returns {Column<Report>[]}
 */
function columns(catalog, skipped) {
  return [
    { label: "Report", kind: "main", cell: (report) => summary(catalog, report) },
    {
      label: "Error",
      kind: "wide",
      cell: ({ error, hashcode }) => [error && failureText(error), whySkipped(skipped.get(hashcode))],
    },
    { label: "Attempts", kind: "number", cell: (report) => [String(report.attempts)] },
    { label: "Failed", cell: (report) => [time(report.finished_at)] },
    {
      label: "Actions",
      kind: "buttons",
      cell: (report, action) => [action("Redrive", () => redrive(report, skipped))],
    },
  ];
}

/** @param {string | undefined} reason */
function whySkipped(reason) {
  return reason && h("span", { class: "sub warn" }, `Not redriven: ${reason}`);
}

/**
 * Only its owner can open a report, so the row holds what an operator needs.
 * @param {Catalog} catalog
 * @param {Report} report
 */
function summary(catalog, report) {
  const { hashcode, caller, user, format, timezone, params, columns, sort, locale } = report;
  const title = titleOf(catalog, report.report);
  return [
    caller === catalog.caller ? h("a", { href: address("reports", hashcode) }, title) : h("strong", {}, title),
    h("span", { class: "sub" }, `by ${caller}`, user && ` for ${user}`),
    jsonDetails("Request", { hashcode, report: report.report, params, format, timezone, columns, sort, locale }),
  ];
}
