// The view Keys: a search, and beside it the key that is open. Both are in the address.

import { focus, h, once } from "../lib/dom.js";
import { within } from "../lib/poll.js";
import { go, href } from "../lib/route.js";
import { KeyWatch } from "../state/key.js";
import { Search } from "../state/search.js";
import { searchFoot } from "../ui/controls.js";
import { countdown } from "../ui/countdown.js";
import { icon } from "../ui/icons.js";
import { empty, lacks, noKeys, panel } from "../ui/panel.js";
import { table } from "../ui/table.js";
import { idOf, keyLink } from "../ui/text.js";
import { keyPanel, noKeyOpen } from "./key.js";
import { keyElsewhere } from "./shards.js";

const TYPES = [["", "Any type"], ...["string", "hash", "list", "set", "zset", "stream", "lease", "once"].map((type) => [type, type])];
const DEADLINES = [["", "Any deadline"], ["volatile", "Will expire"], ["permanent", "Never expires"]];

export class KeysView {
  #db;
  #cluster;
  #signal;
  /** { params, id, lifetime, search, link } */
  #results = null;
  /** { id, watch, lifetime }, or null if no key is open. */
  #open = null;

  constructor({ db, cluster, params, signal }) {
    this.#db = db;
    this.#cluster = cluster;
    this.#signal = signal;
    this.#search(params);
    this.#openKey(params);
  }

  about() {
    return "Looking at a key renews nothing";
  }

  navigate(params) {
    const before = this.#open?.id;
    const searched = this.#search(params);
    this.#openKey(params);
    if (this.#open?.id === before) return;
    if (this.#open) {
      focus("key-name");
    } else if (!searched && !document.activeElement.closest("form")) {
      focus("title", { preventScroll: true });
      this.#links()[this.#indexOf(before)]?.focus();
    }
  }

  /** Starts the search that the parameters name, unless it is the one that is shown. */
  #search(params) {
    const wanted = Object.fromEntries(["q", "type", "attr"].map((name) => [name, params.get(name) || null]));
    const id = JSON.stringify(wanted);
    if (this.#results?.id === id) return false;

    this.#results?.lifetime.abort();
    const lifetime = within(this.#signal);
    const query = { db: this.#db, pattern: wanted.q, type: wanted.type, attr: wanted.attr };
    // Rows stay as they were found, to be chosen from in peace. A search that finds none keeps looking.
    const search = new Search({ name: "keys", query, nameOf: (row) => row.name, repeatIf: (rows) => rows === 0 }, lifetime.signal);
    this.#results = { params: wanted, id, lifetime, search, link: once((name) => keyLink(name, wanted)) };
    return true;
  }

  #openKey(params) {
    const name = params.has("key") ? { text: params.get("key"), hash: params.get("hash") ?? undefined } : null;
    if (name && idOf(name) === this.#open?.id) return;

    this.#open?.lifetime.abort();
    this.#open = null;
    if (!name) return;
    const lifetime = within(this.#signal);
    this.#open = { id: idOf(name), lifetime, watch: new KeyWatch(this.#db, name, lifetime.signal) };
  }

  #close() {
    if (this.#open) go("keys", this.#results.params);
  }

  keydown(key) {
    if (key === "Escape") this.#close();
    if (key !== "j" && key !== "k") return;
    const links = this.#links();
    const from = links.includes(document.activeElement) ? links.indexOf(document.activeElement) : this.#indexOf(this.#open?.id);
    links[from + (key === "j" ? 1 : -1)]?.focus();
  }

  #links() {
    return [...document.querySelectorAll(".results tbody a")];
  }

  #indexOf(id) {
    return this.#results.search.data?.rows.findIndex((row) => idOf(row.name) === id) ?? -1;
  }

  #submit(event) {
    event.preventDefault();
    const fields = new FormData(event.currentTarget);
    // Spaces around a pasted name are never meant. One that is meant can be written \x20.
    const params = Object.fromEntries([...fields].map(([name, value]) => [name, value.trim() || null]));
    if (JSON.stringify(params) === this.#results.id) this.#results.search.again();
    go("keys", params);
  }

  render() {
    return [
      this.#form(),
      h("div.browser", { class: this.#open && "has-key" },
        panel({ title: "Results", source: this.#results.search, wants: ["keys", "type", "deadline"], class: "results" }, (data) => this.#list(data)),
        this.#open ? keyPanel(this.#open.watch, this.#cluster, () => this.#close()) : noKeyOpen(),
      ),
    ];
  }

  #form() {
    const { q, type, attr } = this.#results.params;
    const onchange = (event) => event.target.form.requestSubmit();
    const select = (name, label, value, options) =>
      h("select", { name, "aria-label": label, value: value ?? "", onchange }, options.map(([value, words]) => h("option", { value }, words)));
    const leave = (event) => {
      if (event.key !== "Escape") return;
      event.preventDefault(); // which would clear the field
      event.target.blur();
    };

    return h("form.search", { role: "search", onsubmit: (event) => this.#submit(event) },
      h("div.pattern", null,
        icon("search"),
        h("input", {
          id: "pattern", name: "q", type: "search", "aria-label": "Pattern", placeholder: "A name, or a pattern such as sess:*",
          value: q ?? "", autocomplete: "off", autocapitalize: "none", spellcheck: "false", dir: "ltr", onkeydown: leave,
        }),
      ),
      select("type", "Type", type, TYPES),
      select("attr", "Deadline", attr, DEADLINES),
      h("button.primary", null, "Search"),
    );
  }

  #list(data) {
    const { rows, complete } = data;
    const { params, search, id, link } = this.#results;
    const open = this.#open;
    const isOpen = (row) => idOf(row.name) === open?.id;
    // The open key is polled, so it knows better than its row.
    const ends = (row) => {
      const latest = (isOpen(row) && open.watch.data) || row;
      return latest.type === "none" ? h("span.faint", null, "gone") : countdown(latest.deadline);
    };
    return [
      rows.length > 0 && h("div.scroller", { key: id }, table("Results", [
        { title: "Key", class: "grow", cell: (row) => (isOpen(row) ? keyLink(row.name, params, { "aria-current": "true" }) : link(row.name)) },
        !lacks(data, "type") && { title: "Type", class: "muted", cell: (row) => row.type },
        !lacks(data, "deadline") && { title: "Ends in", class: "num", cell: ends },
      ], rows, { key: (row) => idOf(row.name), rowClass: (row) => isOpen(row) && "chosen" })),
      rows.length === 0 && (complete ? this.#nothing() : empty("No match so far.", search.running && "Searching…")),
      !search.repeats && searchFoot(search, "key"),
    ];
  }

  #nothing() {
    const { params, search } = this.#results;
    const { q, type, attr } = params;
    if (search.data.elsewhere) return keyElsewhere(search.data.elsewhere, this.#cluster);
    if (lacks(search.data, "keys", "deadline")) return empty("No keys.", "The search found none that this user may see.");
    if (!q && !type && !attr) return noKeys(this.#db, this.#cluster);
    if (!q || /[*?[]/.test(q)) return empty("No key matches.", "In a pattern, * stands for any text, and ? for one character.");
    return empty("No key has that name.", h("a", { href: href("keys", { ...params, q: `*${q}*` }) }, "Search for names that contain it"));
  }
}
