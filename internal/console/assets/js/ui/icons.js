// Icons, as strokes on a grid of 16 by 16. They only decorate: words beside them carry the meaning.

import { h } from "../lib/dom.js";

const circle = (x, y, r) => `M${x - r} ${y}a${r} ${r} 0 1 0 ${2 * r} 0a${r} ${r} 0 1 0 ${-2 * r} 0`;
const ring = circle(8, 8, 6.25);

const PATHS = {
  cluster: `${circle(8, 3.5, 2)}${circle(3.25, 12, 2)}${circle(12.75, 12, 2)}M7 5.3l-2.75 4.9M9 5.3l2.75 4.9M5.25 12h5.5`,
  lifetimes: "M3.5 1.75h9M3.5 14.25h9M4.75 1.75V4L8 8l3.25-4V1.75M4.75 14.25V12L8 8l3.25 4v2.25",
  keys: `${circle(5, 11, 3)}M7.2 8.8L14 2M11.5 4.5l2 2`,
  activity: "M1.5 8.5h3l2-6 3 11 2-5h3",
  ok: `${ring}M5.25 8.25l2 2 3.5-4`,
  notice: `${ring}M8 7.5V11M8 5v.1`,
  warning: "M8 2l6.5 11.5h-13zM8 6.5v3M8 11.5v.1",
  critical: "M5.4 1.75h5.2l3.65 3.65v5.2l-3.65 3.65H5.4L1.75 10.6V5.4zM8 4.75V8.5M8 11v.1",
  lock: "M3.5 7.25h9v6.5h-9zM5.5 7.25V4.75a2.5 2.5 0 0 1 5 0v2.5",
  search: `${circle(7, 7, 4.5)}M10.5 10.5L14 14`,
  system: "M2 3h12v8H2zM8 11v2.5M5 13.5h6",
  light: `${circle(8, 8, 2.75)}M8 1.25v1.5M8 13.25v1.5M1.25 8h1.5M13.25 8h1.5M3.25 3.25l1 1M11.75 11.75l1 1M3.25 12.75l1-1M11.75 4.25l1-1`,
  dark: "M13.75 9.5A6 6 0 1 1 6.5 2.25a5 5 0 0 0 7.25 7.25z",
  keyboard: "M1.5 3.75h13v8.5h-13zM4.25 6.5h.1M6.75 6.5h.1M9.25 6.5h.1M11.75 6.5h.1M5 9.5h6",
  logout: "M6.5 2.5h-4v11h4M6.5 8H14M11 5l3 3-3 3",
  close: "M4 4l8 8M12 4l-8 8",
};

export function icon(name) {
  return h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: PATHS[name] }));
}
