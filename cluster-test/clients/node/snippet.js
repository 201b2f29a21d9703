// Runs the JavaScript block of docs/recipes.md. ../doc.go describes the command line.
import { createClientPool } from "redis";

// node-redis. Use createClientPool, because BLOCK holds up a connection.
async function reward(pool, user, request) {
  const call = (...args) => pool.sendCommand(args.map(String));
  const [limited] = await call("CL.THROTTLE", `rate:${user}`, 4, 10, 3600);
  if (limited) throw new Error("too many requests");
  const lock = `lock:${user}`, owner = crypto.randomUUID();
  const token = await call("LEASE", "ACQUIRE", lock, owner, 30000, "BLOCK", 500);
  if (token === null) throw new Error("locked");
  try {
    return await call("ONCE", `request:${request}`, 600000, "FENCED", lock, token, "INCRBY", `points:${user}`, 5);
  } finally {
    await call("LEASE", "RELEASE", lock, owner);
  }
}

const [server, ...requests] = process.argv.slice(2);
const pool = createClientPool({ url: `redis://${server}` });
await pool.connect();
for (const request of requests) {
  console.log(await reward(pool, "ada", request).then(String, (error) => error.message));
}
await pool.close();
