// Short messages over the page, and questions that need a yes.

import { byId, fill, h, newId } from "./dom.js";

const SHOWN_FOR = 5000;
const MOST_SHOWN = 3;

/**
 * Replaces the last notice on the same topic. Any but good news stays until then, or until it is dismissed.
 * @param {"good" | "warn" | "bad"} tone
 * @param {string} message
 * @param {string} [topic]
 */
export function notify(tone, message, topic = "") {
  const notice = h("div", { class: `notice ${tone}`, "data-topic": topic }, h("span", {}, message));
  notice.append(h("button", { class: "quiet", "aria-label": "Dismiss", onclick: () => notice.remove() }, "×"));
  const notices = byId("notices");
  notices.querySelector(`[data-topic="${CSS.escape(topic)}"]`)?.remove();
  notices.append(notice);
  if (notices.childElementCount > MOST_SHOWN) notices.firstElementChild?.remove();
  if (tone === "good") setTimeout(() => notice.remove(), SHOWN_FOR);
}

export function clearNotices() {
  fill(byId("notices"));
  closeDialogs();
}

/** Answers no to any open question. */
export function closeDialogs() {
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
}

/**
 * @param {string} question
 * @param {string} consequence
 * @param {string} verb
 * @returns {Promise<boolean>}
 */
export function confirmed(question, consequence, verb) {
  const id = newId();
  const dialog = h("dialog", { "aria-labelledby": id }, h("h2", { id }, question), h("p", {}, consequence));
  const no = h("button", { autofocus: true, onclick: () => dialog.close() }, "Go back");
  const yes = h("button", { class: "primary", onclick: () => dialog.close("yes") }, verb);
  dialog.append(h("div", { class: "actions" }, no, yes));
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.addEventListener("close", () => {
      dialog.remove();
      resolve(dialog.returnValue === "yes");
    });
  });
}
