// Runs dead letters again, and tells which were skipped and why.

/** @import { Redriven, Report } from "./types.js" */

import { api } from "./api.js";
import { notify } from "./notices.js";
import { count } from "./text.js";

const MOST_CALLS_FOR_ONE = 5;
const MOST_REASONS_SHOWN = 3;

/**
 * Why each report was skipped, by hashcode.
 * @typedef {Map<string, string>} Reasons
 */

/**
 * @param {Report} report
 * @param {Reasons} [skipped] Is brought up to date.
 */
export async function redrive({ hashcode }, skipped = new Map()) {
  for (let calls = 0; calls < MOST_CALLS_FOR_ONE; calls++) {
    const answer = await api.redrive([hashcode]);
    record(answer, skipped);
    if (answer.redriven.length) return notify("good", "The report is queued again.");
    if (answer.skipped.length) return notify("bad", `The report was not redriven: ${skipped.get(hashcode)}`);
    if (!answer.more) break;
  }
  notify("bad", "The server ran out of time before it reached the report. Try again.");
}

/** @param {Reasons} skipped Is brought up to date. */
export async function redriveAll(skipped) {
  const redriven = new Set();
  skipped.clear();
  /** @type {Redriven} */
  let answer;
  let before;
  // While the cause lasts, reports die again as fast as they are reopened, so a round with no new one is the last.
  do {
    before = redriven.size + skipped.size;
    answer = await api.redrive();
    record(answer, skipped);
    for (const hashcode of answer.redriven) redriven.add(hashcode);
  } while (answer.more && redriven.size + skipped.size > before);
  const lines = [`Queued ${count(redriven.size, "report")} again.`, ...summaryOf(skipped)];
  if (answer.more) lines.push("The server ran out of time, so some may be left.");
  notify(lines.length > 1 ? "warn" : "good", lines.join("\n"));
}

/**
 * @param {Redriven} answer
 * @param {Reasons} skipped
 */
function record(answer, skipped) {
  for (const hashcode of answer.redriven) skipped.delete(hashcode);
  for (const hashcode of answer.skipped) skipped.set(hashcode, answer.reasons?.[hashcode] ?? "it is not a dead letter");
}

/** @param {Reasons} skipped */
function summaryOf(skipped) {
  if (!skipped.size) return [];
  const reasons = [...new Set(skipped.values())];
  const lines = [`Skipped ${count(skipped.size, "report")}:`, ...reasons.slice(0, MOST_REASONS_SHOWN)];
  return reasons.length > MOST_REASONS_SHOWN ? [...lines, "The list gives each report's reason."] : lines;
}
