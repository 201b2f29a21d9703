// Names and values are any bytes. Each must be shown as text, unlike any other, and lead to its own key.
import { BUSY } from "./data.js";
import { expect, test } from "./fixtures.js";
import { follow, keyValue, loaded, openKey, region, show, table, unfold } from "./page.js";

test.use({ order: { flags: BUSY } });

const plain = (text) => ({ bytes: text, shown: text });
const SHORT = [
  plain("<img src=x onerror=alert(1)>"),
  plain("</td><script>alert(1)</script>"),
  plain(`"'\`&amp;\${1}`),
  plain("__proto__"),
  plain("#"),
  plain("%"),
  plain("../"),
  plain("a+b&key=%41?[a]"),
  { bytes: "nul\0\r\n", shown: String.raw`nul\x00\r\n` },
  { bytes: Buffer.from([0xff, 0xc3]), shown: String.raw`\xff\xc3` },
  { bytes: String.raw`\xff\xc3`, shown: String.raw`\\xff\\xc3` },
  { bytes: "שלום\u202egpj.exe", shown: "שלום\\u{202e}gpj.exe" },
  { bytes: " ", shown: String.raw`\x20` },
];
const EMPTY = { bytes: "", shown: "(empty)" };
const LONG = { bytes: "x".repeat(100 * 1024), shown: `${"x".repeat(1024)}… (100 KiB in all)` };
const ALL = [...SHORT, EMPTY, LONG];

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));

/** Returns where the link of each name leads, in a panel of the view that is shown. */
async function targets(page, panel, names) {
  await unfold(page, panel);
  const links = table(page, panel).getByRole("link");
  const byText = new Map(await links.evaluateAll((all) => all.map((a) => [a.textContent, a.hash])));
  expect([...byText.keys()].sort(), panel).toEqual(names.map(({ shown }) => shown).sort());
  return names.map(({ shown }) => byText.get(shown));
}

const cells = (page, panel) => table(page, panel).getByRole("cell").allTextContents();
const includingAll = (names) => expect.arrayContaining(names.map(({ shown }) => shown));

test("each key opens, from every panel that names it", async ({ page, cluster }) => {
  await cluster.send(...ALL.map(({ bytes }, i) => ["SET", bytes, `value ${i}`, "EX", 3600]));
  await page.goto(cluster.url());
  await show(page, "Keys");
  const opening = await targets(page, "Results", ALL);
  for (const [i, { shown }] of ALL.entries()) {
    await openKey(page, shown);
    await expect(keyValue(page)).toHaveText(`value ${i}`);
  }
  await show(page, "Lifetimes");
  expect(await targets(page, "Next to expire", ALL)).toEqual(opening);
  await show(page, "Activity");
  expect(await targets(page, "Biggest keys", ALL)).toEqual(opening);
  expect(await targets(page, "Hottest keys", ALL)).toEqual(opening);
});

test("each lease opens, and shows its owner", async ({ page, cluster }) => {
  await cluster.send(...SHORT.map(({ bytes }) => ["LEASE", "ACQUIRE", bytes, bytes, 3_600_000]));
  await page.goto(`${cluster.url()}#/lifetimes`);
  await loaded(page);
  const opening = await targets(page, "Leases", SHORT);
  expect(await cells(page, "Leases")).toEqual(includingAll(SHORT));
  for (const [i, { shown }] of SHORT.entries()) {
    await follow(page, opening[i]);
    await expect(region(page, "Key").getByRole("definition").getByText(shown, { exact: true }).first()).toBeVisible();
  }
});

test("each feed opens, and shows its group", async ({ page, cluster }) => {
  await cluster.send(
    ...SHORT.map(({ bytes }, i) => ["EXPIRY", "POLICY", "SET", `p${i}:`, "FEED", bytes]),
    ...SHORT.map(({ bytes }) => ["XGROUP", "CREATE", bytes, bytes, 0, "MKSTREAM"]),
  );
  await page.goto(`${cluster.url()}#/lifetimes`);
  await loaded(page);
  const opening = await targets(page, "Feeds", SHORT);
  expect(await cells(page, "Feeds")).toEqual(includingAll(SHORT));
  for (const [i, { shown }] of SHORT.entries()) {
    await follow(page, opening[i]);
    await expect(table(page, "Consumer groups").getByRole("rowheader")).toHaveText(shown);
  }
});

test("each prefix finds its own keys, from every panel that names it", async ({ page, cluster }) => {
  const prefixes = SHORT.map(({ bytes, shown }) => ({ bytes: join(bytes, ":"), shown: `${shown}:` }));
  await cluster.send(
    ...prefixes.map(({ bytes }) => ["SET", join(bytes, "k"), "v"]),
    ...prefixes.map(({ bytes }) => ["EXPIRY", "POLICY", "SET", bytes, "NOEVICT"]),
  );
  await page.goto(`${cluster.url()}#/lifetimes`);
  await loaded(page);
  const searches = await targets(page, "Prefixes", prefixes);
  expect(await targets(page, "Policies", prefixes)).toEqual(searches);
  expect(await targets(page, "Never expire", prefixes)).toEqual(searches.map((search) => `${search}&attr=permanent`));
  for (const [i, { shown }] of prefixes.entries()) {
    await follow(page, searches[i]);
    await expect(table(page, "Results").getByRole("link")).toHaveText([`${shown}k`]);
  }
});

test("values, fields and members are text", async ({ page, cluster }) => {
  const names = [...SHORT, EMPTY];
  await cluster.send(
    ...names.flatMap(({ bytes }, i) => [
      ["SET", `string${i}`, bytes],
      ["HSET", "hash", bytes, bytes],
      ["RPUSH", "list", bytes],
      ["SADD", "set", bytes],
      ["ZADD", "zset", i, bytes],
      ["XADD", "stream", "*", bytes, bytes],
    ]),
  );
  await page.goto(`${cluster.url()}#/keys`);
  for (const [i, { shown }] of names.entries()) {
    await openKey(page, `string${i}`);
    await expect(keyValue(page)).toHaveText(shown);
  }
  const places = { hash: ["rowheader", "cell"], list: ["cell"], set: ["rowheader"], zset: ["cell"], stream: ["term", "definition"] };
  for (const [key, roles] of Object.entries(places)) {
    await openKey(page, key);
    for (const role of roles) {
      expect(await keyValue(page).getByRole(role).allTextContents(), `${role} of ${key}`).toEqual(includingAll(names));
    }
  }
});

test("the slow log and the next expiries show arguments and members as text", async ({ page, cluster }) => {
  const members = ALL.map(({ bytes }) => bytes);
  await cluster.send("CLIENT SETNAME <b>client</b>", ["SADDEX", "set", "EX", 3600, "MEMBERS", members.length, ...members]);
  await page.goto(cluster.url());
  for (const [view, panel] of [
    ["Lifetimes", "Next to expire"],
    ["Activity", "Slow log"],
  ]) {
    await show(page, view);
    await unfold(page, panel);
    for (const { shown } of [...SHORT, EMPTY]) await expect(table(page, panel)).toContainText(shown);
    await expect(table(page, panel)).toContainText(/x{100}.*(in all|more bytes)/);
  }
  await expect(table(page, "Slow log")).toContainText("<b>client</b>");
});

test("long names that differ only at their ends are different keys, also after a reload", async ({ page, cluster }) => {
  await cluster.send(["SET", `${LONG.bytes}1`, "one"], ["SET", `${LONG.bytes}2`, "two"]);
  await page.goto(`${cluster.url()}#/keys`);
  const links = table(page, "Results").getByRole("link");
  await expect(links).toHaveCount(2);
  await links.first().click();
  const first = await keyValue(page).textContent();
  await links.last().click();
  await page.reload();
  expect([first, await keyValue(page).textContent()].sort()).toEqual(["one", "two"]);
});
