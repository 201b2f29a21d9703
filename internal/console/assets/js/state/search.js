// A search through a database, page by page: for keys, or for leases.

import { call } from "../lib/api.js";
import { syncClock } from "../lib/clock.js";
import { redraw } from "../lib/dom.js";
import { Poll } from "../lib/poll.js";
import { idOf } from "../ui/text.js";

/** A round of calls ends when it has found this many rows, or has made this many calls. */
const ROUND_ROWS = 50;
const ROUND_CALLS = 5;
/** Past this many rows, the earliest are let go. */
const MAX_ROWS = 500;
const REPEAT_MS_PER_CALL = 2000;

const byName = new Intl.Collator("en", { numeric: true });

export class Search {
  /** null until the first answer, and then { rows, dropped, progress, complete, elsewhere, denied }. */
  data = null;
  /** When the search began. */
  at = 0;

  #options;
  #poll;
  #cursor;
  /** The round that is under way: the rows before it, those that it has found, and the calls that it may still make. */
  #round;

  /**
   * name is both the route and the result's list, and nameOf gives a row's key. A search that needs only one
   * round is made again and again, as long as repeatIf is true for the number of its rows.
   */
  constructor({ name, query, nameOf, repeatIf }, signal) {
    this.#options = { name, query, nameOf, repeatIf };
    this.#begin(false);
    this.#poll = new Poll(() => this.#step(signal), () => this.#pause(), signal);
  }

  #begin(quiet) {
    this.#cursor = undefined;
    this.#round = { first: true, quiet, earlier: [], dropped: 0, found: new Map(), calls: 0, limit: ROUND_CALLS, running: true };
  }

  async #step(signal) {
    if (!this.#round.running && this.repeats) this.#begin(true);
    const round = this.#round;
    if (!round.running) return;
    const { name, query, nameOf } = this.#options;
    const page = await call(name, { ...query, cursor: this.#cursor }, signal).then(syncClock, (error) => {
      if (error.status === 403) this.data = null;
      throw error;
    });
    if (round !== this.#round) return; // the search has begun again meanwhile

    if (round.first && round.calls === 0) this.at = Date.now();
    this.#cursor = page.cursor;
    round.calls++;
    for (const row of page[name] ?? []) round.found.set(idOf(nameOf(row)), row);
    round.running &&= Boolean(page.cursor) && round.found.size < ROUND_ROWS && round.calls < round.limit;
    if (!round.quiet || !round.running) this.#publish(round, page);
  }

  #publish({ earlier, found, dropped, quiet }, page) {
    const { nameOf } = this.#options;
    // A scan may return a key twice.
    const rows = [
      ...earlier.filter((row) => !found.has(idOf(nameOf(row)))),
      ...[...found.values()].sort((a, b) => byName.compare(nameOf(a).text, nameOf(b).text)),
    ];
    this.data = {
      rows: rows.slice(-MAX_ROWS),
      dropped: dropped + Math.max(0, rows.length - MAX_ROWS),
      progress: page.progress,
      complete: !page.cursor,
      elsewhere: page.elsewhere,
      denied: page.denied ?? (quiet ? undefined : this.data?.denied),
    };
  }

  #pause() {
    if (this.#round.running) return 0;
    return this.repeats ? this.#round.calls * REPEAT_MS_PER_CALL : Infinity;
  }

  get error() {
    return this.#poll.error;
  }

  get running() {
    return this.#round.running && !this.#round.quiet;
  }

  get repeats() {
    if (!this.data || !this.#round.first) return false;
    const { rows, complete } = this.data;
    return (complete || rows.length >= ROUND_ROWS) && this.#options.repeatIf(rows.length);
  }

  /** Looks for more rows. As the user has asked for them, it goes on until it finds some, or is stopped. */
  more() {
    const { rows, dropped } = this.data;
    this.#round = { earlier: rows, dropped, found: new Map(), calls: 0, limit: Infinity, running: true };
    this.#resume();
  }

  again() {
    this.#begin(false);
    this.#resume();
  }

  stop() {
    this.#round.running = false;
    redraw();
  }

  #resume() {
    this.#poll.refresh();
    redraw();
  }
}
