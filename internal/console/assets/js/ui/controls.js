// The controls at the foot of a long list, and of a scan.

import { focus, h, redraw } from "../lib/dom.js";
import { ago, count, percent, plural, timeOfDay } from "../lib/format.js";
import { badge, denied, lacks } from "./panel.js";

export function button(label, onclick, props) {
  return h("button", { type: "button", onclick, ...props }, label);
}

let folds = 0;

/**
 * Shows the first rows of a list, and the rest when asked. While the list has the focus or selected text it keeps its
 * rows, as a refresh could take away the very row that is in use.
 */
export class Fold {
  #id = `fold-${++folds}`;
  #open = false;
  #shown;
  #held = null;

  constructor(shown = 8) {
    this.#shown = shown;
  }

  /** describe is given the rows to show. */
  render(latest, describeLatest) {
    const paused = this.#inUse();
    if (!paused) this.#held = [latest, describeLatest];
    const [rows, describe] = this.#held;
    const shown = rows.length > this.#shown + 1 ? this.#shown : rows.length; // the button takes the room of one row
    const toggle = () => {
      this.#open = !this.#open;
      redraw();
    };
    return [
      h("div.fold", { id: this.#id }, describe(this.#open ? rows : rows.slice(0, shown))),
      paused && h("span.paused", null, badge("Paused while in use")),
      rows.length > shown && h("div.panel-foot", null,
        button(this.#open ? "Show fewer" : `Show all ${count(rows.length)}`, toggle, { class: "link", "aria-expanded": String(this.#open) })),
    ];
  }

  #inUse() {
    const list = document.getElementById(this.#id);
    const selection = getSelection();
    return Boolean(list) && (list.contains(document.activeElement) || (!selection.isCollapsed && list.contains(selection.anchorNode)));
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
        plural(dropped + rows.length, noun), !complete && ` so far, from ${percent(progress, 1)} of the database`),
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
  const denials = data.denied?.filter(({ part }) => part === "keys" || part === "bytes").map(({ message }) => denied(message));
  const isPartial = lacks(data, "keys");
  if (isPartial && data.scanned === 0) return h("section.survey", { "aria-label": "Survey" }, denials); // the user may not scan
  const [label, action] =
    running ? ["Stop", () => survey.stop()]
    : data.complete ? ["Survey again", () => survey.again()]
    : ["Scan all keys", () => survey.finish()];
  const again = () => {
    survey.again();
    focus("survey"); // as this button goes
  };
  const age = running ? "Scanning…" : survey.repeats ? "Kept up to date." : `Surveyed ${ago(Date.now() - survey.at)}.`;

  return h("section.survey", { "aria-label": "Survey" },
    h("span", { role: "status" }, data.complete ? badge("Complete", "ok") : badge("Estimate", "warning")),
    h("p", null, data.complete ? `${plural(data.scanned, "key")}. ` : `From ${count(data.scanned)} of ${plural(data.total, "key")}. `,
      isPartial && `This user may see ${count(data.all.keys)} of those. `, h("span.unbroken", null, age)),
    !data.complete && h("progress", { "aria-label": "Keys scanned", max: Math.max(1, data.total), value: data.scanned }),
    button(label, action, { key: "main", id: "survey" }),
    !running && !data.complete && button("Survey again", again),
    denials,
  );
}

/** Writes a survey's count as a figure for the whole database. An estimate gets no more digits than it can stand by. */
export function scaled(data, n, format) {
  return data.complete || n === 0 ? format(n) : `~${format(Number((n * data.scale).toPrecision(n < 1000 ? 2 : 3)))}`;
}

/** A row of large figures. Each is { label, value, detail }. */
export function figures(list, stale) {
  return h("dl.figures", { class: stale && "stale" }, list.filter(Boolean).map(({ label, value, detail }) =>
    h("div", null, h("dt", null, label), h("dd.figure", null, value), h("dd.detail", null, detail))));
}
