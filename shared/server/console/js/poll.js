// Keeps a screen up to date.

import { Problem } from "./api.js";
import { fill, h } from "./dom.js";
import { callout } from "./parts.js";
import { reason } from "./text.js";

const PAUSE_AFTER_TROUBLE = 2000;

/**
 * Repeats `step`, which gives the milliseconds to pause, until `signal` aborts. It rests while the tab is hidden.
 * @param {AbortSignal} signal
 * @param {() => Promise<number>} step
 * @param {number} firstPause
 * @returns {{trouble: HTMLElement, now: () => void}} `trouble` tells of a failing step, and `now` cuts a pause short.
 */
export function poll(signal, step, firstPause) {
  const trouble = h("div", { role: "alert", class: "trouble" });
  let wake = () => {};
  let isWanted = false;
  const now = () => {
    isWanted = true;
    wake();
  };

  const attempt = async () => {
    try {
      const pause = await step();
      fill(trouble);
      return pause;
    } catch (error) {
      const isTransient = error instanceof Problem && error.isTransient;
      const message = isTransient ? `${reason(error)} Trying again…` : reason(error);
      if (trouble.textContent !== message) fill(trouble, callout("bad", message));
      return isTransient ? PAUSE_AFTER_TROUBLE : Infinity;
    }
  };

  /** @type {(pause: number) => Promise<void>} */
  const rest = (pause) =>
    new Promise((resolve) => {
      wake = resolve;
      if (isWanted) resolve();
      else if (pause < Infinity && !document.hidden) setTimeout(resolve, pause);
    });

  const run = async () => {
    await rest(firstPause);
    while (!signal.aborted) {
      isWanted = false;
      await rest(await attempt());
    }
  };

  document.addEventListener("visibilitychange", () => document.hidden || now(), { signal });
  run();
  return { trouble, now };
}
