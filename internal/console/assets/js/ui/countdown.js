// Deadlines. They arrive as decimal strings of cluster time, and are absent if there is none.

import { clusterNow } from "../lib/clock.js";
import { h, redraw } from "../lib/dom.js";
import { moment, remaining } from "../lib/format.js";

const SOON_MS = 10_000;

let pointedAt = null;

function pointAt(deadline) {
  pointedAt = deadline;
  redraw();
}

/** The time that is left. A deadline that has passed is only "due", as the key may have been renewed since it was read. */
export function countdown(deadline, props) {
  if (deadline === undefined) return h("span.faint", props, "never");
  const left = Number(deadline) - clusterNow();
  // Writing a date is slow, so only the deadline that has been pointed at gets a tooltip.
  const tooltip = { title: deadline === pointedAt && moment(Number(deadline)), onpointerenter: () => pointAt(deadline) };
  return h("span.countdown", { class: left <= 0 ? "faint" : left < SOON_MS && "soon", ...tooltip, ...props },
    left > 0 ? remaining(left) : "due");
}
