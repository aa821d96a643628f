// The common crons, in words. Only the server works out when one fires.

const WEEKDAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"];
const AT_A_TIME = /^([0-5]?\d) ([01]?\d|2[0-3]) (.+)$/;

/**
 * `days` is a cron's last three fields, for a preset that takes a time of day. Any other has its whole `cron`.
 * @typedef {{label: string, days?: string, cron?: string}} Preset
 */

/** @type {Preset[]} */
export const PRESETS = [
  { label: "Every hour", cron: "0 * * * *" },
  { label: "Every day", days: "* * *" },
  { label: "Monday to Friday", days: "* * MON-FRI" },
  ...WEEKDAYS.map((day) => ({ label: `Every ${day}`, days: `* * ${day.slice(0, 3).toUpperCase()}` })),
  { label: "First day of the month", days: "1 * *" },
  { label: "Last day of the month", days: "L * *" },
  { label: "Only by hand", cron: "" },
];

/**
 * @param {Preset} preset
 * @param {string} time As `hh:mm`.
 */
export function cronOf({ days, cron }, time) {
  const [hour, minute] = time.split(":").map(Number);
  return cron ?? `${minute} ${hour} ${days}`;
}

/**
 * @param {string} cron
 * @returns {{preset?: Preset, time?: string}} Empty if it is none of the presets.
 */
export function presetOf(cron) {
  const plain = cron.trim().replace(/\s+/g, " ").toUpperCase();
  const [, minute = "", hour = "", days = ""] = AT_A_TIME.exec(plain) ?? [];
  const preset = PRESETS.find((each) => each.cron === plain || each.days === days);
  return preset?.days ? { preset, time: `${hour.padStart(2, "0")}:${minute.padStart(2, "0")}` } : { preset };
}

/** @param {string} cron */
export function cronInWords(cron) {
  const { preset, time } = presetOf(cron);
  return preset && (time ? `${preset.label} at ${time}` : preset.label);
}
