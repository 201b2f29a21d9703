// The live charts of the view Cluster.

import { h, redraw } from "../lib/dom.js";
import { bytes, compact, micros, rate } from "../lib/format.js";
import { lineChart } from "../ui/chart.js";
import { button } from "../ui/controls.js";
import { lacks, panel } from "../ui/panel.js";

const SPANS_MIN = [1, 5, 15];
/** The charts end at the latest point unless that is older than this, so that they move once for each point. */
const LATE_MS = 2500;

const ofRates = (value) => (point) => (point.rates ? value(point.rates) ?? null : null);
const perSecond = { format: (n) => `${rate(n)}/s`, tick: compact, floor: 10 };

const CHARTS = [
  {
    name: "Commands", about: "This node's clients", ...perSecond,
    series: [
      { label: "All", value: ofRates((rates) => rates.commands) },
      { label: "Errors", value: ofRates((rates) => rates.errors) },
    ],
  },
  {
    name: "Latency", about: "This node's clients", format: micros, floor: 1000, wants: ["waits"],
    series: [
      { label: "Median", value: ofRates((rates) => rates.p50_usec) },
      { label: "p99", value: ofRates((rates) => rates.p99_usec) },
    ],
  },
  {
    name: "Memory", about: "This node", format: bytes, floor: 1024, binary: true,
    series: [
      { label: "Data", value: (point) => point.node.data_bytes },
      { label: "Process", value: (point) => point.node.resident_bytes || null },
    ],
  },
  {
    name: "Expiries", about: "The whole cluster", aboutShard: "This shard", ...perSecond,
    series: [
      { label: "Expired", value: ofRates((rates) => rates.expired_keys + rates.expired_elements) },
      { label: "Evicted", value: ofRates((rates) => rates.evicted_keys) },
    ],
  },
];

/** What Latency shows to a user who may not see the percentiles. */
const MEAN = [{ label: "Mean", value: ofRates((rates) => rates.mean_usec) }];

export function charts(watch) {
  if (lacks(watch.data, "counters")) return panel({ title: "Charts", source: watch, needs: ["counters"] });

  const { axis, points } = watch;
  const latest = points.at(-1)?.at ?? 0;
  axis.show(points, Date.now() - latest < LATE_MS ? latest : Date.now());

  const permitted = (chart) => (lacks(watch.data, ...(chart.wants ?? [])) ? { ...chart, series: MEAN } : chart);
  const spanButton = (minutes) => {
    const choose = () => {
      axis.span = minutes * 60_000;
      redraw();
    };
    return button(`${minutes} min`, choose, { "aria-pressed": String(axis.span === minutes * 60_000) });
  };
  return [
    h("div.subheading", null,
      h("p", null, "Recorded while this page is open"),
      h("div.segments", { role: "group", "aria-label": "Time shown" }, SPANS_MIN.map(spanButton)),
    ),
    h("div.pair.charts", null, CHARTS.map(permitted).map((chart) =>
      panel({ title: chart.name, about: (watch.shard && chart.aboutShard) || chart.about, source: watch, wants: chart.wants }, () => lineChart(axis, chart)))),
  ];
}
