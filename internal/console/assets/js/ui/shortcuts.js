// Keyboard shortcuts, and the dialog that lists them.

import { h, redraw } from "../lib/dom.js";
import { go } from "../lib/route.js";
import { Saved } from "../lib/saved.js";
import { icon } from "./icons.js";
import { nextTheme } from "./theme.js";

/** Shortcuts of one letter get in the way of speech input, so they can be turned off. */
const off = new Saved("localStorage", "shortcuts-off");

const showList = () => document.getElementById("shortcuts").showModal();

const LIST = [
  [["/"], "Search for keys"],
  [["g", "c"], "Go to Cluster"],
  [["g", "l"], "Go to Lifetimes"],
  [["g", "k"], "Go to Keys"],
  [["g", "a"], "Go to Activity"],
  [["j"], "Next key in the results"],
  [["k"], "Previous key in the results"],
  [["Esc"], "Close the key, or this list"],
  [["←", "→"], "Read a chart that has the focus"],
  [["t"], "Change the theme"],
  [["?"], "Show this list"],
];

const AFTER_G = new Map([["c", "cluster"], ["l", "lifetimes"], ["k", "keys"], ["a", "activity"]]);

/** Listens until the signal is aborted. search serves "/", and other is given the keys that mean nothing here. */
export function listenForShortcuts({ search, other }, signal) {
  const actions = new Map([["/", search], ["?", showList], ["t", nextTheme]]);
  let previous = "";

  document.addEventListener("keydown", (event) => {
    const typing = event.target.matches("input, select");
    if (typing || event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
    if (off.value && event.key !== "Escape") return;

    const view = previous === "g" && AFTER_G.get(event.key);
    previous = event.key;
    if (view) {
      go(view);
    } else if (actions.has(event.key)) {
      event.preventDefault();
      actions.get(event.key)();
    } else {
      other(event.key);
    }
  }, { signal });
}

export function shortcutsButton() {
  const label = "Keyboard shortcuts";
  return h("button.plain.needs-keyboard", { type: "button", "aria-label": label, title: `${label} (?)`, onclick: showList }, icon("keyboard"));
}

export function shortcutsDialog() {
  const toggle = (event) => {
    off.value = event.target.checked ? null : "yes";
    redraw();
  };
  return h("dialog", { id: "shortcuts", "aria-labelledby": "shortcuts-title", closedby: "any" },
    h("form", { method: "dialog" },
      h("h2", { id: "shortcuts-title" }, "Keyboard shortcuts"),
      h("button.plain", { "aria-label": "Close" }, icon("close")),
    ),
    h("dl", null, LIST.map(([keys, meaning]) =>
      h("div", null, h("dt", null, meaning), h("dd", null, keys.map((key) => h("kbd", null, key)))))),
    h("label", null, h("input", { type: "checkbox", checked: !off.value, onchange: toggle }), "Use these shortcuts"),
  );
}
