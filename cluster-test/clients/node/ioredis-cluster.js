// Exercises ioredis's cluster client, with default options.
import { deepEqual, equal } from "node:assert/strict";
import { once } from "node:events";
import { Cluster } from "ioredis";
import { clusterMain, numbers, oneForEachShard } from "./contract.js";

const checks = {
  async "writes and a scan over all shards"(r) {
    await Promise.all(numbers.map((n) => r.set(n, n)));
    const scanned = await Promise.all(r.nodes("master").map((master) => master.scanStream().toArray()));
    deepEqual(scanned.flat(2).sort(), numbers.toSorted());
  },

  async "a script and a transaction under a hash tag"(r) {
    r.defineCommand("increment", { numberOfKeys: 1, lua: "return redis.call('INCR', KEYS[1])" });
    for (const tag of oneForEachShard) {
      equal(await r.increment(`{${tag}}rate`), 1);
      await r.watch(`{${tag}}cart`);
      deepEqual(await r.multi().incr(`{${tag}}rate`).incr(`{${tag}}cart`).exec(), [[null, 2], [null, 1]]);
    }
  },

  async "messages from every shard"(r) {
    // SSUBSCRIBE needs this option, with Redis too.
    const subscriber = r.duplicate([], { shardedSubscribers: true });
    await once(subscriber, "ready");
    await subscriber.subscribe("news");
    for (const master of r.nodes("master")) {
      const heard = once(subscriber, "message");
      await master.publish("news", "plain");
      deepEqual(await heard, ["news", "plain"]);
    }
    for (const channel of oneForEachShard) {
      await subscriber.ssubscribe(channel);
      const heard = once(subscriber, "smessage");
      equal(await r.spublish(channel, "sharded"), 1);
      deepEqual((await heard).slice(0, 2), [channel, "sharded"]);
    }
  },
};

const leases = {
  async "LEASE and ONCE find their shards"(r) {
    for (const tag of oneForEachShard) {
      equal(typeof (await r.call("LEASE", "ACQUIRE", `{${tag}}lease`, "me", 600000)), "number");
      const send = () => r.call("ONCE", `{${tag}}request`, 600000, "INCR", `{${tag}}paid`);
      deepEqual([await send(), await send()], [1, 1]);
    }
  },
};

await clusterMain({
  connect: (address) => new Cluster([address]),
  checks,
  leases,
  set: (r, key, value, seconds) => r.set(key, value, "EX", seconds),
});
