// The controls at the foot of a long list, and of a scan.

import { h, redraw } from "../lib/dom.js";
import { ago, count, percent, plural, timeOfDay } from "../lib/format.js";
import { badge, denied } from "./panel.js";

export function button(label, onclick, props) {
  return h("button", { type: "button", onclick, ...props }, label);
}

/** Shows the first rows of a list, and the rest when asked. */
export class Fold {
  #open = false;
  #shown;

  constructor(shown = 8) {
    this.#shown = shown;
  }

  /** describe is given the rows to show. */
  render(rows, describe) {
    const toggle = () => {
      this.#open = !this.#open;
      redraw();
    };
    return [
      describe(this.#open ? rows : rows.slice(0, this.#shown)),
      rows.length > this.#shown && h("div.panel-foot", null,
        button(this.#open ? "Show fewer" : `Show all ${count(rows.length)}`, toggle, { class: "link", "aria-expanded": String(this.#open) })),
    ];
  }
}

/** How far a Search has come, and the way on. It has one button throughout, which so keeps the focus. */
export function searchFoot(search, noun) {
  const { rows, dropped, progress, complete } = search.data;
  const [label, action] =
    search.running ? ["Stop", () => search.stop()]
    : complete ? ["Search again", () => search.again()]
    : [rows.length > 0 ? "Show more" : "Search further", () => search.more()];

  return h("div.panel-foot", null,
    h("p", null,
      h("span", { role: "status", "aria-busy": String(search.running), "aria-live": search.repeats && "off" },
        plural(dropped + rows.length, noun), !complete && ` in the first ${percent(progress, 1)} of the database`),
      !search.repeats && `, as of ${timeOfDay(search.at)}`,
      dropped > 0 && `. Only the last ${count(rows.length)} are shown`,
    ),
    !(complete && search.repeats) && button(label, action),
  );
}

/** How far a Survey has come, and the way on. */
export function surveyBar(survey) {
  const { data, running } = survey;
  if (!data) return null;
  const [label, action] =
    running ? ["Stop", () => survey.stop()]
    : data.complete ? ["Survey again", () => survey.again()]
    : ["Scan all keys", () => survey.finish()];
  const age = running ? "Scanning…" : survey.repeats ? "It is kept up to date." : `Surveyed ${ago(Date.now() - survey.at)}.`;

  return h("section.survey", { "aria-label": "Survey" },
    h("span", { role: "status" }, data.complete ? badge("Complete", "ok") : badge("Estimate", "warning")),
    h("p", null, data.complete ? `From all ${plural(data.scanned, "key")}. ` : `From ${count(data.scanned)} of ${plural(data.total, "key")}. `, age),
    !data.complete && h("progress", { "aria-label": "Keys scanned", max: Math.max(1, data.total), value: data.scanned }),
    button(label, action, { key: "main" }),
    !running && !data.complete && button("Survey again", () => survey.again()),
    data.denied?.filter(({ part }) => part === "keys" || part === "bytes").map(({ message }) => denied(message)),
  );
}

/** Writes a survey's count as a figure for the whole database. An estimate gets no more digits than it can stand by. */
export function scaled(data, n, format) {
  return data.complete || n === 0 ? format(n) : `~${format(Number((n * data.scale).toPrecision(n < 1000 ? 2 : 3)))}`;
}

/** A row of large figures. Each is { label, value, detail }. */
export function figures(list) {
  return h("dl.figures", null, list.filter(Boolean).map(({ label, value, detail }) =>
    h("div", null, h("dt", null, label), h("dd.figure", null, value), h("dd.detail", null, detail))));
}
