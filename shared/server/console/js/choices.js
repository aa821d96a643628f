// Finds a report's value among a parameter's choices, which may spell it another way.

/** @import { ParamSchema, Scalar, Value } from "./types.js" */

const TIMESTAMP = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d)(:\d\d)?(?:\.(\d+))?)? ?(Z|[+-]\d\d:?\d\d)?$/i;

/**
 * The value as the choices spell it, or unchanged if it is not among them.
 * @param {ParamSchema} schema
 * @param {Value} value
 * @param {string} zone The report's time zone.
 * @returns {Value}
 */
export function asChoice(schema, value, zone) {
  const { enum: choices = [], format } = schema.items ?? schema;
  /** @param {Scalar} item */
  const respell = (item) => choices.find((choice) => isSame(String(choice), String(item), format, zone)) ?? item;
  if (value === null) return null;
  return Array.isArray(value) ? value.map(respell) : respell(value);
}

/**
 * @param {string} choice
 * @param {string} value
 * @param {string | undefined} format
 * @param {string} zone
 */
function isSame(choice, value, format, zone) {
  if (choice === value) return true;
  if (format === "decimal") return withoutTrailingZeros(choice) === withoutTrailingZeros(value);
  return format === "date-time" && isSameInstant(choice, value, zone);
}

/** @param {string} decimal */
function withoutTrailingZeros(decimal) {
  return decimal.includes(".") ? decimal.replace(/\.?0*$/, "") : decimal;
}

/**
 * @param {string} choice With no offset, it is a time in `zone`.
 * @param {string} value In UTC.
 * @param {string} zone
 */
function isSameInstant(choice, value, zone) {
  const [written, utc] = [timestampParts(choice), timestampParts(value)];
  if (!written || !utc || written.fraction !== utc.fraction) return false;
  const instant = new Date(`${utc.clock}Z`);
  if (written.offset) return Date.parse(written.clock + written.offset) === instant.getTime();
  return written.clock === wallClock(instant, zone);
}

/**
 * The fraction is kept apart, since a `Date` holds only milliseconds.
 * @param {string} text
 */
function timestampParts(text) {
  const [, day, minute = "00:00", second = ":00", fraction = "", offset] = TIMESTAMP.exec(text) ?? [];
  return day && { clock: `${day}T${minute}${second}`, fraction: fraction.replace(/0+$/, ""), offset };
}

/**
 * Null if the browser does not know the zone.
 * @param {Date} instant
 * @param {string} timeZone
 */
function wallClock(instant, timeZone) {
  try {
    // Swedish writes dates and times as ISO 8601 does.
    return instant.toLocaleString("sv-SE", { timeZone }).replace(" ", "T");
  } catch {
    return null;
  }
}
