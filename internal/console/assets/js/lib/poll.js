// Loading data, once or again and again. An AbortSignal does here what a context does in Go.

import { ApiError } from "./api.js";
import { redraw } from "./dom.js";

const RETRY_MS = 2000;

/**
 * The latest result of a function that calls the API.
 *
 * Only one call runs at a time, so calls never pile up and results arrive in order. None starts while the tab is
 * hidden. After a failure the old result stays, and the call is tried again. Once the signal is aborted, nothing changes.
 */
export class Poll {
  /** The latest result, or null before the first. */
  data = null;
  /** The ApiError of the latest call, or null if it succeeded. */
  error = null;
  /** When the latest result came, by the browser's clock. */
  at = 0;

  #wake = () => {};
  #woken = false;
  #waitsForTab = false;

  /**
   * load is given the previous result, and returns the next. pause is the milliseconds between calls, or a function
   * from the result to them. With Infinity, the next call waits for refresh.
   */
  constructor(load, pause, signal) {
    signal.addEventListener("abort", () => this.#wake());
    document.addEventListener("visibilitychange", () => this.#waitsForTab && this.#wake(), { signal });
    // The first call waits for the caller's constructor to finish.
    queueMicrotask(() => this.#run(load, typeof pause === "function" ? pause : () => pause, signal));
  }

  /** Makes the next call now, or as soon as the one that is running has ended. */
  refresh() {
    this.#woken = true;
    this.#wake();
  }

  async #run(load, pause, signal) {
    while (!signal.aborted) {
      this.#waitsForTab = document.hidden;
      if (this.#waitsForTab) {
        await this.#sleep(Infinity);
        continue;
      }
      this.#woken = false;
      try {
        const data = await load(this.data);
        if (signal.aborted) return;
        Object.assign(this, { data, error: null, at: Date.now() });
      } catch (error) {
        if (!(error instanceof ApiError)) throw error;
        if (signal.aborted) return;
        this.error = error;
        if (error.status === 403) this.data = null;
      }
      redraw();
      if (!this.#woken) await this.#sleep(this.error ? retryAfter(this.error) : pause(this.data));
    }
  }

  #sleep(ms) {
    return new Promise((resolve) => {
      const timer = ms === Infinity ? undefined : setTimeout(resolve, ms);
      this.#wake = () => {
        clearTimeout(timer);
        resolve();
      };
    });
  }
}

/** An AbortController that is also aborted with its parent signal, as context.WithCancel makes in Go. */
export function within(parent) {
  const own = new AbortController();
  parent.addEventListener("abort", () => own.abort(), { signal: own.signal });
  return own;
}

/** A bad query stays bad, and rights seldom change. */
function retryAfter(error) {
  if (error.status === 400) return Infinity;
  return error.status === 403 ? 5 * RETRY_MS : RETRY_MS;
}
