// One report: its progress, then its file and its deliveries, or its error.

/** @import { Terms } from "./parts.js" */
/** @import { Catalog, Report, Screen } from "./types.js" */

import { actionButton, cancel, download } from "./actions.js";
import { address, currentAddress } from "./address.js";
import { api, Problem } from "./api.js";
import { deliveriesTable, isBeingSent } from "./deliveries.js";
import { h, refill } from "./dom.js";
import { confirmed, notify } from "./notices.js";
import {
  backLink,
  badge,
  callout,
  definitionOf,
  failureText,
  heading,
  isActive,
  isOwn,
  panel,
  runTime,
  terms,
  time,
  titleOf,
  valueTerms,
} from "./parts.js";
import { poll } from "./poll.js";
import { redrive } from "./redrive.js";
import { session } from "./session.js";
import { count, size } from "./text.js";

/** The get waits on the server, and answers the moment that the report ends. */
const WAIT_SECONDS = 1;
/** A report that has ended can still expire, or be deleted or redriven by someone else. */
const ENDED_PAUSE = 5000;
const SENDING_PAUSE = 1000;

/** @type {Record<number, {state: string, words: string}>} */
const GONE = {
  404: { state: "deleted", words: "This report has been deleted, with its file." },
  410: { state: "expired", words: "This report has expired, and its file is gone." },
};

/** @type {Screen} */
export async function oneReport({ catalog, subject, signal }) {
  const first = await api.report(subject);
  const status = h("div", { role: "status" });
  const [progress, buttons] = [h("div", { class: "progress" }), h("div", { class: "actions" })];
  const [notes, facts] = [h("div", { class: "notes" }), h("dl")];
  const params = h("dl");
  const deliveries = deliveriesTable(catalog, () => refresh());
  let wait = 0;

  /** @param {Report} report */
  const show = (report) => {
    refill(status, badge(report.status));
    refill(progress, ...progressOf(report));
    refill(buttons, ...buttonsFor(catalog, report, refresh));
    refill(notes, ...notesOn(report));
    refill(facts, ...terms(factsOf(report)));
    refill(params, ...terms(paramsOf(report)));
    deliveries.show(report.deliveries ?? []);
    wait = isActive(report) ? WAIT_SECONDS : 0;
    if (isActive(report)) return 0;
    return report.deliveries?.some(isBeingSent) ? SENDING_PAUSE : ENDED_PAUSE;
  };
  /** @param {unknown} error */
  const showGone = (error) => {
    const gone = error instanceof Problem && GONE[error.status];
    if (!gone) throw error;
    refill(status, badge(gone.state));
    refill(progress, gone.words);
    refill(buttons, definitionOf(catalog, first.report) && h("a", { href: address("new", first.report) }, "Ask again"));
    refill(notes);
    deliveries.show([]);
    return Infinity;
  };
  const refresh = () => {
    wait = 0;
    watcher.now();
  };
  const watcher = poll(signal, () => api.report(subject, wait).then(show, showGone), show(first));

  return h(
    "section",
    {},
    backLink(address("reports"), "Recent reports"),
    heading(titleOf(catalog, first.report), definitionOf(catalog, first.report)?.description),
    watcher.trouble,
    h("div", { class: "card outcome" }, h("div", { class: "state" }, status, progress), buttons, notes),
    deliveries.element,
    h("div", { class: "halves" }, panel("Request", params), panel("Run", facts)),
  );
}

/** @param {Report} report */
function progressOf({ status, file, progress, last_error, error }) {
  const scanned = progress.scanned_bytes ? `, ${size(progress.scanned_bytes)} scanned` : "";
  if (file) return [h("strong", {}, file.name), h("span", { class: "sub" }, amount(file) + scanned)];
  if (status === "succeeded") return ["The file was made, but you may not fetch it."];
  if (status === "running" && (progress.bytes || progress.rows)) return [`${amount(progress)} so far${scanned}`];
  if (status === "running") return [`Working${scanned}…`];
  if (status === "queued") return [last_error ? "Waiting to be tried again…" : "Waiting for a worker…"];
  return [error?.redrivable ? "Out of attempts. An operator can redrive it." : "No file was made."];
}

/** @param {{rows: number | null, bytes: number}} made */
function amount({ rows, bytes }) {
  return rows === null ? size(bytes) : `${count(rows, "row")} · ${size(bytes)}`;
}

/**
 * @param {Catalog} catalog
 * @param {Report} report
 * @param {() => void} refresh
 */
function buttonsFor(catalog, report, refresh) {
  if (isActive(report)) return [isOwn(report) && actionButton("Cancel", () => cancel(report).finally(refresh))];
  const canRedrive = catalog.operator && report.error?.redrivable;
  const edit = () => location.assign(address("new", report.report, { from: report.hashcode }));
  return [
    report.file && actionButton("Download", () => download(report).finally(refresh), { class: "primary" }),
    canRedrive && actionButton("Redrive", () => redrive(report).finally(refresh), { class: "primary" }),
    definitionOf(catalog, report.report) && h("button", { onclick: edit }, "Edit and run again"),
    isOwn(report) && actionButton("Delete", () => removeIfSure(report), { class: "danger" }),
  ];
}

/** @param {Report} report */
async function removeIfSure(report) {
  if (!(await confirmed("Delete this report?", "Its file is removed, and its links stop working.", "Delete")))
    return false;
  await api.remove(report.hashcode);
  session.sentRows.delete(report.hashcode);
  notify("good", "The report is deleted.");
  // The user may have gone to another screen during the call.
  if (currentAddress().subject === report.hashcode) location.replace(address("reports"));
}

/** @param {Report} report */
function notesOn(report) {
  const { error, last_error, warnings } = report;
  return [
    isActive(report) && h("div", { class: "bar", role: "progressbar", "aria-label": "Progress" }),
    error && callout("bad", failureText(error)),
    last_error && callout("warn", "The last attempt failed: ", failureText(last_error)),
    ...warnings.map((warning) => callout("warn", warning)),
  ];
}

/**
 * @param {Report} report
 * @returns {Terms}
 */
function paramsOf(report) {
  const hashcode = h("code", { class: "whole" }, report.hashcode);
  return [
    ["Report", report.report],
    ...valueTerms(report.params),
    ["Time zone", report.timezone],
    ["Columns", report.columns?.join(", ")],
    ["Sorted by", report.sort?.join(", ")],
    ["Locale", report.locale],
    ["User", report.user],
    ["Hashcode", hashcode],
  ];
}

/**
 * @param {Report} report
 * @returns {Terms}
 */
function factsOf(report) {
  return [
    ["Schedule", report.schedule && h("a", { href: address("schedules", report.schedule) }, report.schedule)],
    ["Requested", time(report.created_at)],
    ["Started", time(report.started_at)],
    ["Duration", runTime(report)],
    ["Attempts", String(report.attempts)],
    ["Expires", time(report.expires_at)],
    ["SHA-256", report.file && h("code", { class: "whole" }, report.file.sha256)],
  ];
}
