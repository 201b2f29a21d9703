// The page must serve those who use only a keyboard, a screen reader or a phone.
import axe from "axe-core";

import { BUSY, everyType, TYPES } from "./data.js";
import { expect, test } from "./fixtures.js";
import { button, closeKey, keyName, keyValue, link, logIn, openKey, region, show, status, table, title, VIEWS } from "./page.js";

test.use({ order: { password: "right", flags: BUSY } });

/** Presses Tab until an element has the focus, which must then be marked. */
async function tabTo(page, target) {
  await expect(target).toBeVisible();
  for (let presses = 0; presses < 40 && !(await target.evaluate((element) => element === document.activeElement)); presses++) {
    await page.keyboard.press("Tab");
  }
  await expect(target).toBeFocused();
  const outlines = await target.evaluate((element) => [null, "::after"].map((part) => getComputedStyle(element, part).outlineStyle));
  expect(outlines).toContain("solid");
}

test("a keyboard alone logs in, finds a key, reads it to its end, and logs out", async ({ page, cluster }) => {
  const { keyboard } = page;
  await cluster.send(...everyType("app"), ["RPUSH", "jobs", ...Array.from({ length: 150 }, (_, i) => `job-${i}`)]);
  await page.goto(cluster.url());
  await expect(page.getByLabel("User", { exact: true })).toBeFocused();
  await keyboard.type("default");
  await keyboard.press("Tab");
  await keyboard.type("right\n");

  await tabTo(page, link(page, "Keys"));
  await keyboard.press("Enter");
  await expect(title(page)).toBeFocused();
  await tabTo(page, page.getByRole("searchbox", { name: "Pattern" }));
  await keyboard.type("jo*\n");
  await expect(table(page, "Results").getByRole("link")).toHaveText(["jobs"]);
  await tabTo(page, link(page, "jobs"));
  await keyboard.press("Enter");
  await expect(keyName(page)).toBeFocused();
  await tabTo(page, button(page, "Next"));
  await keyboard.press("Space");
  await expect(keyValue(page)).toContainText("job-149");

  // A refresh must not take the focus away.
  await cluster.send("RPUSH jobs job-150");
  await expect(keyValue(page)).toContainText("job-150");
  await expect(button(page, "Next")).toBeFocused();
  await keyboard.press("Escape");
  await expect(link(page, "jobs")).toBeFocused();

  await keyboard.press("?");
  await expect(page.getByRole("dialog", { name: "Keyboard shortcuts" })).toBeVisible();
  await keyboard.press("Escape");
  await keyboard.type("gl");
  await expect(title(page)).toHaveText("Lifetimes");
  await keyboard.press("/");
  await expect(page.getByRole("searchbox", { name: "Pattern" })).toBeFocused();
  await tabTo(page, button(page, "Log out"));
  await keyboard.press("Enter");
  await expect(title(page)).toHaveText("Log in");
});

/** Calls check on the login, on each view with and without data, on keys of those types, and with the node down. */
async function tour(page, cluster, { word, types }, check) {
  await page.goto(cluster.url());
  await logIn(page, "", "wrong");
  await expect(page.getByRole("alert")).toContainText("wrong");
  await check("the login");
  await logIn(page, "", "right");
  await show(page, "Lifetimes");
  await check("Lifetimes, empty");

  await cluster.send(...everyType(word));
  await page.reload();
  for (const view of VIEWS) {
    await show(page, view);
    await check(view);
  }
  await show(page, "Keys");
  for (const type of types) {
    await openKey(page, `${word}:${type}`);
    await check(`a ${type}`);
    await closeKey(page);
  }
  await show(page, "Cluster");
  await cluster.kill("n1");
  await expect(status(page, "Cannot reach")).toBeVisible();
  await expect(region(page, "Members")).toContainText("Stale");
  await check("Cluster, unreachable");
}

for (const colorScheme of ["light", "dark"]) {
  test(`axe-core finds nothing in the ${colorScheme} theme`, async ({ page, cluster }) => {
    await page.emulateMedia({ colorScheme, reducedMotion: "reduce" }); // a colour in transition has no fixed contrast
    await page.addInitScript(axe.source);
    const check = async (where) => {
      const { violations, passes } = await page.evaluate(() => window.axe.run({ preload: false, resultTypes: ["violations"] }));
      expect(passes.map(({ id }) => id)).toContain("color-contrast");
      expect
        .soft(
          violations.flatMap(({ id, nodes }) => nodes.map((node) => `${id} at ${node.target}: ${node.failureSummary}`)),
          where,
        )
        .toEqual([]);
    };
    await tour(page, cluster, { word: "app", types: ["string", "hash", "stream", "lease"] }, check);
    await button(page, "Keyboard shortcuts").click();
    await check("the shortcuts");

    const [red] = await page.evaluate(() => getComputedStyle(document.body).color.match(/\d+/));
    expect(red > 128 ? "dark" : "light", "the theme, by the colour of the text").toBe(colorScheme);
  });
}

test("nothing scrolls sideways at 360 px, even with long names", async ({ page, cluster }) => {
  await page.setViewportSize({ width: 360, height: 740 });
  await tour(page, cluster, { word: "w".repeat(120), types: TYPES }, async (where) => {
    const tooWide = await page.evaluate(() =>
      [...document.querySelectorAll("*")]
        .filter((element) => element === document.documentElement || /auto|scroll/.test(getComputedStyle(element).overflowX))
        .filter((element) => element.scrollWidth > element.clientWidth)
        .map((element) => `${element.localName}.${element.className}: ${element.scrollWidth} px`),
    );
    expect.soft(tooWide, where).toEqual([]);
  });
});
