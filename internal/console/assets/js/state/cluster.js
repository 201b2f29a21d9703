// The cluster as this node sees it. It is polled under every view, for the header and so that the charts have a past.

import { call } from "../lib/api.js";
import { syncClock } from "../lib/clock.js";
import { plural } from "../lib/format.js";
import { Poll } from "../lib/poll.js";
import { TimeAxis } from "../ui/chart.js";

const EVERY_MS = 1000;
const SHARDS_EVERY_MS = 2000;
const SEVERITIES = ["critical", "warning", "notice"];
/** A rate over a longer interval than this would hide what happened in it, so the charts show a gap. */
const LONGEST_INTERVAL_S = 5;
/** 15 minutes' worth. */
const MAX_POINTS = 900;

export class ClusterWatch {
  /** One for each answer, oldest first: { at, gap, node, rates }. */
  points = [];
  /** What the charts show of them. It is here to outlive a change of view. */
  axis = new TimeAxis();
  /** The Poll of all shards, or null while the cluster has none. It has its own, as it waits for any shard that is down. */
  shards = null;
  #poll;

  constructor(signal) {
    this.#poll = new Poll((previous) => this.#load(previous, signal), EVERY_MS, signal);
  }

  async #load(previous, signal) {
    const data = await call("cluster", { history: previous?.history }, signal).then(syncClock);
    // After a restart of the node there are no rates.
    const gap = Boolean(this.#poll.error) || !data.rates || data.rates.seconds > LONGEST_INTERVAL_S;
    if (data.node) this.points.push({ at: Date.now(), gap, node: data.node, rates: gap ? null : data.rates });
    if (this.points.length > MAX_POINTS) this.points.shift();
    if (data.shard) this.shards ??= new Poll(() => call("shards", {}, signal), SHARDS_EVERY_MS, signal);
    return data;
  }

  get data() {
    return this.#poll.data;
  }

  get error() {
    return this.#poll.error;
  }

  get at() {
    return this.#poll.at;
  }

  /** The name of the node's shard, if its cluster has any. */
  get shard() {
    return this.data?.shard;
  }

  /** The name of the shard that has a node at that address, if it is known. */
  shardAt(addr) {
    return this.shards?.data?.shards?.find(({ members = [] }) => members.some((member) => member.addr === addr))?.name;
  }

  /** What needs attention here and in the other shards, the most severe first. */
  get concerns() {
    const ofShards = this.shards?.error ? [] : this.shards?.data?.attention;
    return [...(this.data?.attention ?? []), ...(ofShards ?? [])].sort((a, b) => SEVERITIES.indexOf(a.severity) - SEVERITIES.indexOf(b.severity));
  }

  /** The other shards have yet to answer, or this node could not ask them. */
  get awaitsShards() {
    return Boolean(this.shards && (this.shards.error || !this.shards.data));
  }

  get leaderless() {
    return this.data?.cluster?.leader === "";
  }

  /** The node has not caught up with a leader. */
  get behind() {
    return this.data?.node?.ready === false;
  }

  /** The node's copy of the data may lack any amount: after a restart, it applies its log only once it has a leader. */
  get copyMayLag() {
    return this.leaderless || this.behind;
  }

  /** The user may not see the members, the node or the shards, so that an empty list of concerns proves nothing. */
  get partial() {
    return !this.data?.members || !this.data.node || Boolean(this.shards?.data?.denied);
  }

  keysIn(db) {
    return this.data?.databases?.find((database) => database.db === db)?.keys ?? 0;
  }

  /** All of it in a word or two. */
  get health() {
    const concerns = this.concerns.filter(({ severity }) => severity !== "notice");
    if (this.error && this.error.status !== 403) return { severity: "critical", label: this.error.status === 0 ? "Unreachable" : "No answer" };
    if (!this.data && !this.error) return { severity: "notice", label: "Connecting" };
    if (this.leaderless) return { severity: "critical", label: "No leader" };
    if (concerns.length > 0) return { severity: concerns[0].severity, label: plural(concerns.length, "problem") };
    return this.partial || this.awaitsShards ? { severity: "notice", label: "Connected" } : { severity: "ok", label: "Healthy" };
  }
}
