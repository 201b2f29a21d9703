// Line charts over time.
//
// Lines are SVG, stretched to the chart's size. Labels are HTML, so they keep their size on a phone. Charts that share
// a TimeAxis also share its cursor, which the pointer and the arrow keys move.

import { h, redraw } from "../lib/dom.js";
import { timeOfDay } from "../lib/format.js";

const WIDTH = 1000;
const HEIGHT = 100;

/** The stretch of time that charts show, and the point in it that is being read. */
export class TimeAxis {
  /** The stretch's length in milliseconds. */
  span = 60_000;
  /** The points in it. Each has a time `at`, and `gap` if no line leads to it. */
  points = [];
  #end = 0;
  #cursor = null;

  /** Moves the stretch so that it ends at a time, and keeps the points that are in it. */
  show(points, end) {
    this.#end = end;
    this.points = points.filter((point) => point.at >= end - this.span);
  }

  /** The point under the cursor, if there is one. */
  get chosen() {
    return this.points.find((point) => point.at === this.#cursor);
  }

  /** Where a time is, from 0 at the left to 1 at the right. */
  position(at) {
    return 1 - (this.#end - at) / this.span;
  }

  choose(point) {
    this.#cursor = point?.at ?? null;
    redraw();
  }

  chooseNearest(position) {
    const distance = (point) => Math.abs(this.position(point.at) - position);
    this.choose(this.points.reduce((best, point) => (distance(point) < distance(best) ? point : best), this.points[0]));
  }

  /** Moves the cursor by a number of points. */
  step(by) {
    const last = this.points.length - 1;
    const from = this.chosen ? this.points.indexOf(this.chosen) : last;
    this.choose(this.points[Math.min(last, Math.max(0, from + by))]);
  }
}

const STEPS = new Map([
  ["ArrowLeft", -1], ["ArrowDown", -1], ["PageDown", -10], ["Home", -Infinity],
  ["ArrowRight", 1], ["ArrowUp", 1], ["PageUp", 10], ["End", Infinity],
]);

/**
 * A chart of one or two series, each with a label and a function `value` from a point to a number or null.
 * format writes a value, and tick a label of the vertical axis. That axis reaches at least `floor`, and with `binary`
 * ends at a round number of KiB, MiB and so on.
 */
export function lineChart(axis, { name, series, format, tick = format, floor, binary }) {
  const values = series.map(({ value }) => axis.points.map(value).filter((v) => v !== null));
  const top = roundUp(Math.max(floor, ...values.flat()), binary);
  const point = axis.chosen ?? axis.points.at(-1);
  const reading = ({ value }) => (point && value(point) !== null ? format(value(point)) : "–");
  const y = (value) => 1 - value / top;

  return h("div.chart", null,
    h("dl.readings", null, series.map((one, i) =>
      h("div", { class: `series-${i}` }, h("dt", null, one.label), h("dd", null, reading(one))))),
    h("div.y-axis", { "aria-hidden": "true" }, [top, top / 2, 0].map((value) => h("span", null, value ? tick(value) : "0"))),
    h("div.plot", { ...slider(axis), "aria-label": `${name} over time`, "aria-valuetext": spoken(point, series, reading) },
      h("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, preserveAspectRatio: "none", "aria-hidden": "true" },
        h("path.grid", { d: `M0 0H${WIDTH}M0 ${HEIGHT / 2}H${WIDTH}M0 ${HEIGHT}H${WIDTH}` }),
        series.map(({ value }, i) => lines(runs(axis, value, y), i)).reverse(),
      ),
      axis.chosen && cursor(axis, series, y),
      axis.points.length === 0 && h("span.waiting", null, "No figures"),
    ),
    h("div.x-axis", { "aria-hidden": "true" }, [axis.span, axis.span / 2, 0].map((ms) => h("span", null, before(ms)))),
    h("p.unseen", null, series.map(({ label }, i) => values[i].length > 0 &&
      `${label}: from ${format(Math.min(...values[i]))} to ${format(Math.max(...values[i]))} in this stretch. `)),
  );
}

/** The props that let the pointer and the keyboard move the cursor. To a screen reader, the plot is a slider over time. */
function slider(axis) {
  const last = Math.max(0, axis.points.length - 1);
  const follow = (event) => {
    const box = event.currentTarget.getBoundingClientRect();
    axis.chooseNearest((event.clientX - box.left) / box.width);
  };
  return {
    role: "slider",
    tabindex: 0,
    "aria-valuemin": 0,
    "aria-valuemax": last,
    "aria-valuenow": axis.chosen ? axis.points.indexOf(axis.chosen) : last,
    onpointerdown: follow,
    onpointermove: follow,
    onpointerleave: (event) => event.pointerType === "mouse" && axis.choose(null),
    onfocus: () => axis.step(0),
    onblur: () => axis.choose(null),
    onkeydown: (event) => {
      if (!STEPS.has(event.key) || event.altKey || event.metaKey) return;
      event.preventDefault();
      axis.step(STEPS.get(event.key));
    },
  };
}

function spoken(point, series, reading) {
  if (!point) return "No figures yet";
  return `${timeOfDay(point.at)}: ${series.map((one) => `${one.label} ${reading(one)}`).join(", ")}`;
}

/** Splits a series into runs of coordinates that a line may join. */
function runs(axis, value, y) {
  const all = [[]];
  for (const point of axis.points) {
    if (point.gap || value(point) === null) all.push([]);
    if (value(point) !== null) all.at(-1).push([axis.position(point.at) * WIDTH, y(value(point)) * HEIGHT].map((n) => n.toFixed(1)));
  }
  return all.filter((run) => run.length > 0);
}

function lines(runs, i) {
  // "h0" makes a run of one point a dot.
  const line = (run) => `M${run.join("L")}h0`;
  const area = (run) => `${line(run)}V${HEIGHT}H${run[0][0]}z`;
  return h("g", { class: `series-${i}` },
    i === 0 && h("path.area", { d: runs.map(area).join("") }),
    h("path.line", { d: runs.map(line).join("") }),
  );
}

function cursor(axis, series, y) {
  const point = axis.chosen;
  return h("div.cursor", { "--x": axis.position(point.at) },
    h("span.cursor-time", null, timeOfDay(point.at)),
    series.map(({ value }, i) => value(point) !== null && h("span.dot", { class: `series-${i}`, "--y": y(value(point)) })),
  );
}

function before(ms) {
  if (ms === 0) return "now";
  return ms < 60_000 ? `−${ms / 1000} s` : `−${ms / 60_000} min`;
}

/** The least number from n up that is round, and whose half is round too. */
function roundUp(n, binary) {
  const unit = binary ? 1024 ** Math.floor(Math.log2(n) / 10) : 1;
  const power = unit * 10 ** Math.floor(Math.log10(n / unit));
  const top = [1, 2, 3, 4, 6, 8, 10].map((step) => step * power).find((candidate) => candidate >= n);
  return binary && top >= 1000 * unit ? 1024 * unit : top;
}
