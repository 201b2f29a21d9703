// The view Lifetimes: what will expire when, what never will, and the policies, feeds and leases behind that.

import { call } from "../lib/api.js";
import { syncClock } from "../lib/clock.js";
import { h } from "../lib/dom.js";
import { bytes, compact, count, percent } from "../lib/format.js";
import { Poll } from "../lib/poll.js";
import { Search } from "../state/search.js";
import { Fold, scaled, searchFoot, surveyBar } from "../ui/controls.js";
import { countdown } from "../ui/countdown.js";
import { empty, lacks, noKeys, panel } from "../ui/panel.js";
import { none, table, withBar } from "../ui/table.js";
import { clipped, idOf, keyLink, prefixLink } from "../ui/text.js";
import { feedTable, policyTable } from "./policies.js";

const POLICIES_EVERY_MS = 2000;

export class LifetimesView {
  #cluster;
  #survey;
  #policies;
  #leases;
  #folds = { prefixes: new Fold(6), never: new Fold(6), policies: new Fold(), leases: new Fold(5), next: new Fold(5) };

  constructor({ db, cluster, survey, signal }) {
    this.#cluster = cluster;
    this.#survey = survey;
    survey.watch(signal);
    this.#policies = new Poll(() => call("policies", { db }, signal).then(syncClock), POLICIES_EVERY_MS, signal);
    this.#leases = new Search({ name: "leases", query: { db }, nameOf: (lease) => lease.key, repeatIf: () => true }, signal);
  }

  about() {
    return "What will expire when, and what never will";
  }

  render() {
    const survey = this.#survey;
    const policies = this.#policies;
    const folds = this.#folds;
    const isEmpty = survey.data?.complete && survey.data.all.keys === 0;
    return [
      surveyBar(survey),
      panel({ title: "Timeline", about: "Keys by the time that they have left", source: survey, needs: ["deadline"] }, (data) =>
        !isEmpty ? timeline(data) : lacks(data, "keys") ? empty("No keys.", "The survey found none that this user may see.") : noKeys(data.db, this.#cluster)),
      !isEmpty && h("div.pair", null,
        panel({ title: "Prefixes", about: "Most memory first", source: survey }, (data) =>
          folds.prefixes.render(data.prefixes ?? [], (rows) => prefixTable(rows, data))),
        panel({ title: "Never expire", about: "Keys without a deadline", source: survey, needs: ["deadline"] }, (data) =>
          data.never_expire
            ? folds.never.render(data.never_expire, (rows) => neverTable(rows, data))
            : empty("None.", `Every key ${data.complete ? "" : "that was scanned "}has a deadline.`)),
      ),
      h("div.pair", null,
        panel({ title: "Policies", source: policies, needs: ["policies"] }, (data) => policyTable(data, folds.policies)),
        panel({ title: "Feeds", about: "Backlog by consumer group", source: policies, needs: ["policies"], wants: ["feeds"] }, (data) =>
          feedTable(data, this.#cluster)),
        panel({ title: "Leases", about: "Held now", source: this.#leases, wants: ["leases", "keys"] }, () => leaseTable(this.#leases, folds.leases)),
        panel({ title: "Next to expire", about: "Keys, fields and members", source: policies, needs: ["next"] }, ({ next }) =>
          next ? folds.next.render(next, nextTable) : empty("Nothing.", "No key, field or member has a deadline.")),
      ),
    ];
  }
}

/** A table that CSS draws as columns along an axis of time, or as bars on a phone. The roles keep it a table for screen readers. */
function timeline(data) {
  const ranges = [...(data.timeline ?? []), { label: "never", keys: data.all.permanent_keys, bytes: data.all.permanent_bytes }];
  const most = Math.max(1, ...ranges.map(({ keys }) => keys));
  const row = (range) =>
    h(range.label === "never" ? "tr.never" : "tr", { role: "row", class: range.keys === 0 && "nothing", "--share": range.keys / most },
      h("th", { role: "rowheader", scope: "row" }, range.up_to_ms && h("span.within", null, "≤ "), range.label),
      h("td.column", { role: "cell" }, h("span", null, scaled(data, range.keys, range.keys * data.scale < 100_000 ? count : compact))),
      h("td.memory", { role: "cell" }, range.bytes > 0 ? scaled(data, range.bytes, bytes) : none()),
    );
  return h("table.timeline", { role: "table", "aria-label": "Timeline" },
    h("thead.unseen", null, h("tr", null, ["Time left", "Keys", "Memory"].map((title) => h("th", { scope: "col" }, title)))),
    h("tbody", { role: "rowgroup" }, ranges.map(row)),
  );
}

const prefixKey = (row) => (row.others ? "others" : idOf(row.prefix));
const prefixCell = (params) => (row) => (row.others ? h("span.aside", null, "all others") : prefixLink(row, "no prefix", params));

function prefixTable(rows, data) {
  const most = Math.max(...rows.map((row) => row.bytes));
  return table("Prefixes", [
    { title: "Prefix", class: "grow", cell: prefixCell() },
    { title: "Keys", class: "num", cell: (row) => scaled(data, row.keys, count) },
    !lacks(data, "deadline") && { title: "Expiring", class: "num optional", cell: (row) => percent(row.keys - row.permanent_keys, row.keys) },
    !lacks(data, "bytes") && { title: "Memory", class: "num barred", cell: (row) => withBar(scaled(data, row.bytes, bytes), row.bytes, most) },
  ], rows, { key: prefixKey });
}

function neverTable(rows, data) {
  const most = Math.max(...rows.map((row) => row.permanent_keys));
  return table("Never expire", [
    { title: "Prefix", class: "grow", cell: prefixCell({ attr: "permanent" }) },
    !lacks(data, "bytes") && { title: "Memory", class: "num", cell: (row) => scaled(data, row.permanent_bytes, bytes) },
    { title: "Keys", class: "num barred", cell: (row) => withBar(scaled(data, row.permanent_keys, count), row.permanent_keys, most) },
  ], rows, { key: prefixKey, class: "never-expire" });
}

function leaseTable(search, fold) {
  const { rows, complete } = search.data;
  const describe = (shown) => table("Leases", [
    { title: "Key", class: "half", cell: (lease) => keyLink(lease.key) },
    { title: "Owner", class: "half", cell: (lease) => clipped(lease.owner) },
    { title: "Token", class: "num", cell: (lease) => h("code", null, lease.token) },
    { title: "Ends in", class: "num", cell: (lease) => countdown(lease.deadline) },
  ], shown, { key: (lease) => idOf(lease.key), class: "leases cards" });

  return [
    rows.length > 0 && fold.render(rows, describe),
    rows.length === 0 && complete && !lacks(search.data, "leases", "keys") && empty("No lease is held.", "A lease is a lock that ends by itself:", "LEASE ACQUIRE lock:report me 60000"),
    !(complete && search.repeats) && searchFoot(search, "lease"),
  ];
}

function nextTable(rows) {
  const what = ({ key, type, element }) => [
    keyLink(key),
    element && h("span.element", null, h("span.aside", null, type === "hash" ? "field" : "member"), " ", clipped(element)),
  ];
  return table("Next to expire", [
    { title: "Key", class: "grow", cell: what },
    { title: "Type", class: "muted optional", cell: (row) => row.type },
    { title: "Ends in", class: "num", cell: (row) => countdown(row.deadline) },
  ], rows, { key: ({ key, element }) => `${idOf(key)}\n${element?.text}` });
}
