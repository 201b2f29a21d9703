import { BUSY, everyType, TYPES } from "./data.js";
import { expect, test } from "./fixtures.js";
import { follow, keyValue, link, loaded, logIn, openKey, region, show, table, title, unfold, VIEWS } from "./page.js";

test.use({ order: { password: "right", flags: BUSY } });

const DENIED = /may not|this user needs/;

/** Logs in as a user with those rules. It returns a function that gives the bodies of all responses so far. */
async function visitAs(page, cluster, rules) {
  await cluster.send(...everyType("public"), ...everyType("secret"), `ACL SETUSER ada on >hers ${rules}`);
  await cluster.send("SET secret:string secret-value"); // a pipeline has only one entry in the slow log
  const bodies = [];
  page.on("requestfinished", (request) => {
    if (request.url().includes("/api/")) bodies.push(request.response().then((response) => response.text()));
  });
  await page.goto(cluster.url());
  await logIn(page, "ada", "hers");
  await expect(title(page)).toHaveText("Cluster");
  return async () => {
    page.removeAllListeners("requestfinished");
    return (await Promise.all(bodies)).join("\n");
  };
}

/** Returns the markup of every view. */
async function tour(page) {
  let seen = "";
  for (const view of VIEWS) {
    await show(page, view);
    if (view === "Activity") await unfold(page, "Slow log");
    seen += await page.content();
  }
  return seen;
}

// Without this, the tests below could pass by looking in the wrong places.
test("a user with all rights gets every name", async ({ page, cluster }) => {
  const responses = await visitAs(page, cluster, "~* +@all");
  for (const seen of [await tour(page), await responses()]) {
    for (const name of [...TYPES, "cart:"].map((type) => `secret:${type}`).concat("secret-value", "secret-group")) expect(seen).toContain(name);
  }
});

// Over RESP, the policies and the slow log name keys whatever the user's key rules. SCAN does too, but the console leaves those out.
for (const [rules, forbidden] of [
  ["~public:* +@read", /secret(?!:cart:|:stream)/],
  ["%R~public:* %W~secret:* +@all -slowlog -expiry|policy|list", /secret/],
]) {
  test(`a user with ${rules} gets no other name or value`, async ({ page, cluster }) => {
    const responses = await visitAs(page, cluster, rules);
    expect(await tour(page)).not.toMatch(forbidden);

    await show(page, "Keys");
    await openKey(page, "public:string");
    await expect(keyValue(page)).toHaveText("public-value");
    await expect(link(table(page, "Results"), "public:hash")).toBeVisible();
    await page.getByRole("searchbox", { name: "Pattern" }).fill("s*");
    await page.keyboard.press("Enter");
    await expect(region(page, "Results")).toContainText("No keys");
    const bodies = await responses();
    expect(bodies).toContain("public-value");
    expect(bodies).not.toMatch(forbidden);
  });
}

test("a forbidden key looks the same whether or not it exists", async ({ page, cluster }) => {
  const responses = await visitAs(page, cluster, "~public:* +@all");
  const texts = new Set();
  for (const name of [...TYPES, "missing"].map((type) => `secret:${type}`)) {
    await follow(page, `#/keys?key=${name}`);
    await expect(region(page, "Key")).toContainText(name);
    await loaded(page);
    texts.add((await region(page, "Key").innerText()).replaceAll(name, ""));
  }
  expect([...texts]).toEqual([expect.stringMatching(DENIED)]);
  expect(await responses()).not.toContain("secret-");
});

test("a user without rights is told which are missing", async ({ page, cluster }) => {
  const responses = await visitAs(page, cluster, "-@all");
  await expect(region(page, "Members")).toContainText("+member|list");
  await expect(page.getByText(/healthy/i)).toHaveCount(0);
  expect(await tour(page)).not.toMatch(/secret|public/);
  await expect(region(page, "Slow log")).toContainText("+slowlog|get");
  await show(page, "Keys");
  await expect(region(page, "Results")).toContainText("+scan");
  expect(await responses()).not.toMatch(/secret|public/);
});

test("a value leaves the page when the right to it is taken away", async ({ page, cluster }) => {
  await visitAs(page, cluster, "~* +@all");
  await show(page, "Keys");
  await openKey(page, "secret:string");
  await expect(keyValue(page)).toHaveText("secret-value");
  await cluster.send("ACL SETUSER ada resetkeys ~public:*");
  await expect(region(page, "Key")).toContainText(DENIED);
  expect(await page.content()).not.toContain("secret-value");
});

test("a user who may not scan is not told that there are no keys or leases", async ({ page, cluster }) => {
  await visitAs(page, cluster, "~* +@all -scan");
  await show(page, "Lifetimes");
  for (const name of ["Survey", "Leases"]) await expect(region(page, name)).toContainText("+scan");
  await expect(page.getByRole("main")).not.toContainText(/no keys yet|No lease is held|Complete/);
});
