// How a decision is shown.

import { h } from "../dom.js";
import { addressOf } from "../ids.js";
import { count } from "../words.js";
import { badge, details, time } from "./blocks.js";
import { body, linkRow } from "./list.js";
import { excerpt, memoryRow } from "./memory.js";

/** @import { Decision, Memory } from "../api.js" */

/** @param {Decision} decision */
export function decisionBadge({ affected, reviewed }) {
  return badge(reviewed ? "reviewed" : affected ? "affected" : "unaffected");
}

/** @param {Decision} decision */
export function outcomeOf({ outcome, erased }) {
  return outcome === null && !erased ? h("p", "text erased", "No outcome recorded") : excerpt(outcome);
}

/** @param {Decision} decision @param {import("../dom.js").Child} [note] */
export function decisionRow(decision, note) {
  const { id, query, actor, scope, session, memories, opened_at } = decision;
  return linkRow(
    addressOf(id),
    body(
      outcomeOf(decision),
      query && h("q", "muted query", query),
      details(
        note,
        actor,
        scope,
        session,
        `saw ${count(memories.length, "memory")}`,
        time(opened_at, "asked"),
      ),
    ),
    decisionBadge(decision),
  );
}

/** @param {Memory | Decision} item @param {import("../dom.js").Child} [note] */
export const itemRow = (item, note) =>
  "outcome" in item ? decisionRow(item, note || "decision") : memoryRow(item, note);
