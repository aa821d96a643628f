// Pieces that several screens show.

/** @import { Child } from "./dom.js" */
/** @import { Catalog, Failure, Report, Value } from "./types.js" */

import { h } from "./dom.js";
import { capitalized, duration, moment, shown } from "./text.js";

const SUMMARY_LENGTH = 200;
const OWN_SCHEDULE_PREFIX = "sch_";

/**
 * @param {string} title
 * @param {Child} [lead]
 * @param {Child[]} beside
 */
export function heading(title, lead, ...beside) {
  const words = h("div", {}, h("h1", { tabindex: -1, dir: "auto" }, title), lead && h("p", { class: "lead" }, lead));
  return h("div", { class: "heading" }, words, ...beside);
}

/**
 * @param {string} href
 * @param {string} label
 */
export function backLink(href, label) {
  return h("a", { class: "back", href }, label);
}

/**
 * @param {string} name
 * @param {{label: string, href: string, isCurrent: boolean}[]} links
 */
export function tabs(name, links) {
  const anchors = links.map(({ label, href, isCurrent }) =>
    h("a", { href, "aria-current": isCurrent && "page" }, label),
  );
  return h("nav", { class: "tabs", "aria-label": name }, ...anchors);
}

/**
 * @param {string} title
 * @param {HTMLElement} content
 */
export function panel(title, content) {
  return h("div", { class: "card" }, h("h2", {}, title), content);
}

/** @typedef {[Child, Child][]} Terms */

/**
 * The content of a `dl`, without the terms that have no value.
 * @param {Terms} pairs
 */
export function terms(pairs) {
  return pairs.flatMap(([term, value]) => (value ? [h("dt", {}, term), h("dd", {}, value)] : []));
}

/**
 * @param {Record<string, Value>} values
 * @returns {Terms}
 */
export function valueTerms(values) {
  return Object.entries(values).map(([name, value]) => [h("code", {}, name), shown(value)]);
}

/**
 * @param {string} title
 * @param {Child[]} advice
 */
export function emptyState(title, ...advice) {
  return h("div", { class: "card empty" }, h("h2", {}, title), h("p", {}, ...advice));
}

/**
 * @param {"bad" | "warn"} tone
 * @param {Child[]} children
 */
export function callout(tone, ...children) {
  return h("div", { class: `callout ${tone}` }, ...children);
}

/** @param {string} status */
export function badge(status) {
  return h("span", { class: `badge ${status}` }, capitalized(status));
}

/** @param {string | null} timestamp */
export function time(timestamp) {
  return timestamp && h("time", { datetime: timestamp, title: timestamp }, moment(timestamp));
}

/** @param {Failure} failure */
export function failureText(failure) {
  return h("span", { class: "failure" }, h("code", {}, failure.code), " ", failure.detail);
}

/**
 * @param {string} summary
 * @param {unknown} value
 */
export function jsonDetails(summary, value) {
  return h("details", {}, h("summary", {}, summary), h("pre", {}, JSON.stringify(value, null, 2)));
}

/**
 * @param {Catalog} catalog
 * @param {string} name
 */
export function definitionOf(catalog, name) {
  return catalog.items.find((definition) => definition.name === name);
}

/**
 * An older server has neither destinations nor schedules.
 * @param {Catalog} catalog
 */
export function hasSchedules(catalog) {
  return catalog.destinations !== undefined;
}

/**
 * A report outlives its definition, and then goes by its name.
 * @param {Catalog} catalog
 * @param {string} name
 */
export function titleOf(catalog, name) {
  return definitionOf(catalog, name)?.title ?? name;
}

/** @param {{params: Record<string, Value>}} request */
export function paramsSummary({ params }) {
  const given = Object.entries(params).filter(([, value]) => value !== null);
  const text = given.map(([name, value]) => `${name}: ${shown(value)}`).join(" · ");
  return text && h("span", { class: "sub one-line" }, text.slice(0, SUMMARY_LENGTH));
}

/** @param {{status: string}} reportOrRun */
export function isActive({ status }) {
  return status === "queued" || status === "running";
}

/**
 * An operator sees the reports of the catalog's schedules, but cannot cancel or delete them.
 * @param {Report} report
 */
export function isOwn({ schedule }) {
  return !schedule || schedule.startsWith(OWN_SCHEDULE_PREFIX);
}

/** @param {Report} report */
export function runTime({ started_at, finished_at, status }) {
  if (!started_at || status === "queued") return null;
  return duration((finished_at ? Date.parse(finished_at) : Date.now()) - Date.parse(started_at));
}
