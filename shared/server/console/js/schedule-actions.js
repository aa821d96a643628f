// What can be done with a schedule.

/** @import { ListedSchedule } from "./types.js" */

import { api } from "./api.js";
import { objectMembers } from "./json.js";
import { confirmed, notify } from "./notices.js";

/** @param {ListedSchedule} schedule */
export async function runNow({ id }) {
  const { status, error } = await api.runSchedule(id);
  if (status === "failed") notify("bad", `The run failed. ${error?.detail ?? ""}`);
  else notify("good", "A run has started.");
}

/**
 * The label and the work of the button that pauses or resumes. A schedule with no ticks needs neither.
 * @param {ListedSchedule} schedule
 * @returns {[string, () => Promise<void>] | null}
 */
export function pauseOrResume({ id, paused, cron, in_catalog }) {
  if (in_catalog || !(cron || paused)) return null;
  if (paused) return ["Resume", () => saveAgain(id, { paused: false }, "The schedule is resumed.")];
  return ["Pause", () => saveAgain(id, { paused: true }, "The schedule is paused.")];
}

/** @param {ListedSchedule} schedule */
export function renew({ id }) {
  return saveAgain(id, {}, "The schedule is renewed.");
}

/**
 * The page's copy may be old, so the schedule is read again. It stays text, since parsing would round its numbers.
 * @param {string} id
 * @param {{paused?: boolean}} changes
 * @param {string} done
 */
async function saveAgain(id, changes, done) {
  const members = new Map(objectMembers(await api.scheduleText(id)));
  for (const [key, value] of Object.entries(changes)) members.set(key, JSON.stringify(value));
  await api.replaceSchedule(id, `{${[...members].map(([key, text]) => `${JSON.stringify(key)}:${text}`).join(",")}}`);
  notify("good", done);
}

/**
 * Whether it was deleted.
 * @param {ListedSchedule} schedule One with a `caller` is from the operator's list.
 */
export async function removeIfSure({ id, caller }) {
  const question = caller ? `Delete this schedule of ${caller}?` : "Delete this schedule?";
  if (!(await confirmed(question, "It runs no more. The reports that it has made are kept.", "Delete"))) return false;
  await (caller ? api.removeAnySchedule(id) : api.removeSchedule(id));
  notify("good", "The schedule is deleted.");
  return true;
}
