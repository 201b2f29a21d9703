// Exercises socket.io with its Redis adapter, over node-redis. It runs one app server for each
// HOST:PORT on its command line.
import { createAdapter } from "@socket.io/redis-adapter";
import { createClient } from "redis";
import { address, check } from "./contract.js";
import { checks, startApp } from "./socket-io-apps.js";

async function start(socket) {
  const publisher = await createClient({ socket }).connect();
  const subscriber = await publisher.duplicate().connect();
  // The adapter does not wait for its subscriptions, and PING is answered after them.
  return startApp(createAdapter(publisher, subscriber), () => subscriber.ping());
}

await check(await Promise.all(process.argv.slice(2).map((text) => start(address(text)))), checks);
