// Numbers, sizes, times and values as people read them.

/** @import { Value } from "./types.js" */

const SIZE_UNITS = ["B", "kB", "MB", "GB", "TB"];
/** @type {Intl.DateTimeFormatOptions} */
const TICK_STYLE = {
  weekday: "short",
  year: "numeric",
  month: "short",
  day: "numeric",
  hour: "numeric",
  minute: "2-digit",
  timeZoneName: "short",
};

/**
 * @param {number} number
 * @param {string} noun
 */
export function count(number, noun) {
  return `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
}

/** @param {number} bytes */
export function size(bytes) {
  const power = Math.min(Math.floor(Math.log10(Math.max(bytes, 1)) / 3), SIZE_UNITS.length - 1);
  return `${(bytes / 1000 ** power).toLocaleString([], { maximumFractionDigits: 1 })} ${SIZE_UNITS[power]}`;
}

/** @param {number} milliseconds */
export function duration(milliseconds) {
  const seconds = Math.round(milliseconds / 1000);
  if (milliseconds < 1000) return `${Math.max(milliseconds, 0)} ms`;
  if (seconds < 10) return `${(milliseconds / 1000).toLocaleString([], { maximumFractionDigits: 1 })} s`;
  if (seconds < 60) return `${seconds} s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  return `${Math.floor(seconds / 3600)} h ${Math.floor(seconds / 60) % 60} min`;
}

/** @param {string} timestamp */
export function moment(timestamp) {
  const date = new Date(timestamp);
  const isToday = date.toDateString() === new Date().toDateString();
  return date.toLocaleString([], isToday ? { timeStyle: "medium" } : { dateStyle: "medium", timeStyle: "short" });
}

/**
 * With its weekday and its zone's short name. In a zone that the browser does not know, it is shown in UTC.
 * @param {string} timestamp
 * @param {string} timeZone
 */
export function momentIn(timestamp, timeZone) {
  try {
    return new Date(timestamp).toLocaleString([], { ...TICK_STYLE, timeZone });
  } catch {
    return new Date(timestamp).toLocaleString([], { ...TICK_STYLE, timeZone: "UTC" });
  }
}

/**
 * @param {Value} value
 * @returns {string}
 */
export function shown(value) {
  if (Array.isArray(value)) return value.length ? value.map(shown).join(", ") : "(empty list)";
  if (value === "") return "(empty)";
  return value === null ? "(none)" : String(value);
}

/** @param {string} text */
export function capitalized(text) {
  return text.charAt(0).toUpperCase() + text.slice(1);
}

/** @param {unknown} error */
export function reason(error) {
  return capitalized(error instanceof Error ? error.message : String(error));
}
