// The console has no password here, so only the browser's rules stand between it and another site.
import { once } from "node:events";
import { createServer } from "node:http";

import { expect, test as base } from "./fixtures.js";

const test = base.extend({
  /** The port of another site, which has an empty page. */
  sitePort: async ({}, use) => {
    const server = createServer((_, response) => response.setHeader("Content-Type", "text/html").end("<!doctype html><title>Site</title><body>"));
    await once(server.listen(0, "127.0.0.1"), "listening");
    await use(server.address().port);
    server.close();
    server.closeAllConnections();
  },
});

// To a browser the first is the same site as the console, on another port.
for (const host of ["127.0.0.1", "localhost"]) {
  test(`a page on ${host} can neither read the API nor frame the console`, async ({ context, cluster, request, sitePort }) => {
    const site = await context.newPage(); // not the watched page, as this one is meant to break the rules
    await site.goto(`http://${host}:${sitePort}/`);
    const post = (route, options) =>
      site.evaluate(
        ([url, init]) =>
          fetch(url, { method: "POST", body: "{}", ...init }).then(
            (response) => response.text(),
            (error) => error.name,
          ),
        [`${cluster.url()}api/${route}`, options],
      );

    expect(await post("login")).toBe("TypeError");
    const { token } = await (await request.post(`${cluster.url()}api/login`)).json();
    expect(await post("keys", { headers: { Authorization: `Bearer ${token}` } })).toBe("TypeError");

    const refused = site.waitForEvent("requestfailed");
    await site.evaluate((src) => document.body.append(Object.assign(document.createElement("iframe"), { src })), cluster.url());
    expect((await refused).failure().errorText).toBe("net::ERR_BLOCKED_BY_RESPONSE");

    // A browser sends this one without asking, as it does a form. The console must not act on it.
    const answer = site.waitForResponse(`${cluster.url()}api/login`);
    await site.evaluate(
      (action) => document.body.appendChild(Object.assign(document.createElement("form"), { method: "post", action })).submit(),
      `${cluster.url()}api/login`,
    );
    expect((await answer).status()).toBe(403);
  });
}
