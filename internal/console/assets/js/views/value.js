// A page of a key's value, in the form that suits its type.

import { h, once } from "../lib/dom.js";
import { plural } from "../lib/format.js";
import { countdown } from "../ui/countdown.js";
import { none, table } from "../ui/table.js";
import { marked, text } from "../ui/text.js";

const id = (title) => ({ title, class: "muted", cell: (element) => h("code", null, element.id) });
const name = (title, width) => ({ title, class: width, cell: (element) => text(element.name) });
const content = { title: "Value", class: "grow", cell: (element) => (element.value ? text(element.value) : none("not shown")) };
const score = { title: "Score", class: "num", cell: (element) => h("code", null, element.score) };
const fields = { title: "Fields", class: "grow", cell: entry };
const ends = { title: "Ends in", class: "num", cell: ({ deadline }) => (deadline ? countdown(deadline) : none("with the key")) };

const COLUMNS = {
  hash: [name("Field", "third"), content],
  list: [id("Index"), content],
  set: [name("Member", "grow")],
  zset: [{ ...id("Rank"), class: "muted optional" }, name("Member", "grow"), score],
  stream: [id("ID"), fields],
};

/** data is an inspect.KeyResult, and page the number of its page. */
export function value(data, page) {
  if (data.string) return [h("h3", null, "Value"), scroller(page, string(data))];
  if (data.lease) return lease(data.lease);
  if (!data.elements) return null;

  const columns = [...COLUMNS[data.type], data.elements.some(({ deadline }) => deadline) && ends];
  return [
    h("h3", null, "Value"),
    scroller(page, table("Value", columns, data.elements, { key: (element) => element.name?.text ?? element.id, class: data.type })),
  ];
}

const string = once((data) =>
  h("pre.text.string", { dir: "ltr" }, data.length === 0 ? h("span.aside", null, "(empty)") : marked(data.string.text, { lines: true })));

/** The keyboard can scroll it, and each page starts at the top. */
function scroller(page, inside) {
  return h("div.scroller", { key: page, role: "group", "aria-label": "Contents", tabindex: 0 }, inside);
}

function entry({ fields = [], more_fields: more }) {
  return [
    h("dl.entry", null, fields.map((field) => [h("dt", null, text(field.name)), h("dd", null, text(field.value))])),
    more && h("span.aside", null, `and ${plural(more, "more field")}`),
  ];
}

function lease({ owner, token }) {
  return h("dl.facts", null,
    h("div", null, h("dt", null, "Owner"), h("dd", null, text(owner))),
    h("div", null, h("dt", null, "Token"), h("dd", null, h("code", null, token))),
  );
}
