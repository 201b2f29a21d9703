// The cluster as this node sees it. It is polled under every view, for the header and so that the charts have a past.

import { call } from "../lib/api.js";
import { syncClock } from "../lib/clock.js";
import { plural } from "../lib/format.js";
import { Poll } from "../lib/poll.js";
import { TimeAxis } from "../ui/chart.js";

const EVERY_MS = 1000;
/** A rate over a longer interval than this would hide what happened in it, so the charts show a gap. */
const LONGEST_INTERVAL_S = 5;
/** 15 minutes' worth. */
const MAX_POINTS = 900;

export class ClusterWatch {
  /** One for each answer, oldest first: { at, gap, node, rates }. */
  points = [];
  /** What the charts show of them. It is here to outlive a change of view. */
  axis = new TimeAxis();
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

  /** The user may not see the members or the node, so that an empty list of concerns proves nothing. */
  get partial() {
    return !this.data?.members || !this.data.node;
  }

  keysIn(db) {
    return this.data?.databases?.find((database) => database.db === db)?.keys ?? 0;
  }

  /** All of it in a word or two. */
  get health() {
    const concerns = (this.data?.attention ?? []).filter(({ severity }) => severity !== "notice");
    if (this.error && this.error.status !== 403) return { severity: "critical", label: this.error.status === 0 ? "Unreachable" : "No answer" };
    if (!this.data && !this.error) return { severity: "notice", label: "Connecting" };
    if (this.leaderless) return { severity: "critical", label: "No leader" };
    if (concerns.length > 0) return { severity: concerns[0].severity, label: plural(concerns.length, "problem") };
    return this.partial ? { severity: "notice", label: "Connected" } : { severity: "ok", label: "Healthy" };
  }
}
