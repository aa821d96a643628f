// Buttons that call the API.

/** @import { Attributes } from "./dom.js" */
/** @import { Report } from "./types.js" */

import { api } from "./api.js";
import { guardLastClick, REPEAT_WINDOW } from "./clicks.js";
import { h } from "./dom.js";
import { notify } from "./notices.js";
import { session } from "./session.js";
import { reason } from "./text.js";

/**
 * Ignores presses while `action` runs and for a moment after, and tells of its failure. It is not disabled, since that
 * would drop the focus.
 * @param {string} label
 * @param {() => Promise<unknown>} action Gives false if the user chose not to go on.
 * @param {Attributes} [attributes]
 */
export function actionButton(label, action, attributes = {}) {
  const button = h("button", { type: "button", ...attributes }, label);
  button.addEventListener("click", async () => {
    if (button.ariaBusy || button.closest("[aria-disabled]")) return;
    button.ariaBusy = "true";
    guardLastClick();
    const outcome = await action().catch((error) => notify("bad", reason(error)));
    if (outcome !== false) {
      guardLastClick();
      await session.sleep(REPEAT_WINDOW);
    }
    button.ariaBusy = null;
  });
  return button;
}

/**
 * A link lasts minutes, so the report is read again. The file may be on S3, where only a navigation can reach it.
 * @param {Report} report
 */
export async function download({ hashcode }) {
  const { file } = await api.report(hashcode);
  if (!file) throw new Error("This report has no file.");
  location.assign(file.url);
}

/** @param {Report} report */
export async function cancel({ hashcode }) {
  const { status } = await api.cancel(hashcode);
  if (status === "cancelled") notify("good", "The report is cancelled.");
  else notify("bad", `The report had already ${status}.`);
}
