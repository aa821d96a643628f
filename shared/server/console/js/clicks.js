// A click changes the page, so a second click at the same spot can land on a control that the user never saw.

const SAME_SPOT_PIXELS = 12;
export const REPEAT_WINDOW = 1000;

/** @type {{control: WeakRef<Element>, x: number, y: number, guardedUntil: number} | undefined} */
let last;

/** Drops the second half of a double click if another control has come under the pointer. */
export function ignoreStrayClicks() {
  addEventListener("click", onClick, { capture: true });
}

/** For the next moment, treats even a slow second click as half of a double click. */
export function guardLastClick() {
  if (last) last.guardedUntil = performance.now() + REPEAT_WINDOW;
}

/** @param {MouseEvent} event */
function onClick(event) {
  const control = event.target instanceof Element && event.target.closest("a, button");
  const isFromKeyboard = event.detail === 0;
  if (!control || isFromKeyboard) return;
  if (isStray(event, control)) {
    event.preventDefault();
    event.stopPropagation();
  } else {
    last = { control: new WeakRef(control), x: event.clientX, y: event.clientY, guardedUntil: 0 };
  }
}

/**
 * @param {MouseEvent} event
 * @param {Element} control
 */
function isStray({ clientX, clientY, detail }, control) {
  if (!last || last.control.deref() === control) return false;
  const isRepeat = detail > 1 || performance.now() < last.guardedUntil;
  return isRepeat && Math.hypot(clientX - last.x, clientY - last.y) <= SAME_SPOT_PIXELS;
}
