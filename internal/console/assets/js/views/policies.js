// Policies, feeds and consumer groups, for the views Lifetimes and Keys.

import { h } from "../lib/dom.js";
import { bytes, count, duration, plural } from "../lib/format.js";
import { href } from "../lib/route.js";
import { empty, lacks, note } from "../ui/panel.js";
import { none, table } from "../ui/table.js";
import { clipped, idOf, keyLink, prefixLink } from "../ui/text.js";
import { ownerOf } from "./shards.js";

export function policyTable({ policies }, fold) {
  if (!policies) {
    return empty("No policies.", "A policy gives deadlines to all keys with a prefix:", "EXPIRY POLICY SET cache: DEFAULT 300000");
  }
  return fold.render(policies, (rows) => table("Policies", [
    { title: "Prefix", class: "third", cell: (policy) => prefixLink(policy, "every key") },
    { title: "Rules", class: "grow", cell: (policy) => rules(policy) ?? h("span.faint", null, "None, so it exempts these keys") },
  ], rows, { key: (policy) => idOf(policy.prefix) }));
}

/** A policy's options, by their names in EXPIRY POLICY SET, or null if it has none. */
export function rules(policy) {
  const time = (ms) => ms && duration(Number(ms));
  const options = [
    ["IDLE", time(policy.idle_ms)],
    ["LIFETIME", time(policy.lifetime_ms)],
    ["DEFAULT", time(policy.default_ms)],
    ["MAX", time(policy.max_ms)],
    ["FEED", policy.feed && keyLink(policy.feed)],
    ["WITHVALUES", policy.withvalues],
    ["MAXLEN", policy.maxlen && count(Number(policy.maxlen))],
    ["NOEVICT", policy.noevict],
  ].filter(([, value]) => value);

  if (options.length === 0) return null;
  return h("span.rules", null, options.map(([name, value]) => h("span.rule", null, h("span", null, name), " ", value !== true && value, " ")));
}

/** cluster is the ClusterWatch. */
export function feedTable(data, cluster) {
  const { feeds, held } = data;
  const waiting = held > 0 && heldBack(plural(held, "expiry is", "expiries are"), cluster);
  if (!feeds && lacks(data, "feeds")) return waiting;
  if (!feeds) {
    return [waiting, empty("No feeds.", "A feed records each expiry in a stream, for workers to read:", "EXPIRY POLICY SET cart: FEED abandoned WITHVALUES")];
  }

  const rows = feeds.flatMap((feed) => (feed.groups ?? [null]).map((group, i) => ({ feed, group, first: i === 0 })));
  const size = (feed) =>
    feed.elsewhere ? ["in ", ownerOf(feed.elsewhere, cluster, href("lifetimes"))] : `${plural(feed.length, "entry", "entries")}, ${bytes(feed.bytes)}`;
  const feedCell = ({ feed, first }) =>
    first ? [keyLink(feed.name), h("span.detail", null, size(feed))] : h("span.repeated", null, clipped(feed.name));
  const ofGroup = (column) => ({ ...column, cell: ({ group }) => (group ? column.cell(group) : none()) });
  const more = feeds.reduce((sum, feed) => sum + (feed.more_groups ?? 0), 0);

  return [
    waiting,
    table("Feeds", [
      { title: "Feed", class: "half", cell: feedCell },
      { title: "Group", class: "half", cell: ({ feed, group }) => (group ? clipped(group.name) : h("span.aside", null, feed.elsewhere ? "not known here" : "no group")) },
      ...BACKLOG.map(ofGroup),
    ], rows, { key: ({ feed, group }) => `${idOf(feed.name)}\n${group?.name.text}`, class: "feeds cards" }),
    more > 0 && h("p.panel-foot", null, `${plural(more, "more group is", "more groups are")} not shown.`),
  ];
}

function heldBack(soMany, { shard }) {
  if (shard) return note("notice", `${soMany} held in this shard, on the way to a feed in another, or because a feed is full.`);
  return note("warning", `${soMany} held back, because a feed of the cluster is full. Its workers must delete what they have handled.`);
}

const BACKLOG = [
  { title: "Consumers", class: "num", cell: (group) => count(group.consumers) },
  { title: "Unread", class: "num", cell: (group) => (group.lag === undefined ? h("span.faint", null, "unknown") : count(Number(group.lag))) },
  { title: "Pending", class: "num", cell: (group) => count(group.pending) },
];

export function groupTable(groups) {
  const name = { title: "Group", class: "grow", cell: (group) => clipped(group.name) };
  return table("Consumer groups", [name, ...BACKLOG], groups, { key: (group) => group.name.text });
}
