// The caller's schedules. An operator also has the catalog's here, and a list of every caller's.

/** @import { Column, RowAction } from "./listing.js" */
/** @import { Catalog, ListedSchedule, Screen } from "./types.js" */

import { address } from "./address.js";
import { api } from "./api.js";
import { h } from "./dom.js";
import { Listing } from "./listing.js";
import { badge, emptyState, heading, paramsSummary, tabs, titleOf } from "./parts.js";
import { pauseOrResume, removeIfSure, runNow } from "./schedule-actions.js";
import { stateOf, targetOf, tickTime, timingOf } from "./schedule-parts.js";

/** @type {Screen} */
export async function schedules(visit) {
  const { catalog, query } = visit;
  const isOfAll = query.get("callers") === "all";
  /** @type {Listing<ListedSchedule>} */
  const listing = new Listing(visit, {
    label: "Schedules",
    load: isOfAll ? api.allSchedules : api.schedules,
    key: (schedule) => schedule.id,
    columns: columns(catalog),
    empty: () => (isOfAll ? emptyState("No schedules", "No caller has saved one.") : noSchedulesYet()),
  });
  const lead = isOfAll
    ? "Every caller's, without their parameters."
    : "Reports that are made and delivered on a clock.";
  const whose = tabs("Whose", [
    { label: "Yours and the catalog's", href: address("schedules"), isCurrent: !isOfAll },
    { label: "Every caller's", href: address("schedules", "", { callers: "all" }), isCurrent: isOfAll },
  ]);
  return h("section", {}, heading("Schedules", lead, catalog.operator && whose), await listing.start());
}

function noSchedulesYet() {
  const link = h("a", { href: address("new") }, "Pick a report");
  return emptyState("No schedules yet", link, ", and choose “On a schedule” above its form.");
}

/**
 * @param {Catalog} catalog
 * @returns {Column<ListedSchedule>[]}
 */
function columns(catalog) {
  return [
    { label: "Report", kind: "main", cell: (schedule) => summary(catalog, schedule) },
    { label: "Status", cell: (schedule) => [badge(stateOf(schedule))] },
    { label: "Repeats", kind: "wraps", cell: timingOf },
    { label: "Next run", kind: "wraps", cell: ({ next_runs, timezone }) => [tickTime(next_runs[0], timezone)] },
    { label: "Actions", kind: "buttons", cell: buttons },
  ];
}

/**
 * Only its owner can open a caller's schedule.
 * @param {Catalog} catalog
 * @param {ListedSchedule} schedule
 */
function summary(catalog, schedule) {
  const { id, caller, in_catalog, params = {}, deliver = [], for_each } = schedule;
  const title = titleOf(catalog, schedule.report);
  const canOpen = !caller || caller === catalog.caller;
  /** @param {string} text */
  const line = (text) => h("span", { class: "sub one-line" }, text);
  return [
    canOpen ? h("a", { href: address("schedules", id) }, title) : h("strong", {}, title),
    in_catalog && line(`${id}, in the catalog`),
    caller && line(`by ${caller}`),
    for_each && line(`for each row of ${titleOf(catalog, for_each.report)}`),
    paramsSummary({ params }),
    deliver.length > 0 && line(`to ${deliver.map(targetOf).join(", ")}`),
  ];
}

/**
 * @param {ListedSchedule} schedule
 * @param {RowAction} action
 */
function buttons(schedule, action) {
  if (schedule.caller) return [action("Delete", () => removeIfSure(schedule))];
  const toggle = pauseOrResume(schedule);
  return [toggle && action(...toggle), action("Run now", () => runNow(schedule))];
}
