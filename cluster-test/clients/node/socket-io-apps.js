// App servers of socket.io, each with two browsers' sockets, and the checks that they hear each other.
import { deepEqual } from "node:assert/strict";
import { once } from "node:events";
import { createServer } from "node:http";
import { Server } from "socket.io";
import { io as connect } from "socket.io-client";

/** Starts an app server. It awaits `subscribed`, if given, once its adapter has begun to subscribe. */
export async function startApp(adapter, subscribed) {
  const http = createServer().listen(0, "127.0.0.1");
  await once(http, "listening");
  const io = new Server(http, { adapter });
  await subscribed?.();

  const browsers = [0, 1].map(() => connect(`http://127.0.0.1:${http.address().port}`, { forceNew: true }));
  await Promise.all(browsers.map((browser) => next(browser, "connect")));
  for (const browser of browsers) browser.on("who", (answer) => answer(browser.id));
  return { io, browsers };
}

const next = (browser, event) => new Promise((resolve) => browser.once(event, resolve));
const browsersOf = (apps) => apps.flatMap((app) => app.browsers);
const ids = (sockets) => sockets.map((socket) => socket.id).sort();

/** These are functions of a list of apps. */
export const checks = {
  async fetchSockets(apps) {
    for (const { io } of apps) deepEqual(ids(await io.fetchSockets()), ids(browsersOf(apps)));
  },

  async broadcast(apps) {
    const browsers = browsersOf(apps);
    for (const [i, { io }] of apps.entries()) {
      const heard = Promise.all(browsers.map((browser) => next(browser, "news")));
      io.emit("news", i);
      deepEqual(await heard, browsers.map(() => i));
    }
  },

  async "broadcast with acknowledgements"(apps) {
    for (const { io } of apps) deepEqual((await io.timeout(30_000).emitWithAck("who")).sort(), ids(browsersOf(apps)));
  },
};
