// The made-up data of a web shop, for the README's picture. Each command is an array of arguments.

let state = 7;
/** A whole number below n. The sequence is the same in each run. */
function random(n) {
  state = (state * 48271) % 2147483647;
  return state % n;
}
const hex = (digits) => Array.from({ length: digits }, () => random(16).toString(16)).join("");
const times = (n, make) => Array.from({ length: n }, (_, i) => make(i));
const words = (line) => line.split(" ");
const page = (length) => JSON.stringify({ title: "Walnut desk organiser", price: 1900 + random(8000), html: "lorem ipsum ".repeat(length) });
const [MINUTE, HOUR, DAY] = [60, 3600, 86400];

const sessions = times(3200, () => `sess:${hex(16)}`);

/** Fills database 0 with about 15,000 keys. */
export function data() {
  return [
    words("CONFIG SET maxmemory 268435456 maxmemory-policy volatile-lfu"),
    words("EXPIRY POLICY SET sess: IDLE 1800000 LIFETIME 86400000 NOEVICT"),
    words("EXPIRY POLICY SET cache: DEFAULT 300000 MAX 21600000"),
    words("EXPIRY POLICY SET cart: FEED abandoned WITHVALUES"),
    words("EXPIRY POLICY SET otp: MAX 600000"),
    words("XGROUP CREATE abandoned mailers 0 MKSTREAM"),
    words("XGROUP CREATE abandoned analytics 0"),
    ...times(140, (i) => ["SET", `cart:${i}`, '{"items":[]}', "PX", 1]),
    ...sessions.map((key) => ["HSET", key, "user", random(9000), "csrf", hex(32), "locale", "en-GB"]),
    ...times(3900, (i) => ["SET", `cache:product:${10000 + i}`, page(20 + random(60)), "EX", 30 + random(4 ** random(5) * 80)]),
    ...times(700, () => ["SET", `cache:search:${hex(12)}`, page(random(200)), "EX", 5 + random(4 * MINUTE)]),
    ...times(1500, (i) => ["SET", `cart:${5000 + i}`, page(4), "EX", 20 + random(2 * DAY)]),
    ...times(900, (i) => ["SET", `rate:api:${i}`, random(100), "EX", 1 + random(2 * MINUTE)]),
    ...times(400, (i) => ["SET", `otp:${7000 + i}`, 100000 + random(900000), "EX", 20 + random(9 * MINUTE)]),
    ...times(2100, () => ["SET", `token:refresh:${hex(20)}`, hex(64), "EX", HOUR + random(36 * DAY)]),
    ...times(1100, (i) => ["HSET", `user:${i}`, "name", hex(8), "plan", "free"]),
    ...times(260, (i) => ["SET", `report:daily:${20260000 + i}`, page(90)]),
    ...times(120, (i) => ["SET", `import:batch:${i}`, page(30)]),
    ...times(38, (i) => ["SET", `flag:${i}`, "on"]),
    ...times(450, (i) => ["ZADD", "leaderboard", random(100000), `player-${i}`]),
    ...times(320, (i) => ["RPUSH", "queue:emails", JSON.stringify({ to: `user${i}@example.com`, template: "receipt" })]),
    ...times(12, (i) => ["SADDEX", "online", "EX", 40 + 50 * i, "MEMBERS", 1, `user-${random(9000)}`]),
    words("HSET sess:ada user ada role admin locale en-GB csrf 6f1c09b27a4e8d35 step-up passed"),
    words("HEXPIRE sess:ada 300 FIELDS 1 step-up"),
    words("HEXPIRE sess:ada 900 FIELDS 1 csrf"),
    words("LEASE ACQUIRE lock:report worker-3-9f2c 840000"),
    words("LEASE ACQUIRE lock:invoices worker-1-04be 600000"),
    words("LEASE ACQUIRE leader:scheduler cron-2-77a1 1500000"),
    words("XREADGROUP GROUP mailers m1 COUNT 112 STREAMS abandoned >"),
  ];
}
