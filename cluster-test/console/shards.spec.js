// The console of n1, which is the shard s1. The node n2 is the shard s2.
import axe from "axe-core";

import { expect, test } from "./fixtures.js";
import { follow, region, row, show } from "./page.js";

test.use({ order: { shards: 2 } });

test("a shard shows the others, a key that moves away, and a shard that goes down", async ({ page, cluster }) => {
  await page.addInitScript(axe.source);
  await cluster.send("SET k v", "EXPIRY POLICY SET cart: FEED {k}ended"); // in slot 7629
  await page.goto(cluster.url());
  await expect(row(page, "Shards", "s1")).toContainText("this shard");
  await expect(row(page, "Shards", "s2")).toContainText("1 of 1 healthy");
  // The panel need not be empty, as the test machine's own disk may be full or slow.
  await expect(region(page, "Needs attention")).not.toContainText(/shard/i);

  await cluster.send("DEBUG HOLD-MOVE freeze", "SHARD MOVE 7629 s2");
  await expect(row(page, "Moves", "s1 to s2")).toContainText(/copying.*100%/);
  const { violations } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
  expect(violations.map(({ id }) => id)).toEqual([]);

  await follow(page, "#/keys?q=k&key=k");
  await expect(region(page, "Key")).toContainText("No deadline");
  await expect(page.getByText("Only shard s1")).toBeVisible();
  await expect(page.getByLabel("Database")).toHaveCount(0);
  await cluster.send("DEBUG HOLD-MOVE");
  await expect(region(page, "Key")).toContainText("Its slot, 7629, belongs to shard s2, at 127.0.0.1:");
  await expect(region(page, "Key")).not.toContainText("removed");
  await show(page, "Lifetimes");
  await expect(region(page, "Feeds")).toContainText("in shard s2");

  await cluster.kill("n2");
  await show(page, "Cluster");
  await expect(row(page, "Shards", "s2")).toContainText("no answer");
  await expect(region(page, "Needs attention")).toContainText("Shard s2 does not answer");
});
