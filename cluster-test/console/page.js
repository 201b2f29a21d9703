// The parts of the page, found as a screen reader finds them, and the steps that many tests take.
import { expect } from "@playwright/test";

export const VIEWS = ["Cluster", "Lifetimes", "Keys", "Activity"];

const byName = (role) => (within, name) => within.getByRole(role, { name, exact: true });
export const button = byName("button");
export const link = byName("link");
export const region = byName("region");
export const table = byName("table");

export const title = (page) => page.getByRole("heading", { level: 1 });
export const keyName = (page) => region(page, "Key").getByRole("heading", { level: 2 });
export const keyValue = (page) => region(page, "Key").getByRole("group", { name: "Contents" });
export const status = (page, hasText) => page.getByRole("status").filter({ hasText });

/** The row of a table whose first cell begins with those words. */
export function row(page, name, words) {
  return table(page, name)
    .getByRole("row")
    .filter({ has: page.getByRole("rowheader", { name: new RegExp(`^${words}`) }) });
}

export async function logIn(page, user, password) {
  await page.getByLabel("User", { exact: true }).fill(user);
  await page.getByLabel("Password").fill(password);
  await button(page, "Log in").click();
}

/** Waits until every panel has had its first answer. */
export async function loaded(page) {
  await expect(page.getByRole("region").first()).toBeVisible();
  await expect(page.getByText("Loading…")).toHaveCount(0);
}

export async function show(page, view) {
  await link(page.getByRole("navigation", { name: "Views" }), view).click();
  await expect(title(page)).toHaveText(view);
  await loaded(page);
}

/** Goes to an address within the page, as a link would. */
export const follow = (page, hash) => page.evaluate((to) => (location.hash = to), hash);

/** Opens a key from the results of the search that is shown. */
export async function openKey(page, name) {
  await link(table(page, "Results"), name).click();
  await expect(keyName(page)).toHaveText(name);
  await loaded(page);
}

/** Closes the key, which on a phone covers the results. */
export async function closeKey(page) {
  await button(page, "Close the key").click();
  await expect(region(page, "Key")).toHaveCount(0);
}

/** Shows all the rows of a panel that has loaded. */
export async function unfold(page, panel) {
  for (const more of await region(page, panel)
    .getByRole("button", { name: /^Show all/ })
    .all())
    await more.click();
}
