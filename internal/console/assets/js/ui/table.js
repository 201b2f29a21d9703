// Tables of rows.

import { h } from "../lib/dom.js";

/**
 * A table, named for screen readers. Each column has a title and a function `cell` from a row to its content, and may
 * have a class: "num" for figures, "grow" for the one that takes the spare width, "optional" to be left out of a narrow
 * panel. The first column heads its row.
 *
 * key gives a row's identity, and rowClass its class. With the class "cards", a narrow panel shows each row as a card.
 */
export function table(name, columns, rows, { key, rowClass, class: kind } = {}) {
  columns = columns.filter(Boolean);
  const cell = (row) => (column, i) =>
    h(i === 0 ? "th" : "td", { scope: i === 0 && "row", class: column.class, "data-title": column.title }, column.cell(row));

  return h("table", { "aria-label": name, class: kind },
    h("thead", null, h("tr", null, columns.map((column) => h("th", { scope: "col", class: column.class }, column.title)))),
    h("tbody", null, rows.map((row) => h("tr", { key: key?.(row), class: rowClass?.(row) }, columns.map(cell(row))))),
  );
}

/** A figure with a bar beside it, whose length is part's share of the largest. Its column has the class "barred". */
export function withBar(figure, part, largest) {
  return [figure, h("span.bar", { "--share": largest > 0 ? part / largest : 0 })];
}

/** What a cell holds if there is nothing to say. Screen readers say the words. */
export function none(words = "none") {
  return h("span.faint", null, h("span", { "aria-hidden": "true" }, "–"), h("span.unseen", null, words));
}
