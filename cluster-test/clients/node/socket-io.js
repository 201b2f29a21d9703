// Exercises socket.io with its Redis adapter, over node-redis. It runs one app server for each
// HOST:PORT on its command line, and two browsers' sockets on each app server.
import { deepEqual } from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { createAdapter } from "@socket.io/redis-adapter";
import { createClient } from "redis";
import { Server } from "socket.io";
import { io as connect } from "socket.io-client";
import { address, check } from "./contract.js";

async function startApp(socket) {
  const publisher = await createClient({ socket }).connect();
  const subscriber = await publisher.duplicate().connect();
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  const io = new Server(http, { adapter: createAdapter(publisher, subscriber) });
  await subscriber.ping(); // the adapter does not wait for its subscriptions, and this is answered after them

  const browsers = [0, 1].map(() => connect(`http://127.0.0.1:${http.address().port}`, { forceNew: true }));
  await Promise.all(browsers.map((browser) => next(browser, "connect")));
  for (const browser of browsers) browser.on("who", (answer) => answer(browser.id));
  return { io, browsers };
}

const next = (browser, event) => new Promise((resolve) => browser.once(event, resolve));
const ids = (sockets) => sockets.map((socket) => socket.id).sort();

const apps = await Promise.all(process.argv.slice(2).map((text) => startApp(address(text))));
const browsers = apps.flatMap((app) => app.browsers);

await check(apps, {
  async fetchSockets() {
    for (const { io } of apps) deepEqual(ids(await io.fetchSockets()), ids(browsers));
  },

  async broadcast() {
    for (const [i, { io }] of apps.entries()) {
      const heard = Promise.all(browsers.map((browser) => next(browser, "news")));
      io.emit("news", i);
      deepEqual(await heard, browsers.map(() => i));
    }
  },

  async "broadcast with acknowledgements"() {
    for (const { io } of apps) deepEqual((await io.timeout(30_000).emitWithAck("who")).sort(), ids(browsers));
  },
});
