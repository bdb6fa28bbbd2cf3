// Follows the change feed. It uses `fetch`, because an EventSource cannot send a token in a header.

import { ApiError, call, send } from "./api.js";

const RETRY_MILLISECONDS = 2000;
// A bulk import is thousands of notices, and should not be thousands of refreshes.
const GATHER_MILLISECONDS = 200;
const REST_MILLISECONDS = 1000;
const TICK_MILLISECONDS = 2000;

/** @typedef {"change" | "erasure" | "tick" | "connected" | "disconnected"} Happening */

const happenings = new EventTarget();
/** @type {Set<Happening>} */
const gathered = new Set();
/** @type {Map<Happening, number>} */
const counts = new Map();
let changedAt = -Infinity;
let cursor = "now";
let position = "";

/** @param {Happening} happening @param {() => void} listener @param {AbortSignal} [signal] */
export function on(happening, listener, signal) {
  happenings.addEventListener(happening, listener, { signal });
}

/** How often it has happened so far. @param {Happening} happening */
export const countOf = (happening) => counts.get(happening) ?? 0;

/** @param {Happening} happening */
export function announce(happening) {
  if (gathered.has(happening)) return;
  gathered.add(happening);
  const rest = happening === "change" ? changedAt + REST_MILLISECONDS - performance.now() : 0;
  setTimeout(
    () => {
      gathered.delete(happening);
      if (happening === "change") changedAt = performance.now();
      counts.set(happening, countOf(happening) + 1);
      happenings.dispatchEvent(new Event(happening));
    },
    Math.max(GATHER_MILLISECONDS, rest),
  );
}

/** A browser allows a server six connections, so a tab that is out of sight gives its own back. */
export function follow() {
  let following = new AbortController();
  const restart = () => {
    following.abort();
    following = new AbortController();
    if (!document.hidden) keepReading(following.signal);
  };
  document.addEventListener("visibilitychange", restart);
  setInterval(() => document.hidden || tick(), TICK_MILLISECONDS);
  restart();
}

/** Some events change no memory, like an agent's request to retract one, so only the position shows them. */
const tick = inTurn(async () => {
  announce("tick");
  const page = await call("feed", { after: "now" }).catch(() => null);
  if (page && page.next !== position) announce("change");
  position = page?.next ?? position;
});

/**
 * Runs one at a time, and all the calls that come meanwhile share the next run.
 * @param {() => Promise<unknown>} work
 */
export function inTurn(work) {
  /** @type {Promise<unknown>} */
  let last = Promise.resolve();
  let isQueued = false;
  const run = () => {
    isQueued = false;
    return work();
  };
  return () => {
    if (!isQueued) last = last.then(run, run);
    isQueued = true;
    return last;
  };
}

/** @param {AbortSignal} signal */
async function keepReading(signal) {
  while (!signal.aborted) {
    await read(signal).catch((error) => {
      // The ledger was restored to before the cursor.
      if (error instanceof ApiError && error.code === "invalid") cursor = "now";
    });
    if (signal.aborted) return;
    announce("disconnected");
    await new Promise((resolve) => setTimeout(resolve, RETRY_MILLISECONDS));
  }
}

/** @param {AbortSignal} signal */
async function read(signal) {
  const { body } = await send(`watch?after=${cursor}`, { signal });
  if (!body) return;
  announce("connected");
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  for (let chunk = await reader.read(); !chunk.done; chunk = await reader.read()) {
    const lines = (unfinished + chunk.value).split("\n");
    unfinished = lines.pop() ?? "";
    for (const line of lines) {
      if (line.startsWith("id: ")) cursor = line.slice("id: ".length);
      if (!line.startsWith("data: ")) continue;
      announce("change");
      if (JSON.parse(line.slice("data: ".length)).type === "erased") announce("erasure");
    }
  }
}
