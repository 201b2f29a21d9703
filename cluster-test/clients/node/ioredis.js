// Exercises ioredis, with default options.
import { deepEqual, equal, rejects } from "node:assert/strict";
import { once } from "node:events";
import Redis from "ioredis";
import { eventually, main, near } from "./contract.js";

const scripts = {
  hit: {
    numberOfKeys: 1,
    lua: `
      local count = redis.call('INCR', KEYS[1])
      redis.call('EXPIRE', KEYS[1], ARGV[2], 'NX')
      return count <= tonumber(ARGV[1]) and 1 or 0`,
  },
  acquire: {
    numberOfKeys: 2,
    lua: `
      if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 0 end
      return redis.call('INCR', KEYS[2])`,
  },
};

const checks = {
  async "sliding session"(r) {
    await r.set("session", "ada", "EX", 60);
    equal(await r.getex("session", "EX", 1800), "ada");
    near(await r.ttl("session"), 1800);
    const pipeline = r.pipeline().expire("session", 60, "GT").expire("session", 3600, "GT").set("session", "grace", "KEEPTTL");
    deepEqual(await pipeline.exec(), [[null, 0], [null, 1], [null, "OK"]]);
    near(await r.ttl("session"), 3600);
  },

  async "rate limit script"(r) {
    for (const allowed of [1, 1, 0]) equal(await r.hit("rate", 2, 60), allowed);
    near(await r.ttl("rate"), 60);
  },

  async "one-time code"(r) {
    await r.hsetex("user", "EX", 300, "FIELDS", 1, "code", "493817");
    deepEqual(await r.hgetdel("user", "FIELDS", 1, "code"), ["493817"]);
    deepEqual(await r.hgetdel("user", "FIELDS", 1, "code"), [null]);
  },

  async "field deadlines"(r) {
    await r.hset("profile", { name: "ada", token: "t" });
    deepEqual(await r.hexpire("profile", 300, "FIELDS", 2, "token", "missing"), [1, -2]);
    const [name, token] = await r.httl("profile", "FIELDS", 2, "name", "token");
    equal(name, -1);
    near(token, 300);
    await r.hpexpire("profile", 20, "FIELDS", 1, "token");
    await eventually(async () => !(await r.hexists("profile", "token")));
    deepEqual(await r.hgetall("profile"), { name: "ada" });
  },

  async "lock with a fencing token"(r) {
    equal(await r.acquire("lock", "fence", "a", 20), 1);
    await eventually(async () => (await r.acquire("lock", "fence", "b", 60000)) === 2);
    equal(await r.acquire("lock", "fence", "c", 60000), 0);
    equal(await r.call("DELEX", "lock", "IFEQ", "a"), 0);
    equal(await r.call("DELEX", "lock", "IFEQ", "b"), 1);
  },

  async "WATCH and MULTI"(r) {
    const update = async (meanwhile) => {
      await r.watch("cart");
      const left = await r.ttl("cart");
      await meanwhile?.();
      return r.multi().set("cart", "new", "EX", left).exec();
    };
    await r.set("cart", "old", "EX", 60);
    equal(await update(() => r.duplicate().expire("cart", 600)), null);
    equal(await r.get("cart"), "old");
    deepEqual(await update(), [[null, "OK"]]);
    equal(await r.get("cart"), "new");
    near(await r.ttl("cart"), 600);
  },

  async "expiry event"(r) {
    await r.config("SET", "notify-keyspace-events", "Ex");
    const subscriber = r.duplicate();
    await subscriber.subscribe("__keyevent@0__:expired");
    const heard = once(subscriber, "message");
    await r.set("brief", "v", "PX", 20);
    deepEqual(await heard, ["__keyevent@0__:expired", "brief"]);
    equal(await r.exists("brief"), 0);
  },
};

const leases = {
  async "a wait for a lease times out"(r) {
    await r.call("LEASE", "ACQUIRE", "held", "a", 600000);
    equal(await r.call("LEASE", "ACQUIRE", "held", "b", 600000, "BLOCK", 20), null);
  },

  async "ONCE governs a transaction"(r) {
    const send = () => r.multi().call("ONCE", "request", 600000).incr("paid").exec();
    deepEqual(await send(), [[null, "OK"], [null, 1]]);
    deepEqual(await send(), [[null, "OK"], [null, 1]]);
  },

  async "FENCED governs a transaction"(r) {
    const token = await r.call("LEASE", "ACQUIRE", "lock", "a", 600000);
    const send = () => r.multi().call("FENCED", "lock", token).incr("fenced").exec();
    deepEqual(await send(), [[null, "OK"], [null, 1]]);
    equal(await r.call("LEASE", "RELEASE", "lock", "a"), 1);
    await rejects(send(), { message: /^STALE/ });
    equal(await r.get("fenced"), "1");
  },
};

await main({
  connect: (address) => new Redis({ ...address, scripts }),
  checks,
  leases,
  discover: (name, sentinels, connectionName) => new Redis({ name, sentinels, connectionName }),
  set: (r, key, value, seconds) => r.set(key, value, "EX", seconds),
});
