// What is shown before the console: the wait for the node, and the login form.

import { logIn } from "../lib/api.js";
import { focus, h, redraw } from "../lib/dom.js";
import { Poll } from "../lib/poll.js";
import { icon } from "../ui/icons.js";
import { themeButton } from "../ui/theme.js";

export class Login {
  title = "Log in";

  #done;
  #notice;
  #probe;
  #failure = null;
  #busy = false;

  /** Calls done after a login. A notice says why the last one ended. Without one, this first tries with no password. */
  constructor({ done, notice, signal }) {
    this.#done = done;
    this.#notice = notice;
    this.#probe = notice ? null : new Poll(() => this.#tryOpen(), Infinity, signal);
    if (notice) queueMicrotask(() => focus("user"));
  }

  async #tryOpen() {
    try {
      await logIn("", "");
      this.#done();
    } catch (error) {
      if (error.status !== 401) throw error;
      this.#probe = null;
      focus("user");
    }
  }

  async #submit(event) {
    event.preventDefault();
    if (this.#busy) return;
    const { user, password } = event.target.elements;
    this.#busy = true;
    this.#failure = null;
    redraw();
    try {
      // The name of an ACL user has no spaces, but a password may.
      await logIn(user.value.trim(), password.value);
      this.#done();
    } catch (error) {
      this.#busy = false;
      this.#failure = error;
      focus("password");
      password.select();
    }
  }

  render() {
    return h("main.gate", null,
      h("div.gate-theme", null, themeButton()),
      h("p.brand", null, h("img", { src: "logo.svg", alt: "", width: 36, height: 36 }), "Tenure"),
      this.#probe ? this.#waiting() : this.#form(),
    );
  }

  #waiting() {
    const { error } = this.#probe;
    return h("div.gate-wait", { role: "status" },
      h("h1", null, error ? "Cannot connect" : "Connecting…"),
      error && h("p", null, error.message, " This page keeps trying."),
    );
  }

  #form() {
    const field = { autocapitalize: "none", spellcheck: "false" };
    return h("form.panel", { onsubmit: (event) => this.#submit(event) },
      h("h1", null, "Log in"),
      h("p.muted", { role: "status" }, this.#notice ?? "Use the same user and password as a Redis client would."),
      h("label", { for: "user" }, "User"),
      h("input", { id: "user", placeholder: "default", autocomplete: "username", ...field }),
      h("label", { for: "password" }, "Password"),
      h("input", { id: "password", type: "password", autocomplete: "current-password", "aria-describedby": "failure", ...field }),
      h("div", { id: "failure", role: "alert" }, this.#failure && h("p.note.critical", null, icon("critical"), this.#failure.message)),
      h("button.primary", { "aria-disabled": String(this.#busy) }, "Log in"),
      h("p.muted.small", null, "The console only reads, and shows no more than this user may see."),
    );
  }
}
