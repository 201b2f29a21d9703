// The client of the clusters that TestBrowser serves. cluster_test.go is the other end.
import { connect } from "node:net";
import { createInterface } from "node:readline";

export class Cluster {
  #socket;
  #answers;
  #consoles;

  /** Starts nodes n1, n2 and so on, and waits until they are ready. */
  static async start(order) {
    const cluster = new Cluster();
    const [host, port] = process.env.TENURE_TEST_CLUSTERS.split(":");
    cluster.#socket = connect({ host, port });
    cluster.#answers = createInterface({ input: cluster.#socket })[Symbol.asyncIterator]();
    cluster.#consoles = await cluster.#ask(order);
    return cluster;
  }

  async #ask(request) {
    this.#socket.write(`${JSON.stringify(request)}\n`);
    const { value, done } = await this.#answers.next();
    if (done) throw new Error("The cluster failed. The output of TestBrowser, at the end, says why.");
    return JSON.parse(value);
  }

  get nodes() {
    return Object.keys(this.#consoles);
  }

  /** The address of a node's console. */
  url(node = "n1") {
    return this.#consoles[node];
  }

  /**
   * Sends commands to a running node, and returns the replies as text. An error reply fails the test.
   * A command is a line with spaces between its arguments, or an array of strings, numbers and Buffers.
   */
  send(...commands) {
    const encode = (arg) => Buffer.from(Buffer.isBuffer(arg) ? arg : String(arg)).toString("base64");
    const split = (command) => (Array.isArray(command) ? command : command.split(" "));
    return this.#ask({ action: "send", commands: commands.map((command) => split(command).map(encode)) });
  }

  /** Waits until the running nodes follow one of themselves, and returns its name. */
  async leader() {
    const [name] = await this.#ask({ action: "leader" });
    return name;
  }

  kill(node) {
    return this.#ask({ action: "kill", node });
  }

  start(node) {
    return this.#ask({ action: "start", node });
  }

  /** Stops the nodes, and waits until they are gone. */
  async close() {
    this.#socket.end();
    await this.#answers.next();
  }
}
