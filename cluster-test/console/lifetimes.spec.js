import { BUSY, everyType, TYPES } from "./data.js";
import { expect, test } from "./fixtures.js";
import { button, keyValue, openKey, region, row, show, status, table, VIEWS } from "./page.js";

test("an empty cluster says so in every view, and how to begin", async ({ page, cluster }) => {
  await page.goto(cluster.url());
  const panels = {
    Cluster: { Members: "leader", "Getting started": "no keys yet" },
    Keys: { Results: "no keys yet" },
    Activity: { "Biggest keys": "No keys", "Hottest keys": "No keys", "Slow log": "No slow commands" },
    Lifetimes: { Timeline: "no keys yet", Policies: "No policies", Feeds: "No feeds", Leases: "No lease", "Next to expire": "Nothing" },
  };
  for (const [view, texts] of Object.entries(panels)) {
    await show(page, view);
    for (const [panel, text] of Object.entries(texts)) await expect(region(page, panel)).toContainText(text);
    await expect(page.getByRole("main")).not.toContainText(/NaN|undefined|null|Infinity|\[object/);
  }
  await expect(button(page, "Log out")).toHaveCount(0);

  // The commands that it suggests must work.
  await cluster.send(...(await region(page, "Timeline").getByRole("code").allTextContents()));
  for (const panel of ["Policies", "Leases", "Next to expire"]) await expect(table(page, panel)).toBeVisible();
});

/** Reads a countdown such as "59m 58s". */
async function secondsIn(locator) {
  const parts = [...(await locator.textContent()).matchAll(/(\d+) ?(h|m|s)/g)];
  return parts.reduce((sum, [, n, unit]) => sum + n * { h: 3600, m: 60, s: 1 }[unit], 0);
}

test("countdowns run by the cluster's clock, and a field and a key are seen to expire", async ({ page, cluster }) => {
  await cluster.send("HSET cart apple 1 pear 2", "HEXPIRE cart 1200 FIELDS 1 apple", "EXPIRE cart 3000");
  await page.clock.setSystemTime("2001-01-01");
  await page.goto(`${cluster.url()}#/keys?key=cart`);
  for (const [countdown, ttl] of [
    [page.getByRole("timer"), 3000],
    [row(page, "Value", "apple").getByRole("cell").last(), 1200],
  ]) {
    const first = await secondsIn(countdown);
    expect(first).toBeLessThanOrEqual(ttl);
    expect(first).toBeGreaterThan(ttl - 180);
    await expect.poll(() => secondsIn(countdown)).toBeLessThan(first);
  }

  await cluster.send("DEBUG CLOCK-SKEW 1500000");
  await expect(table(page, "Value").getByRole("rowheader")).toHaveText(["pear"]);
  await cluster.send("DEBUG CLOCK-SKEW 3100000");
  await expect(status(page, "This key expired")).toBeVisible();
  await expect(keyValue(page)).toHaveCount(0);
});

// A user without +readonly reads as any client does.
for (const rules of ["+@all", "+@all -readonly -client"]) {
  test.describe(() => {
    test.use({ order: { flags: BUSY } });

    test(`looking renews nothing, with ${rules}`, async ({ page, cluster }) => {
      const keys = TYPES.filter((type) => type !== "lease").map((type) => `sess:${type}`);
      // Under the longer timeout, any use would move a deadline by hours.
      await cluster.send(
        "EXPIRY POLICY SET sess: IDLE 3600000",
        ...everyType("sess"),
        "EXPIRY POLICY DEL sess:cart:", // no policy applies to a feed
        "XADD sess:stream * f v",
        "EXPIRY POLICY SET sess: IDLE 86400000",
        `ACL SETUSER default ${rules}`,
      );
      const deadlines = () => cluster.send(...keys.map((key) => `PEXPIRETIME ${key}`));
      const before = await deadlines();

      await page.goto(cluster.url());
      for (const view of [...VIEWS, "Keys"]) await show(page, view);
      for (const key of keys) {
        await openKey(page, key);
        await expect(keyValue(page)).toContainText("sess-value");
        await expect(region(page, "Key")).toContainText("IDLE");
      }
      expect(await deadlines()).toEqual(before);

      await cluster.send("GET sess:string");
      expect(await deadlines()).not.toEqual(before);
    });
  });
}
