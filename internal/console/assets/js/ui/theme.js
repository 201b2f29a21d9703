// The switch between the system's theme, light and dark. The colours are in css/base.css.

import { h, redraw } from "../lib/dom.js";
import { Saved } from "../lib/saved.js";
import { icon } from "./icons.js";

const THEMES = ["system", "light", "dark"];
const saved = new Saved("localStorage", "theme");
const current = () => (THEMES.includes(saved.value) ? saved.value : "system");

export function nextTheme() {
  saved.value = THEMES[(THEMES.indexOf(current()) + 1) % THEMES.length];
  document.documentElement.dataset.theme = saved.value;
  redraw();
}

export function themeButton() {
  const label = `Theme: ${current()}`;
  return h("button.plain", { type: "button", "aria-label": label, title: label, onclick: nextTheme }, icon(current()));
}
