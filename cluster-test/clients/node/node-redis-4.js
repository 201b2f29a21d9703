// Exercises the scan iterators of node-redis 4, which keeps a cursor in a JavaScript number.
import { deepEqual } from "node:assert/strict";
import { createClient } from "redis4";
import { main } from "./contract.js";

const names = Array.from({ length: 1000 }, (_, i) => `name:${i}`);

/** Requires that an iterator yields each of the names, and nothing else. */
async function findsAll(iterator, nameOf = (item) => item) {
  const found = new Set();
  for await (const item of iterator) found.add(nameOf(item));
  deepEqual(found, new Set(names));
}

const checks = {
  async scanIterator(r) {
    await r.mSet(names.map((name) => [name, "v"]));
    await findsAll(r.scanIterator());
  },

  async hScanIterator(r) {
    await r.hSet("hash", new Map(names.map((name) => [name, "v"])));
    await findsAll(r.hScanIterator("hash"), (item) => item.field);
  },

  async sScanIterator(r) {
    await r.sAdd("set", names);
    await findsAll(r.sScanIterator("set"));
  },

  async zScanIterator(r) {
    await r.zAdd("ranking", names.map((value, score) => ({ value, score })));
    await findsAll(r.zScanIterator("ranking"), (item) => item.value);
  },
};

await main({ connect: (socket) => createClient({ socket }).connect(), checks });
