// Cluster time. Countdowns use it, so they are right even if the browser's clock is wrong.

/** Cluster time minus the browser's monotonic time, in milliseconds. */
let offset = null;

/** An answer is a little old when it arrives. Smaller steps back than this are put down to that. */
const JITTER_MS = 1000;

/** Takes note of the cluster time that an answer has just brought, and returns the answer. */
export function syncClock(answer) {
  const seen = Number(answer.now) - performance.now();
  if (Number(answer.now) > 0 && (offset === null || seen > offset || seen < offset - JITTER_MS)) offset = seen;
  return answer;
}

/** Cluster time in Unix milliseconds. */
export function clusterNow() {
  return offset === null ? Date.now() : performance.now() + offset;
}
