// One key, and the page of its value that is shown.

import { call } from "../lib/api.js";
import { clusterNow, syncClock } from "../lib/clock.js";
import { redraw } from "../lib/dom.js";
import { Poll, within } from "../lib/poll.js";

const EVERY_MS = 2000;
const SOONEST_MS = 200;
/** After this long without a look, as in a hidden tab, the key may have had any deadline since. */
const UNWATCHED_MS = 15_000;

export class KeyWatch {
  /** The latest result, and when it came. */
  data = null;
  at = 0;
  /** If the key has gone while it was shown: { how, at }, as fateOf gives them. */
  gone = null;

  #query;
  #signal;
  #page;
  #poll;
  /** The cursor of each page after the first, up to the one that is shown. */
  #cursors = [];

  constructor(db, name, signal) {
    this.name = name;
    this.#query = { db, name };
    this.#signal = signal;
    this.#turnTo([]);
  }

  /** Polls another page. The one that is shown stays until it comes. */
  #turnTo(cursors) {
    this.#page?.abort();
    const { signal } = (this.#page = within(this.#signal));
    const load = async () => {
      const data = await call("key", { ...this.#query, cursor: cursors.at(-1) }, signal).then(syncClock, (error) => {
        if (error.status === 403) this.data = null;
        throw error;
      });
      if (data.restarted || data.type === "none") cursors = [];
      if (!signal.aborted) this.#take(data, cursors);
    };
    this.#poll = new Poll(load, () => this.#pause(), signal);
    redraw();
  }

  #take(data, cursors) {
    const last = this.data;
    if (data.type !== "none" || data.elsewhere) {
      this.gone = null;
    } else if (last && last.type !== "none") {
      this.gone = fateOf(last, Number(data.now));
    }
    this.data = data;
    this.at = Date.now();
    this.#cursors = cursors;
  }

  /** Looks again as soon as the key or an element is due, to tell an expiry from a renewal. */
  #pause() {
    const left = [this.data, ...(this.data.elements ?? [])].map(({ deadline }) => Number(deadline ?? Infinity) - clusterNow());
    return Math.min(EVERY_MS, Math.max(SOONEST_MS, Math.min(...left) + 50));
  }

  get error() {
    return this.#poll.error;
  }

  /** The number of the page that is shown, from 1. */
  get page() {
    return this.#cursors.length + 1;
  }

  next() {
    if (this.data.cursor) this.#turnTo([...this.#cursors, this.data.cursor]);
  }

  previous() {
    if (this.#cursors.length > 0) this.#turnTo(this.#cursors.slice(0, -1));
  }
}

/** How a key went that was there in the last result and is missing now, and when, in cluster time. */
function fateOf(last, now) {
  if (now - Number(last.now) > UNWATCHED_MS) return { how: "unknown", at: Number(last.now) };
  return endOf(last) <= now ? { how: "expired", at: endOf(last) } : { how: "removed", at: now };
}

/** When a key was to end: at its deadline, or with the last of its elements if all of them are known. */
function endOf({ deadline, elements = [], length }) {
  const ends = elements.map((element) => Number(element.deadline ?? Infinity));
  return Math.min(Number(deadline ?? Infinity), ends.length === length && length > 0 ? Math.max(...ends) : Infinity);
}
