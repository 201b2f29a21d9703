import { expect, test } from "./fixtures.js";
import { button, keyValue, logIn, openKey, row, show, status, title } from "./page.js";

test.use({ order: { password: "right" } });

test("a wrong password shows nothing, the right one everything, and logging out ends it", async ({ page, cluster, request }) => {
  await cluster.send("SET greeting hello");
  await page.goto(`${cluster.url()}#/keys?key=greeting`);
  await logIn(page, "", "wrong");
  await expect(page.getByRole("alert")).toContainText("password is wrong");
  await expect(page.getByRole("navigation")).toHaveCount(0);

  const call = page.waitForRequest("**/api/key");
  await logIn(page, "", "right");
  await expect(keyValue(page)).toHaveText("hello");
  await page.reload();
  await expect(keyValue(page)).toHaveText("hello");
  expect(await page.evaluate(() => JSON.stringify([location.href, document.cookie, localStorage, sessionStorage]))).not.toContain("right");

  const { authorization } = (await call).headers();
  const replay = async () => (await request.post(`${cluster.url()}api/keys`, { headers: { authorization } })).status();
  expect(await replay()).toBe(200);
  await button(page, "Log out").click();
  await expect(title(page)).toHaveText("Log in");
  expect(await page.content()).not.toContain("hello");
  await expect.poll(replay).toBe(401);
  await page.reload();
  await expect(title(page)).toHaveText("Log in");
});

for (const change of ["DELUSER ada", "SETUSER ada off", "SETUSER ada resetpass >other"]) {
  test(`the page returns to the login after ACL ${change}`, async ({ page, cluster }) => {
    const password = ' pass wörd "<&>\\ ';
    await cluster.send("SET greeting hello", ["ACL", "SETUSER", "ada", "on", `>${password}`, "~*", "+@all"]);
    await page.goto(`${cluster.url()}#/keys?key=greeting`);
    await logIn(page, "ada", password);
    await expect(keyValue(page)).toHaveText("hello");

    await cluster.send(`ACL ${change}`);
    await expect(status(page, "Your session has ended")).toBeVisible();
    expect(await page.content()).not.toContain("hello");
    await logIn(page, "ada", password);
    await expect(page.getByRole("alert")).toContainText("password is wrong");

    await logIn(page, "default", "right");
    await expect(keyValue(page)).toHaveText("hello");
  });
}

test.describe("with TLS", () => {
  test.use({ order: { password: "right", tls: true }, ignoreHTTPSErrors: true });

  test("the console uses it too", async ({ page, cluster }) => {
    await cluster.send("SET greeting hello");
    const response = await page.goto(cluster.url());
    expect((await response.securityDetails()).protocol).toBe("TLS 1.3");
    await logIn(page, "", "right");
    await expect(row(page, "Members", "n1")).toContainText("leader");
    await show(page, "Keys");
    await openKey(page, "greeting");
    await expect(keyValue(page)).toHaveText("hello");
  });
});
