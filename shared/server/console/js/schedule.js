// One schedule: what it asks for, its next runs and its past ones.

/** @import { Terms } from "./parts.js" */
/** @import { Catalog, Deliver, Schedule, Screen } from "./types.js" */

import { actionButton } from "./actions.js";
import { address, currentAddress } from "./address.js";
import { api, Problem } from "./api.js";
import { h, refill } from "./dom.js";
import { backLink, badge, callout, definitionOf, heading, panel, terms, titleOf, valueTerms } from "./parts.js";
import { poll } from "./poll.js";
import { runsOf } from "./runs.js";
import { pauseOrResume, removeIfSure, renew, runNow } from "./schedule-actions.js";
import { stateOf, targetOf, tickTime, timingOf } from "./schedule-parts.js";

const PAUSE = 5000;

/** @type {Record<string, string>} */
const WHY_NO_RUN = {
  lapsed: "None until it is renewed.",
  paused: "None until it is resumed.",
  manual: "It runs only by hand.",
  idle: "None before it ends or lapses.",
};

/** @type {Screen} */
export async function oneSchedule(visit) {
  const { catalog, subject, signal } = visit;
  const first = await api.schedule(subject);
  const runs = runsOf(visit, first);
  const reports = h("a", { href: address("reports", "", { schedule: subject }) }, "All its reports");
  const past = h("div", {}, h("div", { class: "subheading" }, h("h2", {}, "Past runs"), reports), await runs.start());
  const [status, timing] = [h("div", { role: "status" }), h("div")];
  const [buttons, notes] = [h("div", { class: "actions" }), h("div", { class: "notes" })];
  const [request, clock] = [h("dl"), h("dl")];

  /** @param {Schedule} schedule */
  const show = (schedule) => {
    refill(status, badge(stateOf(schedule)));
    refill(timing, ...timingOf(schedule));
    refill(buttons, ...buttonsFor(schedule, refresh));
    refill(notes, noteOn(schedule));
    refill(request, ...terms(requestOf(catalog, schedule)));
    refill(clock, ...terms(clockOf(schedule)));
    return PAUSE;
  };
  /** @param {unknown} error */
  const showGone = (error) => {
    if (!(error instanceof Problem && error.status === 404)) throw error;
    refill(status, badge("deleted"));
    refill(timing, "This schedule has been deleted.");
    for (const part of [buttons, notes, clock, past]) refill(part);
    return Infinity;
  };
  const refresh = () => {
    watcher.now();
    runs.refresh();
  };
  const watcher = poll(signal, () => api.schedule(subject).then(show, showGone), show(first));

  return h(
    "section",
    {},
    backLink(address("schedules"), "Schedules"),
    heading(titleOf(catalog, first.report), definitionOf(catalog, first.report)?.description),
    watcher.trouble,
    h("div", { class: "card outcome" }, h("div", { class: "state" }, status, timing), buttons, notes),
    h("div", { class: "halves" }, panel("Request", request), panel("Timing", clock)),
    past,
  );
}

/**
 * @param {Schedule} schedule
 * @param {() => void} refresh
 */
function buttonsFor(schedule, refresh) {
  const toggle = pauseOrResume(schedule);
  return [
    actionButton("Run now", () => runNow(schedule).finally(refresh), { class: "primary" }),
    toggle && actionButton(toggle[0], () => toggle[1]().finally(refresh)),
    schedule.lapses_at && actionButton("Renew", () => renew(schedule).finally(refresh)),
    !schedule.in_catalog && actionButton("Delete", () => removeAndLeave(schedule), { class: "danger" }),
  ];
}

/** @param {Schedule} schedule */
async function removeAndLeave(schedule) {
  if (!(await removeIfSure(schedule))) return false;
  // The user may have gone to another screen during the call.
  if (currentAddress().subject === schedule.id) location.replace(address("schedules"));
}

/** @param {Schedule} schedule */
function noteOn(schedule) {
  if (stateOf(schedule) === "lapsed")
    return callout("warn", "A schedule that is saved with a sign-in token lasts 90 days. Renew it to go on.");
  const file = h("code", {}, `schedules/${schedule.id}.toml`);
  return (
    schedule.in_catalog &&
    h("p", { class: "hint" }, "This is the catalog's. To change it, edit ", file, " and publish.")
  );
}

/**
 * @param {Catalog} catalog
 * @param {Schedule} schedule
 * @returns {Terms}
 */
function requestOf(catalog, schedule) {
  const { for_each, claims = {} } = schedule;
  return [
    ["Report", schedule.report],
    ["For each row of", for_each && titleOf(catalog, for_each.report)],
    ...valueTerms(schedule.params),
    ["Claims", Object.keys(claims).length > 0 && JSON.stringify(claims)],
    ["Format", definitionOf(catalog, schedule.report)?.formats.length !== 0 && schedule.format.toUpperCase()],
    ["Time zone", schedule.timezone],
    ["Columns", schedule.columns?.join(", ")],
    ["Sorted by", schedule.sort?.join(", ")],
    ["Locale", schedule.locale],
    ["File name", schedule.filename],
    ["User", schedule.user],
    ...schedule.deliver.flatMap(deliveryTerms),
    ["With no rows", schedule.if_empty === "skip" && "Not delivered"],
    ["Id", h("code", { class: "whole" }, schedule.id)],
  ];
}

/**
 * @param {Deliver} deliver
 * @returns {Terms}
 */
function deliveryTerms(deliver) {
  return [
    ["Delivered to", targetOf(deliver)],
    ["Subject", deliver.subject],
    ["Message", deliver.message],
  ];
}

/**
 * @param {Schedule} schedule
 * @returns {Terms}
 */
function clockOf(schedule) {
  const { cron, timezone, next_runs } = schedule;
  const next = next_runs.map((tick) => h("li", {}, tickTime(tick, timezone)));
  return [
    ["Next runs", next.length ? h("ol", { class: "ticks" }, ...next) : WHY_NO_RUN[stateOf(schedule)]],
    ["Cron", cron && h("code", {}, cron)],
    ["Starts", tickTime(schedule.starts_at, timezone)],
    ["Ends", tickTime(schedule.ends_at, timezone)],
    ["Lapses", tickTime(schedule.lapses_at, timezone)],
    [
      "After downtime",
      cron && (schedule.catch_up === "all" ? "Missed runs are made up" : "Only the latest is made up"),
    ],
  ];
}
