// Pieces that several screens show.

/** @import { Child } from "./dom.js" */
/** @import { Catalog, Failure, Report } from "./types.js" */

import { h } from "./dom.js";
import { capitalized, duration, moment, shown } from "./text.js";

const SUMMARY_LENGTH = 200;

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
 * A report outlives its definition, and then goes by its name.
 * @param {Catalog} catalog
 * @param {string} name
 */
export function titleOf(catalog, name) {
  return definitionOf(catalog, name)?.title ?? name;
}

/** @param {Report} report */
export function paramsSummary(report) {
  const given = Object.entries(report.params).filter(([, value]) => value !== null);
  const text = given.map(([name, value]) => `${name}: ${shown(value)}`).join(" · ");
  return text && h("span", { class: "sub one-line" }, text.slice(0, SUMMARY_LENGTH));
}

/** @param {Report} report */
export function isActive(report) {
  return report.status === "queued" || report.status === "running";
}

/** @param {Report} report */
export function runTime({ started_at, finished_at, status }) {
  if (!started_at || status === "queued") return null;
  return duration((finished_at ? Date.parse(finished_at) : Date.now()) - Date.parse(started_at));
}
