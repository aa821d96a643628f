// Sends an event again, and follows it until the receiver has answered.

/** @import { OutboxEvent } from "./types.js" */

import { api } from "./api.js";
import { notify } from "./notices.js";
import { session } from "./session.js";

/** A receiver has 15 seconds to answer, and the event may first wait in a queue. */
const FOLLOW_FOR = 30_000;
const PAUSE = 500;

/**
 * @param {string} id
 * @param {string} name What the notice calls the event.
 */
export async function resend(id, name) {
  // The list's copy may be seconds old, and a failure since then must not pass for this try's.
  const { retry_count: failures } = await api.event(id);
  const isWaiting = (/** @type {OutboxEvent} */ event) => event.state === "pending" && event.retry_count <= failures;
  const deadline = performance.now() + FOLLOW_FOR;
  let event = await api.resend(id);
  if (isWaiting(event)) notify("warn", `Sending ${name}…`, id);
  try {
    while (isWaiting(event) && performance.now() < deadline) {
      await session.sleep(PAUSE);
      event = await api.event(id);
    }
  } finally {
    if (isWaiting(event)) notify("warn", `No outcome yet of ${name}. It is under Pending until it has one.`, id);
  }
  if (event.state === "history") notify("good", `Sent ${name}.`, id);
  else if (event.state === "dead") notify("bad", `Gave up on ${name}: ${event.last_error}`, id);
  else if (!isWaiting(event)) notify("bad", `Could not send ${name}, and will try again: ${event.last_error}`, id);
}
