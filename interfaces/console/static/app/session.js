// Who is signed in. It only decides what is offered: the server enforces every grant.

import { call } from "./api.js";

export const session = {
  name: "",
  role: "",
  space: "",
  isOwner: false,
  isPerson: false,
  // An owner or a privacy officer.
  isOfficer: false,
  isPaused: false,
  /** @type {string[]} */
  write: [],
};

export async function openSession() {
  const [{ space }] = await Promise.all([call("status"), refreshSession()]);
  session.space = space;
}

/** Returns whether anything differs. */
export async function refreshSession() {
  const { name, role, write, paused } = await call("whoami");
  const before = JSON.stringify(session);
  const isOfficer = ["owner", "privacy"].includes(role);
  const isPerson = isOfficer || role === "user";
  Object.assign(session, {
    name,
    role,
    write,
    isOwner: role === "owner",
    isOfficer,
    isPerson,
    isPaused: paused,
  });
  return JSON.stringify(session) !== before;
}

/** @param {string | null} scope @param {string} outer */
export const isWithin = (scope, outer) => !outer || `${scope ?? ""}/`.startsWith(`${outer}/`);

/** @param {{ scope: string | null }[]} memories */
export const mayErase = (...memories) =>
  !session.isPaused &&
  session.write.length > 0 &&
  memories.every(({ scope }) => session.write.some((grant) => isWithin(scope, grant)));

/** @param {{ scope: string | null }[]} memories */
export const mayChange = (...memories) => session.role !== "privacy" && mayErase(...memories);

export const mayReview = () => session.isPerson && !session.isPaused && session.role !== "privacy";

/** For where an action would have been. @param {string} verb */
export function whyNot(verb) {
  if (session.isPaused) return `You are paused, so you cannot ${verb}. An owner can resume you.`;
  return `Your role and grants do not let you ${verb}. An owner can change them.`;
}
