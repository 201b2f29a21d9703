// All the shards and their moves, for the view Cluster, and how the other views speak of a key in another shard.

import { session } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { bytes, count, percent } from "../lib/format.js";
import { href } from "../lib/route.js";
import { badge, empty, panel } from "../ui/panel.js";
import { none, table } from "../ui/table.js";

/** source is the Poll of the shards. */
export function shardPanels(source) {
  return [
    panel({ title: "Shards", source, needs: ["shards"] }, ({ shards }) => shardTable(shards)),
    source.data?.moves && panel({ title: "Moves", about: "Slots on their way between shards", source }, ({ moves }) => moveTable(moves)),
  ];
}

function shardTable(shards) {
  const ifReachable = (cell) => (shard) => (shard.reachable ? cell(shard) : none("unknown"));
  return table("Shards", [
    { title: "Name", cell: nameOf },
    { title: "Slots", class: "half", cell: ({ slots }) => slotsOf(slots) },
    { title: "Leader", class: "half", cell: ifReachable(leaderOf) },
    { title: "Members", cell: healthOf },
    { title: "Keys", class: "num", cell: ifReachable(({ keys }) => count(keys)) },
    { title: "Data", class: "num", cell: ifReachable((shard) => bytes(shard.bytes)) },
    { title: "Held expiries", class: "num optional", cell: ifReachable((shard) => count(shard.held_expiries)) },
  ], shards, { key: ({ name }) => name, class: "cards" });
}

function nameOf({ name, self }) {
  return [h("strong", null, self ? h("bdi", null, name) : shardLink(name, href("cluster"))), " ", self && badge("this shard")];
}

function slotsOf(slots) {
  return h("span.member", null, count(slots.count), " ", h("code.muted", null, slots.ranges));
}

function leaderOf({ members = [] }) {
  const leader = members.find(({ leads }) => leads);
  return leader ? h("span.member", null, h("bdi", null, leader.name), " ", h("code.muted", null, h("bdi", null, leader.addr))) : none();
}

function healthOf({ reachable, members = [] }) {
  if (!reachable) return badge("no answer", "critical");
  const healthy = members.filter((member) => member.healthy).length;
  return badge(`${healthy} of ${members.length} healthy`, healthy === members.length ? "ok" : "warning");
}

function moveTable(moves) {
  // The target stages nothing until the keys are gathered, and the source counts none once it has released them.
  const copied = (move) => (move.stage === "released" || move.bytes === 0 ? none() : percent(move.copied_bytes, move.bytes));
  return table("Moves", [
    { title: "Shards", cell: ({ from, to }) => [h("bdi", null, from), " to ", h("bdi", null, to)] },
    { title: "Slots", class: "grow", cell: ({ slots }) => slotsOf(slots) },
    { title: "Stage", cell: ({ stage, held_up }) => [stage, " ", held_up && badge("held up", "warning")] },
    { title: "Keys", class: "num", cell: ({ keys }) => count(keys) },
    { title: "Data", class: "num", cell: (move) => bytes(move.bytes) },
    { title: "Copied", class: "num", cell: copied },
  ], moves, { key: ({ from }) => from, class: "cards" });
}

/** A shard's name. Where one process serves a console for each shard, it leads to that hash in the shard's console. */
function shardLink(name, hash) {
  const port = session()?.shard_ports?.[name];
  const label = h("bdi", null, name);
  return Number.isInteger(port) ? h("a", { href: Object.assign(new URL(location.href), { port, hash }).href }, label) : label;
}

/** Names the shard that has a key, as far as the user may know it. cluster is the ClusterWatch. */
export function ownerOf({ addr }, cluster, hash = location.hash) {
  const name = cluster.shardAt(addr);
  return [name ? ["shard ", shardLink(name, hash)] : "another shard", ", at ", h("code", null, h("bdi", null, addr))];
}

/** What is shown in place of a key of another shard. */
export function keyElsewhere(elsewhere, cluster) {
  return empty("That key is not this shard's.", [`Its slot, ${elsewhere.slot}, belongs to `, ownerOf(elsewhere, cluster), ". Look for it in the console of a node there."]);
}
