// Exercises two app servers of socket.io over cluster clients. The first argument picks the adapter:
// "plain" is the usual one over ioredis, and "sharded" is the one for SSUBSCRIBE over node-redis.
import { equal } from "node:assert/strict";
import { createAdapter, createShardedAdapter } from "@socket.io/redis-adapter";
import { Cluster } from "ioredis";
import { createCluster } from "redis";
import { clusterMain, eventually, logError } from "./contract.js";
import { checks, startApp } from "./socket-io-apps.js";

const adapters = {
  plain: {
    connect: (address) => new Cluster([address]).on("error", logError),
    create: createAdapter,
    patienceMs: 5000,
  },
  sharded: {
    // The adapter counts subscribers over the connections to all masters, which are open by default.
    connect: (socket) => createCluster({ rootNodes: [{ socket }] }).on("error", logError).connect(),
    create: createShardedAdapter,
    patienceMs: 500, // it may miss a broadcast while its channel moves
  },
};
const adapter = adapters[process.argv.splice(2, 1)[0]];

async function connect(address) {
  const start = async () => {
    const publisher = await adapter.connect(address);
    return { publisher, ...(await startApp(adapter.create(publisher, await adapter.connect(address)))) };
  };
  const apps = await Promise.all([start(), start()]);
  await eventually(async () => (await apps[0].io.of("/").adapter.serverCount()) === apps.length);
  return apps;
}

/** Sets the key once every browser has answered a broadcast. */
async function set([{ io, publisher }], key, value) {
  const answers = await io.timeout(adapter.patienceMs).emitWithAck("who");
  equal(answers.length, 4);
  await publisher.set(key, value);
}

// The adapters do not catch the errors of what they publish, which would end the process when a node dies.
process.on("unhandledRejection", logError);
await clusterMain({ connect, checks, set }).catch((error) => {
  console.error(error);
  process.exit(1);
});
