// The `mnemolog bridge` process, which holds all of the plugin's behaviour.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** @typedef {{ resolve(result: any): void, reject(error: Error): void }} Waiter */
/** @typedef {{ child: import("node:child_process").ChildProcessWithoutNullStreams, waiting: Map<number, Waiter> }} Running */

export class Bridge {
  /** @type {Running | undefined} */
  #running;
  #lastId = 0;
  #command;
  #warn;

  /**
   * @param {string[]} command
   * @param {(message: string) => void} warn
   */
  constructor(command, warn) {
    this.#command = command;
    this.#warn = warn;
  }

  /**
   * Starts the process if it is not running. Rejects if it fails, or is later than `patience` milliseconds.
   * A session's requests keep their order, and do not wait for another's.
   * @param {string} method
   * @param {Record<string, unknown>} params
   * @param {number} patience
   * @returns {Promise<any>}
   */
  async request(method, params, patience) {
    const id = ++this.#lastId;
    const { child, waiting } = (this.#running ??= this.#start());
    /** @type {NodeJS.Timeout | undefined} */
    let timer;
    return new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error("no answer in time")), patience);
      waiting.set(id, { resolve, reject });
      child.stdin.write(`${JSON.stringify({ id, queue: params.session ?? method, method, params })}\n`);
    }).finally(() => {
      clearTimeout(timer);
      waiting.delete(id);
    });
  }

  /** The end of its input makes it record what is still open, and exit. A later request starts another. */
  stop() {
    this.#running?.child.stdin.end();
    this.#running = undefined;
  }

  /** @returns {Running} */
  #start() {
    const child = spawn(this.#command[0], this.#command.slice(1));
    /** @type {Map<number, Waiter>} */
    const waiting = new Map();
    /** @param {string} why */
    const lost = (why) => {
      if (this.#running?.child === child) this.#running = undefined;
      for (const waiter of waiting.values()) waiter.reject(new Error(why));
    };
    child.on("error", (error) => lost(`it could not start: ${error.message}`));
    child.on("close", (code, signal) => lost(`it stopped with status ${code ?? signal}`));
    child.stdin.on("error", () => child.kill());
    createInterface(child.stdout).on("line", (line) => this.#receive(line, waiting));
    createInterface(child.stderr).on("line", this.#warn);
    // A one-off `openclaw agent --local` must be free to exit. A request's timer keeps it until the answer.
    for (const handle of [child, child.stdin, child.stdout, child.stderr])
      /** @type {any} */ (handle).unref();
    return { child, waiting };
  }

  /**
   * @param {string} line
   * @param {Map<number, Waiter>} waiting
   */
  #receive(line, waiting) {
    let answer;
    try {
      answer = JSON.parse(line);
    } catch {
      return this.#warn("the bridge printed a line that is not JSON");
    }
    const waiter = waiting.get(answer?.id);
    if (answer?.error) waiter?.reject(new Error(answer.error.message));
    else waiter?.resolve(answer.result);
  }
}
