// The command line that every client program has. ../doc.go describes it.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";

const patienceSeconds = 30;
const intervalMs = 5;

/** Runs the mode that the command line names. `checks` and `leases` map names to functions of a client. */
export async function main({ connect, checks, leases, discover, set }) {
  const [mode, ...args] = process.argv.slice(2);
  if (mode === "check" && args.length === 1) {
    await check(await connect(address(args[0])), checks);
  } else if (mode === "leases" && args.length === 1 && leases) {
    await check(await connect(address(args[0])), leases);
  } else if (mode === "failover" && args.length === 3) {
    await write(await discover(args[0], args[1].split(",").map(address), args[2]), set, "failover");
  } else {
    console.error("usage: check HOST:PORT | leases HOST:PORT | failover MASTER-NAME HOST:PORT,... CLIENT-NAME");
    process.exit(2);
  }
}

/** Is `main` for a cluster client. */
export async function clusterMain({ connect, checks, leases, set }) {
  const [mode, ...args] = process.argv.slice(2);
  if (mode === "cluster" && args.length === 1) {
    await check(await connect(address(args[0])), checks);
  } else if (mode === "cluster-leases" && args.length === 1 && leases) {
    await check(await connect(address(args[0])), leases);
  } else if (mode === "cluster-writes" && args.length === 2) {
    await write(await connect(address(args[0])), set, args[1]);
  } else {
    console.error("usage: cluster HOST:PORT | cluster-leases HOST:PORT | cluster-writes HOST:PORT PREFIX");
    process.exit(2);
  }
}

/** Three shards with equal shares have one of these names each. */
export const oneForEachShard = ["a", "b", "c"];

/** A hundred keys, which are spread over all shards. */
export const numbers = Array.from({ length: 100 }, (_, i) => `${i}`);

/** Listens to a client's errors. Without a listener, a lost connection ends the process. */
export const logError = (error) => console.error(String(error));

/** Parses HOST:PORT. */
export function address(text) {
  const { hostname, port } = new URL(`redis://${text}`);
  return { host: hostname, port: Number(port) };
}

/** Runs the checks in order, and ends the process. */
export async function check(client, checks) {
  for (const [name, run] of Object.entries(checks)) {
    const timer = setTimeout(() => assert.fail(`${name} took ${patienceSeconds} s`), patienceSeconds * 1000);
    await run(client);
    clearTimeout(timer);
    console.log("ok", name);
  }
  process.exit(0);
}

async function write(client, set, prefix) {
  process.stdin.on("end", () => process.exit(0)).resume();
  for (let n = 1; ; n++) {
    try {
      await set(client, `${prefix}:${n}`, `${n}`, 600);
      console.log(`ack ${n}`);
    } catch (error) {
      console.log(`err ${n} ${String(error).replace(/\s+/g, " ")}`);
    }
    await sleep(intervalMs);
  }
}

/** Requires a TTL, in seconds, that was set to `want` during this check. */
export function near(got, want) {
  assert(got <= want && got >= want - patienceSeconds, `the TTL is ${got}, want nearly ${want}`);
}

/** Polls until the condition holds. */
export async function eventually(holds) {
  while (!(await holds())) await sleep(intervalMs);
}
