// The page stays open, and is never reloaded, while its cluster fails and recovers.
import { expect, test } from "./fixtures.js";
import { keyValue, logIn, openKey, region, row, show, status, table, title } from "./page.js";

const leaders = (page) => table(page, "Members").getByRole("cell", { name: "leader", exact: true });

test.describe("of three nodes", () => {
  test.use({ order: { nodes: 3, flags: ["--election-timeout=1s"] } }); // so that a busy machine causes no election

  test("the leader is killed, and returns", async ({ page, cluster }) => {
    const old = await cluster.leader();
    await page.goto(cluster.url(cluster.nodes.find((node) => node !== old)));
    await expect(row(page, "Members", old)).toContainText("leader");

    await cluster.kill(old);
    const next = await cluster.leader();
    await expect(row(page, "Members", next)).toContainText("leader");
    await expect(row(page, "Members", old)).toContainText("unreachable");
    await expect(leaders(page)).toHaveCount(1);
    await expect(region(page, "Needs attention")).toContainText(`${old} does not answer`);

    await cluster.start(old);
    await expect(row(page, "Members", old)).toContainText("follower");
    await expect(region(page, "Needs attention")).not.toContainText(`${old} does not answer`);
  });

  test("an open key follows its writes through a failover", async ({ page, cluster }) => {
    await cluster.send("SET greeting before EX 3600");
    const old = await cluster.leader();
    await page.goto(`${cluster.url(cluster.nodes.find((node) => node !== old))}#/keys?key=greeting`);
    await expect(keyValue(page)).toHaveText("before");
    const deadline = await region(page, "Key")
      .getByText(/\d:\d\d:\d\d/)
      .textContent();

    await cluster.kill(old);
    await cluster.leader();
    await cluster.send("SET greeting after KEEPTTL");
    await expect(keyValue(page)).toHaveText("after");
    await expect(region(page, "Key")).toContainText(deadline);
  });

  test("the quorum is lost, and every view still works", async ({ page, cluster }) => {
    await cluster.send("SET greeting hello EX 3600", "GET greeting"); // the read waits for n1's own copy
    await page.goto(cluster.url("n1"));
    await expect(leaders(page)).toHaveCount(1);

    await cluster.kill("n2");
    await cluster.kill("n3");
    await expect(status(page, "No leader")).toBeVisible();
    await expect(region(page, "Needs attention")).toContainText(/leader/);
    await expect(leaders(page)).toHaveCount(0);
    for (const node of ["n2", "n3"]) await expect(row(page, "Members", node)).toContainText("unreachable");
    await show(page, "Lifetimes");
    await expect(table(page, "Next to expire")).toContainText("greeting");
    await show(page, "Activity");
    await expect(table(page, "Biggest keys")).toContainText("greeting");
    await show(page, "Keys");
    await openKey(page, "greeting");
    await expect(keyValue(page)).toHaveText("hello");

    await cluster.start("n2");
    await expect(status(page, "No leader")).toHaveCount(0);
    await show(page, "Cluster");
    await expect(leaders(page)).toHaveCount(1);
  });

  test("a node that restarts alone does not call its database empty", async ({ page, cluster }) => {
    await cluster.send("SET greeting hello", "GET greeting");
    for (const node of cluster.nodes) await cluster.kill(node);
    await cluster.start("n1");
    await page.goto(`${cluster.url("n1")}#/keys`);
    await expect(status(page, "only its last snapshot")).toBeVisible();
    await expect(page.getByText("The cluster may have some")).toBeVisible();

    await cluster.start("n2");
    await expect(table(page, "Results")).toContainText("greeting");
  });
});

/** Kills the node of a page that shows the key greeting, starts it again, and changes the key. */
async function restartUnder(page, cluster) {
  await expect(keyValue(page)).toHaveText("before");
  await cluster.kill("n1");
  await expect(status(page, "Cannot reach node n1")).toBeVisible();
  await expect(region(page, "Key")).toContainText("Stale");
  await cluster.start("n1");
  await cluster.leader();
  await cluster.send("SET greeting after");
}

test("the page's own node restarts", async ({ page, cluster }) => {
  await cluster.send("SET greeting before");
  await page.goto(`${cluster.url()}#/keys?key=greeting`);
  await restartUnder(page, cluster);
  await expect(keyValue(page)).toHaveText("after");
  await expect(page.getByText(/Cannot reach|Stale/)).toHaveCount(0);
});

test.describe("with a password", () => {
  test.use({ order: { password: "right" } });

  test("the page's own node restarts, and a new login leads back to the key", async ({ page, cluster }) => {
    await cluster.send("SET greeting before");
    await page.goto(`${cluster.url()}#/keys?key=greeting`);
    await logIn(page, "", "right");
    await restartUnder(page, cluster);
    await expect(title(page)).toHaveText("Log in");
    await logIn(page, "", "right");
    await expect(keyValue(page)).toHaveText("after");
  });
});
