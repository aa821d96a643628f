// Pieces that the screens of schedules share.

/** @import { Deliver, ListedSchedule } from "./types.js" */

import { cronInWords } from "./cron.js";
import { h } from "./dom.js";
import { momentIn } from "./text.js";

/** @param {ListedSchedule} schedule */
export function stateOf({ paused, cron, next_runs, lapses_at }) {
  if (lapses_at && Date.parse(lapses_at) <= Date.now()) return "lapsed";
  if (paused) return "paused";
  if (!cron) return "manual";
  return next_runs.length ? "active" : "idle";
}

/** @param {ListedSchedule} schedule */
export function timingOf({ cron, timezone }) {
  const words = cronInWords(cron ?? "") ?? h("code", {}, cron);
  return [h("span", {}, words), cron && h("span", { class: "sub" }, timezone)];
}

/**
 * A tick is shown in its schedule's zone, so that it reads as the cron does.
 * @param {string | null | undefined} timestamp
 * @param {string} zone
 */
export function tickTime(timestamp, zone) {
  return timestamp && h("time", { datetime: timestamp, title: timestamp }, momentIn(timestamp, zone));
}

/** @param {Deliver} deliver */
export function targetOf({ destination, to }) {
  return to?.length ? to.join(", ") : destination;
}
