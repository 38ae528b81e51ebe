// When a click puts something new under the pointer, a second click there would answer what nobody has read yet.

// Nobody reads and decides faster than this.
export const GLANCE_MS = 250;
const DOUBLE_CLICK_MS = 500;
// How far apart the two taps of a double tap may land.
const SAME_PLACE_PX = 30;

let last = null;

// Says that the click being handled has changed what is under the pointer.
export function turned() {
  if (last) last.hasTurned = true;
}

// Stops each click that comes too soon after a turn. `onClick` hears of every click, and whether it was stopped.
export function guardClicks(onClick) {
  addEventListener("click", (event) => {
    const isHasty = Boolean(last?.hasTurned) &&
      Math.hypot(event.clientX - last.x, event.clientY - last.y) < SAME_PLACE_PX &&
      event.timeStamp - last.time < (event.detail > 1 ? DOUBLE_CLICK_MS : GLANCE_MS);
    if (isHasty) {
      event.preventDefault();
      event.stopPropagation();
    } else {
      last = { x: event.clientX, y: event.clientY, time: event.timeStamp };
    }
    onClick(isHasty);
  }, true);
  addEventListener("keydown", (event) => {
    if (event.key === "Enter" && event.repeat) event.preventDefault();
    else if (!["Enter", " "].includes(event.key)) last = null; // The focus has moved on purpose.
  }, true);
}
