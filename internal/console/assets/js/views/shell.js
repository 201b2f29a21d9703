// The console around a view: navigation, the state of the connection, and the choice of view by the address.

import { session } from "../lib/api.js";
import { focus, h, redraw } from "../lib/dom.js";
import { timeOfDay } from "../lib/format.js";
import { within } from "../lib/poll.js";
import { go, href, route } from "../lib/route.js";
import { ClusterWatch } from "../state/cluster.js";
import { Survey } from "../state/survey.js";
import { icon } from "../ui/icons.js";
import { listenForShortcuts, shortcutsButton, shortcutsDialog } from "../ui/shortcuts.js";
import { themeButton } from "../ui/theme.js";
import { ActivityView } from "./activity.js";
import { ClusterView } from "./cluster.js";
import { KeysView } from "./keys.js";
import { LifetimesView } from "./lifetimes.js";

// A view is made with { db, params, cluster, survey, signal }, and has about() for its heading and render().
// It may have navigate(params), to follow the address without being made anew, and keydown(key).
const VIEWS = new Map([
  ["cluster", { title: "Cluster", View: ClusterView }],
  ["lifetimes", { title: "Lifetimes", View: LifetimesView }],
  ["keys", { title: "Keys", View: KeysView }],
  ["activity", { title: "Activity", View: ActivityView }],
]);

const DATABASES = 16;

export class Shell {
  #leave;
  #signal;
  #cluster;
  #survey = null;
  /** The view that is shown: { name, db, view, lifetime }. */
  #shown = null;

  constructor({ leave, signal }) {
    this.#leave = leave;
    this.#signal = signal;
    this.#cluster = new ClusterWatch(signal);
    this.#follow();
    window.addEventListener("hashchange", () => this.#follow(), { signal });
    listenForShortcuts({ search: () => this.#search(), other: (key) => this.#shown.view.keydown?.(key) }, signal);
  }

  get title() {
    const { severity, label } = this.#cluster.health;
    const alarm = severity === "critical" || severity === "warning" ? `(${label}) ` : "";
    const { shard } = this.#cluster;
    return alarm + VIEWS.get(this.#shown.name).title + (shard ? ` · ${shard}` : "");
  }

  /** Shows the view that the address names. */
  #follow() {
    const { view, db, params } = route();
    const name = VIEWS.has(view) ? view : "cluster";
    const before = this.#shown;
    redraw();
    if (before?.name === name && before.db === db) {
      before.view.navigate?.(params);
      return;
    }

    before?.lifetime.abort();
    const lifetime = within(this.#signal);
    if (this.#survey?.db !== db) this.#survey = new Survey(db);
    const context = { db, params, cluster: this.#cluster, survey: this.#survey, signal: lifetime.signal };
    this.#shown = { name, db, lifetime, view: new (VIEWS.get(name).View)(context) };
    if (before && before.name !== name) {
      focus("title", { preventScroll: true });
      window.scrollTo(0, 0);
    }
  }

  #search() {
    if (this.#shown.name !== "keys") {
      go("keys");
      this.#follow(); // now, so that the next keystroke finds the field
    }
    focus("pattern");
    document.getElementById("pattern").select();
  }

  render() {
    const { name, view } = this.#shown;
    const { node, user, version } = session() ?? {};
    const skip = (event) => {
      event.preventDefault(); // the address's hash belongs to the routes
      focus("title");
    };
    return [
      h("a.skip", { href: "#title", onclick: skip }, "Skip to the content"),
      h("header.top", null, this.#topRow(), this.#banner(node)),
      h("main.view", { key: name },
        h("div.heading", null,
          h("h1", { id: "title", tabindex: -1 }, VIEWS.get(name).title),
          h("p", null, view.about()),
          name !== "cluster" && (this.#cluster.shard ? this.#scope() : this.#databases()),
        ),
        view.render(),
      ),
      h("footer.bottom", null, `Tenure ${version} · node `, h("bdi", null, node), " · user ", h("bdi", null, user), " · The console only reads."),
      shortcutsDialog(),
    ];
  }

  #topRow() {
    const { severity, label } = this.#cluster.health;
    return h("div.top-row", null,
      h("p.brand", null, h("img", { src: "logo.svg", alt: "", width: 26, height: 26 }), "Tenure"),
      h("nav", { "aria-label": "Views" }, [...VIEWS].map(([name, { title }]) =>
        h("a", { href: href(name), "aria-current": name === this.#shown.name && "page" }, icon(name), title))),
      h("div.tools", null,
        h("a.badge", { class: severity, href: href("cluster") }, icon(severity), label),
        shortcutsButton(),
        themeButton(),
        session()?.open === false &&
          h("button.plain", { type: "button", "aria-label": "Log out", title: "Log out", onclick: this.#leave }, icon("logout")),
      ),
    );
  }

  /** Says what makes everything below less than current. Screen readers announce it, so it has no running figures. */
  #banner(node) {
    const { error, at, leaderless, copyMayLag } = this.#cluster;
    const name = h("bdi", null, node);
    const say = (severity, lead, ...rest) =>
      h("div.banner", { class: severity }, h("p", null, icon(severity), h("span", null, h("strong", null, lead), " ", rest)));

    let banner = null;
    if (error && error.status !== 403) {
      const figures = at > 0 && `The figures are from ${timeOfDay(at)}, and are stale. `;
      banner = error.status === 0
        ? say("critical", ["Cannot reach node ", name, "."], figures, "This page keeps trying. The other nodes may be fine.")
        : say("critical", ["Node ", name, " cannot answer."], error.message, " ", figures);
    } else if (copyMayLag) {
      banner = say("warning", leaderless ? "No leader." : "This node is not ready.",
        "Data is this node's copy, and may lack writes. After a restart, the node shows only its last snapshot until it has a leader. The rest is on its disk.");
    }
    return h("div", { id: "banner", role: "status" }, banner);
  }

  /** Takes the place of the choice of database, as a shard has only one. */
  #scope() {
    const { name, db } = this.#shown;
    return h("div.database", null,
      h("span", null, "Only shard ", h("strong", null, h("bdi", null, this.#cluster.shard))),
      db !== 0 && h("a", { href: href(name, { db: 0 }) }, "Go to database 0"),
    );
  }

  #databases() {
    const { name, db } = this.#shown;
    const isEmpty = (n) => this.#cluster.data?.databases && !this.#cluster.keysIn(n);
    const choose = (event) => {
      // A search still makes sense in another database, but the open key does not.
      const { key, hash, ...search } = Object.fromEntries(route().params);
      go(name, { ...search, db: Number(event.target.value) });
    };
    return h("div.database", null,
      h("label", { for: "database" }, "Database"),
      h("select", { id: "database", value: db, onchange: choose },
        Array.from({ length: DATABASES }, (_, n) => h("option", { value: n }, isEmpty(n) ? `${n} (empty)` : n))),
    );
  }
}
