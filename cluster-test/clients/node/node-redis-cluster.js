// Exercises node-redis's cluster client, with default options.
import { deepEqual, equal } from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createCluster } from "redis";
import { clusterMain, logError, numbers, oneForEachShard } from "./contract.js";

const masters = (r) => Promise.all(r.masters.map((master) => r.nodeClient(master)));

const checks = {
  async "writes and a scan over all shards"(r) {
    await Promise.all(numbers.map((n) => r.set(n, n)));
    const scanned = [];
    for (const master of await masters(r)) {
      for await (const keys of master.scanIterator()) scanned.push(...keys);
    }
    deepEqual(scanned.sort(), numbers.toSorted());
  },

  async "a script and a transaction under a hash tag"(r) {
    for (const tag of oneForEachShard) {
      equal(await r.eval("return redis.call('INCR', KEYS[1])", { keys: [`{${tag}}rate`] }), 1);
      deepEqual(await r.multi().incr(`{${tag}}rate`).incr(`{${tag}}cart`).exec(), [2, 1]);
    }
  },

  async "messages from every shard"(r) {
    const inbox = new EventEmitter();
    const listener = (message) => inbox.emit("message", message);
    await r.subscribe("news", listener);
    for (const master of await masters(r)) {
      const heard = once(inbox, "message");
      await master.publish("news", "plain");
      deepEqual(await heard, ["plain"]);
    }
    for (const channel of oneForEachShard) {
      await r.sSubscribe(channel, listener);
      const heard = once(inbox, "message");
      equal(await r.sPublish(channel, "sharded"), 1);
      deepEqual(await heard, ["sharded"]);
    }
  },
};

const leases = {
  async "LEASE and ONCE find their shards"(r) {
    for (const tag of oneForEachShard) {
      const send = (...args) => r.sendCommand(tag, false, args);
      equal(typeof (await send("LEASE", "ACQUIRE", `{${tag}}lease`, "me", "600000")), "number");
      const pay = () => send("ONCE", `{${tag}}request`, "600000", "INCR", `{${tag}}paid`);
      deepEqual([await pay(), await pay()], [1, 1]);
    }
  },
};

await clusterMain({
  connect: (socket) => createCluster({ rootNodes: [{ socket }] }).on("error", logError).connect(),
  checks,
  leases,
  set: (r, key, value, seconds) => r.set(key, value, { expiration: { type: "EX", value: seconds } }),
});
