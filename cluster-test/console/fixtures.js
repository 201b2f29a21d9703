// What every test gets: a cluster of its own, and a page that is watched for what must never happen.
import { test as base, expect } from "@playwright/test";

import { Cluster } from "./cluster.js";

export { expect };

export const test = base.extend({
  /** The cluster: { nodes, shards, password, flags, tls }. By default it has one node and no password. */
  order: [{}, { option: true }],

  cluster: async ({ order }, use, { title }) => {
    const cluster = await Cluster.start({ test: title, nodes: 1, ...order });
    await use(cluster);
    await cluster.close();
  },

  // The cluster comes first, so that it outlives the page.
  page: async ({ cluster, page }, use) => {
    const faults = [];
    const isOwn = (url) => cluster.nodes.some((node) => url.startsWith(cluster.url(node)));
    page.on("pageerror", (error) => faults.push(`uncaught: ${error.stack}`));
    page.on("dialog", (dialog) => {
      faults.push(`dialog: ${dialog.message()}`);
      return dialog.dismiss();
    });
    page.on("request", (request) => isOwn(request.url()) || faults.push(`request to ${request.url()}`));
    page.on("response", (response) => [400, 500].includes(response.status()) && faults.push(`${response.status()} from ${response.url()}`));
    // Chromium logs each violation of the content security policy as an error. It also logs each call that
    // fails, which is normal before a login and while a node is down.
    page.on("console", (message) => {
      const { url } = message.location();
      const isFailedCall = message.text().startsWith("Failed to load resource") && url.includes("/api/");
      if (message.type() === "error" && !isFailedCall) faults.push(`logged: ${message.text()} (${url})`);
    });
    await use(page);
    expect(faults).toEqual([]);
  },
});
