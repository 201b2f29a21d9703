// The page of Tenure's console. It only draws: the Go package inspect decides what there is to show.
//
//   lib/    plumbing: the document, the API, polling, the address, formats
//   state/  what is loaded from the API and outlives one call
//   ui/     parts that several views use
//   views/  the screens
//
// State is in plain objects. Whatever changes it calls redraw(), which describes the whole page anew.
// This file switches between the login and the console.

import { logOut, session, sessionEvents } from "./lib/api.js";
import { focus, mount, redraw } from "./lib/dom.js";
import { Login } from "./views/login.js";
import { Shell } from "./views/shell.js";

/** Countdowns show seconds, and this keeps their steps even. */
const TICK_MS = 500;

let screen = null;
let lifetime = null;

/** Replaces the screen. The old one stops, and all that it had loaded goes with it. */
function show(make) {
  lifetime?.abort();
  lifetime = new AbortController();
  screen = make(lifetime.signal);
  redraw();
}

function showLogin(notice) {
  show((signal) => new Login({ done: showConsole, notice, signal }));
}

function showConsole() {
  show((signal) => new Shell({ leave, signal }));
  if (!session().open) focus("title");
}

function leave() {
  logOut();
  showLogin("You have logged out.");
}

sessionEvents.addEventListener("ended", () => {
  if (screen instanceof Shell) showLogin("Your session has ended. Log in to go on where you were.");
});

if (session()) show((signal) => new Shell({ leave, signal }));
else showLogin();

mount(document.getElementById("app"), () => {
  const title = `${screen.title} · Tenure`;
  if (document.title !== title) document.title = title;
  return screen.render();
});
setInterval(() => document.hidden || redraw(), TICK_MS);
