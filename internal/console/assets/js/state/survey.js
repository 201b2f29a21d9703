// The survey of a database, which Lifetimes and Activity share. The server keeps the totals, and this asks for the steps.

import { call } from "../lib/api.js";
import { redraw } from "../lib/dom.js";
import { Poll } from "../lib/poll.js";

/** How many keys are scanned without being asked for. */
const SAMPLE = 50_000;
/** A database this small is surveyed again and again, as that costs next to nothing. */
const SMALL = 5000;
const REPEAT_MS = 10_000;
/** A survey this old is made anew when a view opens, unless the user had it go past the sample. */
const OLD_MS = 60_000;

export class Survey {
  /** The totals to show, and when they came. */
  data = null;
  at = 0;

  #poll = null;
  #latest = null;
  /** How many more keys may be scanned. It also ends a survey that the server keeps having to begin again. */
  #budget = SAMPLE;
  #restart = true;
  /** The survey repeats by itself, so the last complete totals stay until the new ones are. */
  #quiet = false;
  #extended = false;

  constructor(db) {
    this.db = db;
  }

  /** Makes the steps that are due, until the signal is aborted. */
  watch(signal) {
    if (!this.#extended && Date.now() - this.at > OLD_MS) this.#begin(false);
    const pause = () => (this.#unfinished ? 0 : this.repeats ? REPEAT_MS : Infinity);
    this.#poll = new Poll(() => this.#step(signal), pause, signal);
  }

  async #step(signal) {
    if (!this.#unfinished && this.repeats) this.#begin(true);
    if (!this.#unfinished) return;
    const restart = this.#restart;
    const latest = await call("survey", { db: this.db, restart }, signal).catch((error) => {
      if (error.status === 403) this.data = null;
      throw error;
    });
    const carriedOn = !restart && latest.started === this.#latest?.started;
    this.#budget -= latest.scanned - (carriedOn ? this.#latest.scanned : 0);
    this.#latest = latest;
    if (restart) this.#restart = false;
    if (latest.scanned > SMALL) this.#quiet = false;
    if (!this.#quiet || latest.complete) Object.assign(this, { data: latest, at: Date.now() });
  }

  #begin(quiet) {
    this.#restart = true;
    this.#quiet = quiet;
    this.#budget = SAMPLE;
    this.#extended = false;
  }

  get #unfinished() {
    return this.#restart || (this.#latest !== null && !this.#latest.complete && this.#budget > 0);
  }

  get error() {
    return this.#poll.error;
  }

  get running() {
    return this.#unfinished && !this.#quiet;
  }

  get repeats() {
    return Boolean(this.data?.complete) && this.data.scanned <= SMALL;
  }

  again() {
    this.#begin(false);
    this.#resume();
  }

  /** Goes on past the sample, to the last key. */
  finish() {
    this.#budget = Infinity;
    this.#extended = true;
    this.#resume();
  }

  stop() {
    this.#budget = 0;
    this.#restart = false;
    redraw();
  }

  #resume() {
    this.#poll.refresh();
    redraw();
  }
}
