// The view Cluster: what needs attention, the members, and this node's charts.

import { h } from "../lib/dom.js";
import { bytes, count, duration, micros, percent, plural } from "../lib/format.js";
import { figures } from "../ui/controls.js";
import { icon } from "../ui/icons.js";
import { badge, noKeys, note, panel } from "../ui/panel.js";
import { none, table } from "../ui/table.js";
import { charts } from "./charts.js";
import { shardPanels } from "./shards.js";

const SEVERITIES = { critical: "Critical", warning: "Warning", notice: "Notice" };

export class ClusterView {
  #watch;

  constructor({ cluster }) {
    this.#watch = cluster;
  }

  about() {
    const { cluster, node, shard } = this.#watch.data ?? {};
    return cluster && [shard ? ["Shard ", h("bdi", null, shard)] : h("code", null, cluster.id), node && [", as ", h("bdi", null, node.name), " sees it"]];
  }

  render() {
    const source = this.#watch;
    const { data } = source;
    const isEmpty = data?.databases?.every(({ keys }) => keys === 0) && !source.copyMayLag;
    return [
      panel({ title: "Needs attention", source, class: data && source.concerns.length === 0 && "attention quiet" }, () => this.#attention()),
      source.shards && shardPanels(source.shards),
      data && summary(data, Boolean(source.error)),
      panel({ title: "Members", about: source.shard && "Of this shard", source, needs: ["members"] }, ({ members = [] }) => memberTable(members)),
      isEmpty && panel({ title: "Getting started", source }, () => noKeys(0, source)),
      charts(source),
    ];
  }

  #attention() {
    const { concerns, error, partial, awaitsShards } = this.#watch;
    if (concerns.length > 0) return h("ul.concerns", null, concerns.map(concern));
    if (error) return note("notice", "Nothing did when the node last answered.");
    if (partial) return note("lock", "Nothing that this user may see.");
    if (awaitsShards) return note("notice", "Nothing in this shard. There is no word from the others.");
    return note("ok", "Nothing. All is well.");
  }
}

function concern({ id, severity, problem, advice }) {
  return h("li", { key: id },
    badge(SEVERITIES[severity], severity, icon(severity)),
    h("div", null, h("p", null, h("strong", null, withCode(problem))), h("p.muted", null, withCode(advice))),
  );
}

/** Shows what a sentence has in backticks as code. */
function withCode(sentence) {
  return sentence.split("`").map((part, i) => (i % 2 === 0 ? part : h("code", null, part)));
}

function summary({ cluster, node, databases, shard }, stale) {
  const sum = (field) => databases.reduce((total, database) => total + (database[field] ?? 0), 0);
  return (cluster || node) && figures([
    cluster && { label: shard ? "Leader of this shard" : "Leader", value: h("bdi", null, cluster.leader || "None"), detail: `term ${count(cluster.term)}, clock ${cluster.clock}` },
    databases && {
      label: shard ? "Keys of this shard" : "Keys",
      value: count(sum("keys")),
      detail: node && sum("keys") > 0 ? `${percent(sum("expiring"), sum("keys"))} have a deadline` : `in ${shard ? "database 0" : "all databases"}`,
    },
    node && {
      label: shard ? "Data of this shard" : "Data",
      value: bytes(node.data_bytes),
      detail: node.maxmemory > 0 ? `${percent(node.data_bytes, node.maxmemory)} of ${bytes(node.maxmemory)}` : "no limit is set",
    },
    node && { label: "Clients of this node", value: count(node.clients), detail: `up for ${duration(Math.max(1, node.uptime_seconds) * 1000)}` },
  ], stale);
}

function memberTable(members) {
  // What is known of a member that does not answer is old or zero.
  const ifReachable = (cell) => (member) => (member.reachable ? cell(member) : none("unknown"));
  const signed = (ms) => `${ms < 0 ? "−" : "+"}${duration(Math.abs(ms))}`;
  const disk = ({ disk, low_disk }) => [low_disk && badge("Low", "warning"), " ", disk ? bytes(disk.free_bytes) : none("unknown")];

  return table("Members", [
    { title: "Name", class: "grow", cell: nameOf },
    { title: "Role", cell: roleOf },
    { title: "Lag", class: "num", cell: ifReachable(({ lag }) => plural(lag, "entry", "entries")) },
    { title: "Clock", class: "num", cell: ifReachable((member) => signed(member.clock_offset_ms)) },
    { title: "Keys", class: "num", cell: ifReachable(({ keys }) => count(keys)) },
    { title: "Overdue", class: "num optional", cell: ifReachable(({ overdue }) => count(overdue)) },
    { title: "Data", class: "num optional", cell: ifReachable((member) => bytes(member.bytes)) },
    { title: "Disk free", class: "num", cell: ifReachable(disk) },
    { title: "Disk write", class: "num", cell: ifReachable(({ disk }) => (disk?.write_usec ? micros(disk.write_usec) : none("unknown"))) },
  ], members, { key: ({ name }) => name, class: "members cards" });
}

function nameOf({ name, addr, self }) {
  return h("span.member", null, h("strong", null, h("bdi", null, name)), " ", h("code.muted", null, h("bdi", null, addr)), " ", self && badge("this node"));
}

function roleOf({ role, reachable }) {
  if (!reachable) return badge("unreachable", "critical");
  return role === "leader" ? badge("leader", "ok") : role;
}
