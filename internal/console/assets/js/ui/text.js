// Users' bytes, which arrive as an inspect.Text: { text, length, cut, hash }. Go has already escaped what is not visible.

import { h, once } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { href } from "../lib/route.js";

const ESCAPES = /((?:\\(?:[\\nrt]|x[0-9a-f]{2}|u\{[0-9a-f]+\}))+)/;

/** Shows a Text. The element bdi keeps right-to-left writing from reordering what is around it. */
export const text = once((value) =>
  h("bdi.text", { dir: "ltr" },
    value.length === 0 ? h("span.aside", null, "(empty)") : marked(value.text),
    value.cut && h("span.aside", null, value.text ? `… (${bytes(value.length)} in all)` : `(${bytes(value.length)}, too long to show)`),
  ));

/** Sets the escapes apart from the characters that they could be taken for. With `lines`, a line ends after each \n. */
export function marked(escaped, { lines } = {}) {
  const broken = (run) => run.replace(/\\[\\n]/g, (escape) => (escape === "\\n" ? "\\n\n" : escape));
  return escaped.split(ESCAPES).map((part, i) => (i % 2 === 0 ? part : h("span.escape", null, lines ? broken(part) : part)));
}

/** Shows a Text in at most two lines. */
export function clipped(value) {
  return h("span.clipped", null, text(value));
}

/** Tells the names of keys apart, even those that are cut alike. */
export const idOf = (name) => `${name.hash ?? ""} ${name.text}`;

/** A link that opens a key. params are those of the search to show beside it. */
export function keyLink(name, params, props) {
  return h("a.name", { href: href("keys", { ...params, key: name.text, hash: name.hash }), ...props }, clipped(name));
}

/** A link that searches for the keys with a prefix. ifEmpty says what the empty prefix stands for. */
export function prefixLink({ prefix, pattern }, ifEmpty, params) {
  const label = prefix.length === 0 ? h("span.aside", null, ifEmpty) : clipped(prefix);
  return pattern ? h("a.name", { href: href("keys", { q: pattern, ...params }) }, label) : label;
}
