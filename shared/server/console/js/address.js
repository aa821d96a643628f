// The page's address, `#/SECTION/SUBJECT?QUERY`, and its entry in the browser's history.

/** @import { ScreenState } from "./session.js" */

import { randomId, session } from "./session.js";

/**
 * @param {string} section
 * @param {string} [subject]
 * @param {Record<string, string>} [query]
 */
export function address(section, subject, query = {}) {
  return `#/${section}${subject ? `/${encodeURIComponent(subject)}` : ""}${queryString(query)}`;
}

/**
 * Empty values are left out.
 * @param {Record<string, string>} values
 */
export function queryString(values) {
  const given = Object.entries(values).filter(([, value]) => value);
  return given.length ? `?${new URLSearchParams(given)}` : "";
}

export function currentAddress() {
  const [path = "", ...query] = location.hash.split("?");
  const [, section = "", subject = ""] = path.split("/");
  return { path, section, subject, query: new URLSearchParams(query.join("?")) };
}

/**
 * Changes the address and keeps the screen.
 * @param {string} to
 */
export function replaceAddress(to) {
  history.replaceState(history.state, "", to);
}

/** The query of a history entry from an earlier sign-in holds what that caller typed. */
export function dropEarlierQuery() {
  if (history.state && history.state.signIn !== session.id)
    history.replaceState(null, "", currentAddress().path || null);
}

/**
 * Marks the current history entry as this session's, and gives its screen's state.
 * @returns {ScreenState}
 */
export function adoptHistoryEntry() {
  dropEarlierQuery();
  if (!history.state) history.replaceState({ signIn: session.id, id: randomId() }, "");
  const state = session.screens.get(history.state.id) ?? {};
  session.screens.set(history.state.id, state);
  return state;
}

export function forgetScreenState() {
  session.screens.delete(history.state?.id);
}
