// The `mnemolog bridge` process, which holds all of the plugin's behaviour.

import { spawn } from "node:child_process";
import { createInterface } from "node:readline";

/** @typedef {{ resolve(result: any): void, reject(error: Error): void }} Waiter */

export class Bridge {
  /** @type {import("node:child_process").ChildProcessWithoutNullStreams | undefined} */
  #child;
  /** @type {Map<number, Waiter>} */
  #waiting = new Map();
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
   * @param {string} method
   * @param {object} params
   * @param {number} patience
   * @returns {Promise<any>}
   */
  request(method, params, patience) {
    const id = ++this.#lastId;
    /** @type {NodeJS.Timeout | undefined} */
    let timer;
    return new Promise((resolve, reject) => {
      timer = setTimeout(() => reject(new Error("no answer in time")), patience);
      this.#waiting.set(id, { resolve, reject });
      (this.#child ??= this.#start()).stdin.write(`${JSON.stringify({ id, method, params })}\n`);
    }).finally(() => {
      clearTimeout(timer);
      this.#waiting.delete(id);
    });
  }

  /** The end of its input makes it record what is still open, and exit. */
  stop() {
    this.#child?.stdin.end();
  }

  #start() {
    const child = spawn(this.#command[0], this.#command.slice(1));
    /** @param {string} why */
    const lost = (why) => {
      if (this.#child !== child) return;
      this.#child = undefined;
      for (const waiter of this.#waiting.values()) waiter.reject(new Error(why));
    };
    child.on("error", (error) => lost(`it could not start: ${error.message}`));
    child.on("close", (code) => lost(`it stopped with status ${code}`));
    child.stdin.on("error", () => child.kill());
    createInterface(child.stdout).on("line", (line) => this.#receive(line));
    createInterface(child.stderr).on("line", this.#warn);
    // A one-off `openclaw agent --local` must be free to exit. A request's timer keeps it until the answer.
    for (const handle of [child, child.stdin, child.stdout, child.stderr])
      /** @type {any} */ (handle).unref();
    return child;
  }

  /** @param {string} line */
  #receive(line) {
    let answer;
    try {
      answer = JSON.parse(line);
    } catch {
      return this.#warn("the bridge printed a line that is not JSON");
    }
    const waiter = this.#waiting.get(answer?.id);
    if (answer?.error) waiter?.reject(new Error(answer.error.message));
    else waiter?.resolve(answer.result);
  }
}
