// Takes the README's picture. It runs in place of the tests if TENURE_TEST_PICTURE is set.
import { expect, test } from "./fixtures.js";
import { loaded, region, row } from "./page.js";
import { data } from "./shop.js";

test.use({
  order: { nodes: 3, flags: ["--election-timeout=1s"] },
  viewport: { width: 1280, height: 1008 },
  deviceScaleFactor: 1.5,
  colorScheme: "light",
});

test("the picture", async ({ page, cluster }) => {
  await cluster.send(...data());
  await expect.poll(() => cluster.send("XLEN abandoned")).toEqual(["140"]);
  await cluster.send("XREADGROUP GROUP analytics a1 COUNT 9 STREAMS abandoned >");
  await page.goto(`${cluster.url(await cluster.leader())}#/lifetimes`);
  await loaded(page);
  await expect(region(page, "Survey")).toContainText("Complete");
  await expect(row(page, "Prefixes", "cache:").first()).toBeVisible();
  await page.screenshot({ path: "../../docs/console.png" });
});
