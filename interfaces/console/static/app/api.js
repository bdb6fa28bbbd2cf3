// The HTTP API. Its types come from the server's OpenAPI document, when the console is checked.

import { isMemory } from "./ids.js";

/** @typedef {import("mnemolog-api").components["schemas"]} Schemas */
/** @typedef {import("mnemolog-api").operations} Operations */
/** @typedef {Schemas["Actor"]} Actor */
/** @typedef {Schemas["Decision"]} Decision */
/** @typedef {Schemas["Erasure"]} Erasure */
/** @typedef {Schemas["Memory"]} Memory */
/** @typedef {Schemas["Waiting"]} Waiting */
/**
 * @template Body
 * @typedef {Body extends { content: { "application/json": infer Content } } ? Content : never} Json
 */
/**
 * @template {keyof Operations} Name
 * @typedef {Partial<Json<NonNullable<Operations[Name]["requestBody"]>>>} Arguments
 */

// Session storage belongs to one tab and one origin, and unlike a cookie is never sent by the browser itself.
const TOKEN = "mnemolog.token";
const WHY_SIGNED_OUT = "mnemolog.signed-out";

export class ApiError extends Error {
  /** @param {string} code @param {string} message */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

export const hasToken = () => sessionStorage.getItem(TOKEN) !== null;

/** Keeps the token only if the server lets it read. @param {string} token */
export async function signIn(token) {
  if (!/^[!-~]+$/.test(token)) throw new ApiError("invalid", "that is not a token: they start with mnl_");
  await send("status", { method: "POST" }, token);
  sessionStorage.setItem(TOKEN, token);
}

/** Drops all that the page had read or kept. @param {string} [why] If it was not the person's choice. */
export function signOut(why) {
  sessionStorage.clear();
  if (why) sessionStorage.setItem(WHY_SIGNED_OUT, why);
  location.reload();
}

/** It is told once. */
export function whySignedOut() {
  const why = sessionStorage.getItem(WHY_SIGNED_OUT);
  sessionStorage.clear();
  return why;
}

/**
 * @template {keyof Operations} Name
 * @param {Name} name
 * @param {Arguments<Name>} [args]
 * @returns {Promise<Json<Operations[Name]["responses"][200]>>}
 */
export async function call(name, args = {}) {
  return (await send(name, { method: "POST", body: JSON.stringify(args) })).json();
}

/**
 * With no ages, which differ at every call and would draw a page again.
 * @param {number} limit
 * @param {number} [after]
 */
export async function waiting(limit, after = 0) {
  const { items, total, next } = await call("pending", { limit, after });
  return { items: items.map((item) => ({ ...item, age_seconds: 0 })), total, next };
}

/** Memories by id. @param {string[]} ids Those of other things are left out. */
export async function memoriesById(ids) {
  const wanted = ids.filter(isMemory);
  const found = wanted.length ? await call("get_many", { ids: wanted }) : [];
  return Object.fromEntries(found.map((memory) => [memory.id, memory]));
}

/** Memories and decisions, in the order given. @param {string[]} ids @returns {Promise<Record<string, Memory | Decision>>} */
export async function itemsById(ids) {
  const memories = await memoriesById(ids);
  const items = ids.filter((id) => /^[md]_/.test(id)).map((id) => memories[id] ?? call("decision", { id }));
  return Object.fromEntries((await Promise.all(items)).map((item) => [item.id, item]));
}

/** @param {string} path @param {RequestInit} request */
export async function send(path, request, token = sessionStorage.getItem(TOKEN)) {
  const headers = { authorization: `Bearer ${token}`, "content-type": "application/json" };
  const response = await fetch(`../v1/${path}`, { ...request, headers, credentials: "same-origin" }).catch(
    () => {
      throw new ApiError("unavailable", "the server did not answer");
    },
  );
  if (response.ok) return response;
  const problem = await response.json().catch(() => ({}));
  if (response.status === 401 && hasToken()) signOut(problem.message ?? "the token is no longer valid");
  throw new ApiError(
    problem.code ?? "unavailable",
    problem.message ?? `the server answered ${response.status}`,
  );
}
