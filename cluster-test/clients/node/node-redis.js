// Exercises node-redis, with default options.
import { deepEqual, equal, rejects } from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { createClient, createSentinel, defineScript, WatchError } from "redis";
import { eventually, main, near } from "./contract.js";

const scripts = {
  hit: defineScript({
    NUMBER_OF_KEYS: 1,
    SCRIPT: `
      local count = redis.call('INCR', KEYS[1])
      redis.call('EXPIRE', KEYS[1], ARGV[2], 'NX')
      return count <= tonumber(ARGV[1]) and 1 or 0`,
    parseCommand(parser, key, limit, seconds) {
      parser.pushKey(key);
      parser.push(`${limit}`, `${seconds}`);
    },
  }),
  takeLock: defineScript({
    NUMBER_OF_KEYS: 2,
    SCRIPT: `
      if not redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2]) then return 0 end
      return redis.call('INCR', KEYS[2])`,
    parseCommand(parser, owner, ms) {
      parser.pushKeys(["lock", "fence"]);
      parser.push(owner, `${ms}`);
    },
  }),
};

const ex = (value) => ({ expiration: { type: "EX", value } });

const checks = {
  async "sliding session"(r) {
    await r.set("session", "ada", ex(60));
    equal(await r.getEx("session", { type: "EX", value: 1800 }), "ada");
    near(await r.ttl("session"), 1800);
    const pipelined = [
      r.expire("session", 60, "GT"),
      r.expire("session", 3600, "GT"),
      r.set("session", "grace", { expiration: "KEEPTTL" }),
    ];
    deepEqual(await Promise.all(pipelined), [0, 1, "OK"]);
    near(await r.ttl("session"), 3600);
  },

  async "rate limit script"(r) {
    for (const allowed of [1, 1, 0]) equal(await r.hit("rate", 2, 60), allowed);
    near(await r.ttl("rate"), 60);
  },

  async "one-time code"(r) {
    await r.hSetEx("user", { code: "493817" }, ex(300));
    deepEqual(await r.hGetDel("user", "code"), ["493817"]);
    deepEqual(await r.hGetDel("user", "code"), [null]);
  },

  async "field deadlines"(r) {
    await r.hSet("profile", { name: "ada", token: "t" });
    deepEqual(await r.hExpire("profile", ["token", "missing"], 300), [1, -2]);
    const [name, token] = await r.hTTL("profile", ["name", "token"]);
    equal(name, -1);
    near(token, 300);
    await r.hpExpire("profile", "token", 20);
    await eventually(async () => !(await r.hExists("profile", "token")));
    deepEqual({ ...(await r.hGetAll("profile")) }, { name: "ada" });
  },

  async "lock with a fencing token"(r) {
    equal(await r.takeLock("a", 20), 1);
    await eventually(async () => (await r.takeLock("b", 60000)) === 2);
    equal(await r.takeLock("c", 60000), 0);
    equal(await r.delEx("lock", { condition: "IFEQ", matchValue: "a" }), 0);
    equal(await r.delEx("lock", { condition: "IFEQ", matchValue: "b" }), 1);
  },

  async "WATCH and MULTI"(r) {
    const update = async (meanwhile) => {
      await r.watch("cart");
      const left = await r.ttl("cart");
      await meanwhile?.();
      return r.multi().set("cart", "new", ex(left)).exec();
    };
    const other = await r.duplicate().connect();
    await r.set("cart", "old", ex(60));
    await rejects(update(() => other.expire("cart", 600)), WatchError);
    equal(await r.get("cart"), "old");
    deepEqual(await update(), ["OK"]);
    equal(await r.get("cart"), "new");
    near(await r.ttl("cart"), 600);
  },

  async "expiry event"(r) {
    await r.configSet("notify-keyspace-events", "Ex");
    const events = new EventEmitter();
    const subscriber = await r.duplicate().connect();
    await subscriber.subscribe("__keyevent@0__:expired", (key) => events.emit("expired", key));
    const heard = once(events, "expired");
    await r.set("brief", "v", { expiration: { type: "PX", value: 20 } });
    deepEqual(await heard, ["brief"]);
    equal(await r.exists("brief"), 0);
  },
};

const leases = {
  async "a wait for a lease times out"(r) {
    await r.sendCommand(["LEASE", "ACQUIRE", "held", "a", "600000"]);
    equal(await r.sendCommand(["LEASE", "ACQUIRE", "held", "b", "600000", "BLOCK", "20"]), null);
  },

  async "ONCE governs a transaction"(r) {
    const send = () => r.multi().addCommand(["ONCE", "request", "600000"]).incr("paid").exec();
    deepEqual(await send(), ["OK", 1]);
    deepEqual(await send(), ["OK", 1]);
  },

  async "FENCED governs a transaction"(r) {
    const token = await r.sendCommand(["LEASE", "ACQUIRE", "lock", "a", "600000"]);
    const send = () => r.multi().addCommand(["FENCED", "lock", `${token}`]).incr("fenced").exec();
    deepEqual(await send(), ["OK", 1]);
    equal(await r.sendCommand(["LEASE", "RELEASE", "lock", "a"]), 1);
    await rejects(send(), { message: /^STALE/ });
    equal(await r.get("fenced"), "1");
  },
};

await main({
  connect: (socket) => createClient({ socket, scripts }).connect(),
  checks,
  leases,
  discover: (name, sentinelRootNodes, clientName) =>
    createSentinel({ name, sentinelRootNodes, nodeClientOptions: { name: clientName } })
      .on("error", (error) => console.error(String(error))) // without a listener, a lost connection ends the process
      .connect(),
  set: (r, key, value, seconds) => r.set(key, value, ex(seconds)),
});
