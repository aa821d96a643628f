// Shows the screen that the address names, inside the page's frame.

/** @import { ScreenState } from "./session.js" */
/** @import { Catalog, Screen } from "./types.js" */

import { address, adoptHistoryEntry, currentAddress, dropEarlierQuery, forgetScreenState } from "./address.js";
import { api, Problem } from "./api.js";
import { pickReport } from "./catalog.js";
import { deadLetters } from "./dead-letters.js";
import { byId, fill, focusHeading, h } from "./dom.js";
import { events } from "./events.js";
import { newReport } from "./new-report.js";
import { clearNotices, closeDialogs } from "./notices.js";
import { callout, hasSchedules, heading } from "./parts.js";
import { recent } from "./recent.js";
import { oneReport } from "./report.js";
import { oneSchedule } from "./schedule.js";
import { schedules } from "./schedules.js";
import { checkCaller, session, signOut } from "./session.js";
import { signInScreen } from "./sign-in.js";
import { reason } from "./text.js";

/** @param {Catalog} catalog */
const isOperator = (catalog) => catalog.operator;

/** @type {{name: string, label: string, index: Screen, one: Screen, isOffered?: (catalog: Catalog) => boolean}[]} */
const SECTIONS = [
  { name: "new", label: "New report", index: pickReport, one: newReport },
  { name: "reports", label: "Recent", index: recent, one: oneReport },
  { name: "schedules", label: "Schedules", index: schedules, one: oneSchedule, isOffered: hasSchedules },
  { name: "dead-letters", label: "Dead letters", index: deadLetters, one: deadLetters, isOffered: isOperator },
  { name: "events", label: "Events", index: events, one: events, isOffered: isOperator },
];

/** @type {Record<number, string>} */
const TROUBLE = { 0: "No connection", 403: "Not allowed", 404: "Not found", 410: "Expired" };

let visit = new AbortController();

/** Stops the polling of the screen that is being left, and drops any that is still loading. */
export function leaveScreen() {
  visit.abort();
  visit = new AbortController();
  return visit.signal;
}

/** Removes all that the page shows of a caller. */
export function clearPage() {
  for (const id of ["sections", "caller", "screen"]) fill(byId(id));
  clearNotices();
  document.title = "reportq";
}

export async function navigate() {
  const signal = leaveScreen();
  closeDialogs();
  byId("screen").ariaBusy = "true";
  const { screen, state } = await load(signal).catch((error) => ({ screen: troubleScreen(error), state: undefined }));
  if (signal.aborted) return;
  show(screen);
  focusHeading();
  if (state) keepScroll(state, signal);
}

/** @param {AbortSignal} signal */
async function load(signal) {
  const catalog = await api.catalog();
  signal.throwIfAborted();
  checkCaller(catalog.caller);
  const state = adoptHistoryEntry();
  const { section: name, subject, query } = currentAddress();
  const section = SECTIONS.find((each) => each.name === (name || "new"));
  showFrame(catalog, section?.name);
  if (!section) throw new Problem(404, "The console has no such page.");
  const draw = subject ? section.one : section.index;
  return { screen: await draw({ catalog, subject: decodeURIComponent(subject), query, state, signal }), state };
}

/**
 * The browser would restore the position too early, before the screen has loaded.
 * @param {ScreenState} state
 * @param {AbortSignal} signal
 */
function keepScroll(state, signal) {
  scrollTo(0, state.scroll ?? 0);
  signal.addEventListener("abort", () => {
    state.scroll = scrollY;
  });
}

export function askForToken() {
  const wasRefused = session.token !== "";
  leaveScreen();
  signOut();
  dropEarlierQuery();
  show(signInScreen(wasRefused, navigate));
  document.querySelector("input")?.focus();
}

function signOutAndGoHome() {
  leaveScreen();
  signOut();
  location.assign("/");
}

/** @param {HTMLElement} screen */
function show(screen) {
  fill(byId("screen"), screen);
  byId("screen").ariaBusy = null;
  document.title = `${screen.querySelector("h1")?.textContent} · reportq`;
  scrollTo(0, 0);
}

/**
 * @param {Catalog} catalog
 * @param {string} [current]
 */
function showFrame(catalog, current) {
  const { caller, operator } = catalog;
  const links = SECTIONS.filter(({ isOffered }) => isOffered?.(catalog) ?? true).map(({ name, label }) =>
    h("a", { href: address(name), "aria-current": name === current && "page", onclick: restartIfCurrent }, label),
  );
  fill(byId("sections"), ...links);
  fill(
    byId("caller"),
    h("span", { class: "one-line", title: caller }, caller),
    operator && h("span", { class: "tag" }, "operator"),
    session.token && h("button", { class: "quiet", onclick: signOutAndGoHome }, "Sign out"),
  );
}

/**
 * A link to the current address keeps its history entry, and so would keep the list's page.
 * @param {Event} event
 */
function restartIfCurrent({ currentTarget }) {
  if (currentTarget instanceof HTMLAnchorElement && currentTarget.hash === location.hash) forgetScreenState();
}

/** @param {unknown} error */
function troubleScreen(error) {
  const title = (error instanceof Problem && TROUBLE[error.status]) || "Something went wrong";
  const isFinal = error instanceof Problem && !error.isTransient;
  const way = isFinal
    ? h("a", { href: address("new") }, "Ask for a report")
    : h("button", { onclick: navigate }, "Try again");
  return h("section", {}, heading(title), callout("bad", reason(error)), h("p", { class: "way-out" }, way));
}
