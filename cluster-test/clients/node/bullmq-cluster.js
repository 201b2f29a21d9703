// Exercises BullMQ over ioredis's cluster client. A queue's name has a hash tag, as Redis Cluster requires.
import { deepEqual, equal } from "node:assert/strict";
import { FlowProducer, Queue, QueueEvents, Worker } from "bullmq";
import { Cluster } from "ioredis";
import { clusterMain, eventually, logError, oneForEachShard } from "./contract.js";

// A job stalls if its worker was fetching it when the leader died. The defaults would leave it alone for up to a minute.
const quickRecovery = { lockDuration: 4000, stalledInterval: 1000, maxStalledCount: 10 };

/** Opens a queue on each shard, with a worker that sets the key that a job names. */
async function connect(address) {
  const connection = new Cluster([address]).on("error", logError);
  const work = async (job) => {
    if (job.name === "sum") return Object.values(await job.getChildrenValues()).reduce((a, b) => a + b);
    await connection.set(job.name, job.data.value, "EX", job.data.seconds);
    return job.data.value;
  };
  const queues = oneForEachShard.map((tag) => new Queue(`{${tag}}`, { connection }).on("error", logError));
  for (const { name } of queues) new Worker(name, work, { connection, ...quickRecovery }).on("error", logError);
  return { connection, queues };
}

const checks = {
  async "a delayed job and a flow on every shard"({ connection, queues }) {
    const flows = new FlowProducer({ connection });
    for (const queue of queues) {
      const queueName = queue.name;
      const events = new QueueEvents(queueName, { connection, lastEventId: "0-0" });
      const delayed = await queue.add("later", { value: 7, seconds: 60 }, { delay: 50 });
      equal(await delayed.waitUntilFinished(events), 7);
      const children = [1, 2, 3].map((value) => ({ name: "part", queueName, data: { value, seconds: 60 } }));
      const { job } = await flows.add({ name: "sum", queueName, children });
      equal(await job.waitUntilFinished(events), 6);
      deepEqual(await queue.getJobCounts("completed", "failed"), { completed: 5, failed: 0 });
    }
  },
};

await clusterMain({
  connect,
  checks,
  async set({ connection, queues }, key, value, seconds) {
    await queues[value % queues.length].add(key, { value, seconds }, { removeOnComplete: true });
    await eventually(() => connection.exists(key));
  },
});
