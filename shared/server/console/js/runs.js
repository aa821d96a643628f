// A schedule's past runs, newest first.

/** @import { Counts, FailedRow, Run, Schedule, Visit } from "./types.js" */

import { address } from "./address.js";
import { api } from "./api.js";
import { h } from "./dom.js";
import { Listing } from "./listing.js";
import { badge, emptyState, failureText, isActive } from "./parts.js";
import { tickTime } from "./schedule-parts.js";
import { count } from "./text.js";

/** @type {(keyof Counts)[]} */
const COUNTED = ["succeeded", "failed", "cancelled", "running", "queued"];

/**
 * @param {Visit} visit
 * @param {Schedule} schedule
 * @returns {Listing<Run>}
 */
export function runsOf(visit, { id, timezone }) {
  return new Listing(visit, {
    label: "Past runs",
    load: (cursor) => api.runs(id, cursor),
    key: ({ tick, by_hand, hashcode }) => `${tick} ${by_hand && hashcode}`,
    columns: [
      { label: "Run", kind: "main", cell: (run) => summary(run, timezone) },
      { label: "Status", cell: (run) => [badge(run.status)] },
      { label: "Outcome", kind: "wide", cell: outcome },
      { label: "Links", kind: "buttons", cell: (run) => [reportLink(run)] },
    ],
    empty: () => emptyState("No runs yet", "Each run is listed here for 90 days."),
    isChanging: isActive,
  });
}

/**
 * @param {Run} run
 * @param {string} zone
 */
function summary({ tick, by_hand }, zone) {
  return [h("strong", {}, tickTime(tick, zone)), by_hand && h("span", { class: "sub" }, "by hand")];
}

/**
 * The own report of a `for_each` is the list of its rows.
 * @param {Run} run
 */
function reportLink({ hashcode, counts }) {
  return hashcode && h("a", { href: address("reports", hashcode) }, counts ? "Open the list" : "Open the report");
}

/** @param {Run} run */
function outcome({ status, ticks = 1, error, counts, failures = [] }) {
  if (status === "missed")
    return [ticks > 1 ? `${count(ticks, "run")}, from this one on, were not made.` : "This run was not made."];
  return [
    counts && h("div", {}, tally(counts)),
    error && failureText(error),
    failures.length > 0 && failedRows(failures, counts?.failed ?? 0),
  ];
}

/** @param {Counts} counts */
function tally(counts) {
  const parts = COUNTED.filter((name) => counts[name]).map((name) => `${counts[name].toLocaleString()} ${name}`);
  return parts.join(" · ") || "No reports";
}

/**
 * A run keeps only its first few.
 * @param {FailedRow[]} failures
 * @param {number} total
 */
function failedRows(failures, total) {
  const items = failures
    .toSorted((a, b) => a.row - b.row)
    .map(({ row, hashcode, error }) =>
      h("li", {}, h("a", { href: address("reports", hashcode) }, `Row ${row}`), " ", failureText(error)),
    );
  const label = total > failures.length ? `${failures.length} of the failed rows` : "Failed rows";
  return h("details", {}, h("summary", {}, label), h("ul", { class: "failed-rows" }, ...items));
}
