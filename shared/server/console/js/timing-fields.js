// The fields that a schedule has and a request lacks.

import { cronOf, PRESETS, presetOf } from "./cron.js";
import { h } from "./dom.js";
import { Field } from "./field.js";

/** @typedef {{cron: string | null, catch_up: string, if_empty: string}} Timing */

/** @type {Timing} */
const DEFAULTS = { cron: "0 8 * * MON", catch_up: "all", if_empty: "send" };
const DEFAULT_TIME = "08:00";
const CUSTOM = "Custom";

/**
 * @param {Timing} [start]
 * @returns {{fields: Field<unknown>[], read: () => Timing}}
 */
export function timingFields(start = DEFAULTS) {
  const { repeat, at, cron } = cronFields(start.cron ?? "");
  const catchUp = menuField(
    { path: "catch_up", label: "After downtime" },
    { all: "Make up the missed runs", latest: "Make up only the latest" },
    start.catch_up,
  );
  const ifEmpty = menuField(
    { path: "if_empty", label: "If it has no rows" },
    { send: "Deliver it", skip: "Do not deliver it" },
    start.if_empty,
  );
  const read = () => ({ cron: cron.read(), catch_up: catchUp.read(), if_empty: ifEmpty.read() });
  return { fields: [repeat, at, cron, catchUp, ifEmpty], read };
}

/**
 * Only the cron is sent. The menu and the time write it, and follow it when it is typed.
 * @param {string} start
 */
function cronFields(start) {
  const labels = [...PRESETS.map(({ label }) => label), CUSTOM];
  const menu = h("select", {}, ...labels.map((label) => h("option", {}, label)));
  const time = h("input", { type: "time", value: DEFAULT_TIME });
  const text = h("input", { type: "text", class: "cron", value: start, spellcheck: "false" });
  const chosen = () => PRESETS[menu.selectedIndex];
  const checkTime = () => {
    if (chosen()?.days && !time.value) throw new Error("This time is not complete.");
  };

  const repeat = new Field({ path: "repeat", label: "Repeat" }, menu, () => menu.value);
  const at = new Field({ path: "at", label: "At", hint: "In the report's time zone." }, time, checkTime);
  const hint = "Minute, hour, day, month and weekday.";
  const cron = new Field({ path: "cron", label: "Cron", hint }, text, () => text.value.trim() || null);

  const writeCron = () => {
    const preset = chosen();
    time.disabled = !preset?.days;
    if (preset) text.value = cronOf(preset, time.value || DEFAULT_TIME);
    at.clearMessages();
    cron.clearMessages();
  };
  const followCron = () => {
    const found = presetOf(text.value);
    menu.value = found.preset?.label ?? CUSTOM;
    time.value = found.time ?? time.value;
    time.disabled = !found.time;
    at.clearMessages();
  };
  menu.addEventListener("input", writeCron);
  time.addEventListener("input", writeCron);
  text.addEventListener("input", followCron);
  followCron();
  return { repeat, at, cron };
}

/**
 * @param {{path: string, label: string}} about
 * @param {Record<string, string>} labels By value.
 * @param {string} chosen
 */
function menuField(about, labels, chosen) {
  const options = Object.entries(labels).map(([value, label]) =>
    h("option", { value, selected: value === chosen }, label),
  );
  const menu = h("select", {}, ...options);
  return new Field(about, menu, () => menu.value);
}
