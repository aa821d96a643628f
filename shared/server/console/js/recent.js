// The caller's reports, newest first.

/** @import { Column, RowAction } from "./listing.js" */
/** @import { Catalog, Report, Screen } from "./types.js" */

import { cancel, download } from "./actions.js";
import { address } from "./address.js";
import { api } from "./api.js";
import { h } from "./dom.js";
import { Filters } from "./filters.js";
import { Listing } from "./listing.js";
import {
  badge,
  definitionOf,
  emptyState,
  failureText,
  heading,
  isActive,
  isOwn,
  paramsSummary,
  runTime,
  time,
  titleOf,
} from "./parts.js";
import { count, size } from "./text.js";

/** @type {Screen} */
export async function recent(visit) {
  const { catalog } = visit;
  const filters = new Filters(visit, () => listing.restart());
  /** @type {Listing<Report>} */
  const listing = new Listing(visit, {
    label: "Recent reports",
    load: (cursor) => api.reports(filters.values, cursor),
    key: (report) => report.hashcode,
    columns: columns(catalog),
    empty: () => (filters.isSet ? emptyState("No report matches", "Try fewer filters.") : noReportsYet()),
    isChanging: isActive,
  });
  const list = await listing.start();
  return h("section", {}, heading("Recent reports", "Each is kept until it expires."), filters.element, list);
}

function noReportsYet() {
  const link = h("a", { href: address("new") }, "Ask for one");
  return emptyState("No reports yet", link, ", and it will be listed here.");
}

/**
 * @param {Catalog} catalog
 * @returns {Column<Report>[]}
 */
function columns(catalog) {
  return [
    { label: "Report", kind: "main", cell: (report) => summary(catalog, report) },
    { label: "Status", cell: (report) => [badge(report.status)] },
    { label: "Format", cell: (report) => [formatOf(catalog, report)] },
    { label: "Requested", cell: (report) => [time(report.created_at)] },
    { label: "Duration", kind: "number", cell: (report) => [runTime(report)] },
    { label: "Rows", kind: "number", cell: (report) => [amounts(report)?.rows?.toLocaleString()] },
    { label: "Size", kind: "number", cell: (report) => [sizeOf(report)] },
    { label: "Actions", kind: "buttons", cell: (report, action) => [button(report, action)] },
  ];
}

/**
 * @param {Catalog} catalog
 * @param {Report} report
 */
function summary(catalog, report) {
  const failure = report.error ?? report.last_error;
  const undelivered = report.deliveries?.filter(({ status }) => status === "failed").length ?? 0;
  return [
    h("a", { href: address("reports", report.hashcode) }, titleOf(catalog, report.report)),
    report.user && h("span", { class: "sub one-line" }, `for ${report.user}`),
    paramsSummary(report),
    failure && h("span", { class: "sub two-lines" }, failureText(failure)),
    undelivered > 0 && h("span", { class: "sub bad" }, `Not delivered to ${count(undelivered, "receiver")}`),
    report.warnings.length > 0 && h("span", { class: "sub warn" }, count(report.warnings.length, "warning")),
  ];
}

/**
 * A remote service decides its own kind of file.
 * @param {Catalog} catalog
 * @param {Report} report
 */
function formatOf(catalog, report) {
  const isRemote = definitionOf(catalog, report.report)?.formats.length === 0;
  return (report.file?.name.split(".").at(-1) ?? (isRemote ? "" : report.format)).toUpperCase();
}

/** @param {Report} report */
function amounts(report) {
  return report.status === "running" && report.progress.bytes > 0 ? report.progress : report.file;
}

/** @param {Report} report */
function sizeOf(report) {
  const made = amounts(report);
  return made && size(made.bytes);
}

/**
 * @param {Report} report
 * @param {RowAction} action
 */
function button(report, action) {
  if (isActive(report)) return isOwn(report) && action("Cancel", () => cancel(report));
  return report.file && action("Download", () => download(report));
}
