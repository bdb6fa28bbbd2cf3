// The sorts of item in the inbox, and the answers that each takes. `inbox-cards.js` shows them in full.

import { call } from "../api.js";
import { mayChange, mayErase, mayReview, session } from "../session.js";
import { badge, details, time } from "./blocks.js";
import { confirm, correct, done, reasonField, reinstate, retract, wording } from "./changes.js";
import { ask } from "./dialog.js";
import { approveErasure } from "./erasure-preview.js";
import { flaggedCard, requestOf, waitingCard } from "./inbox-cards.js";
import { body } from "./list.js";
import { excerpt, summary } from "./memory.js";
import { toast } from "./states.js";

/** @import { Memory, Schemas, Waiting } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {{ waiting: Waiting } | { flagged: Schemas["Flagged"], group: Pick<Schemas["ReviewGroup"], "status" | "cause" | "origin" | "source"> }} Entry */
/**
 * @typedef {object} Verb
 * @property {string} key
 * @property {string} label
 * @property {() => Promise<unknown>} perform Resolves to nothing if it was cancelled.
 * @property {boolean} [isAtOnce] It acts with no dialog.
 */
/**
 * @typedef {object} Item
 * @property {string} id
 * @property {string} section
 * @property {Child} summary
 * @property {string[]} cited The memories that its card needs.
 * @property {(cited: Memory[], buttons: Child) => Child} card
 * @property {Verb[]} verbs
 */

const FINDINGS = "May be outdated";

/** @param {Entry} entry @returns {Item} */
export const itemOf = (entry) => ("waiting" in entry ? waitingItem(entry.waiting) : flaggedItem(entry));

/** @param {Waiting} waiting @returns {Item} */
function waitingItem(waiting) {
  const { id, action, memory, targets, actor, proposed_at } = waiting;
  const text = (memory ?? targets[0])?.text ?? "Decisions' queries and outcomes";
  return {
    id,
    section: "Waiting for approval",
    summary: [
      body(
        excerpt(text, memory && targets[0]?.text),
        details(actor, memory?.scope, time(proposed_at, "asked")),
      ),
      badge(requestOf(waiting), action === "erase" ? "bad" : "wait"),
    ],
    cited: memory?.id === id ? memory.derived_from : [],
    card: (cited, buttons) => waitingCard(waiting, cited, buttons),
    verbs: answersTo(waiting),
  };
}

/** @param {Waiting} waiting @returns {Verb[]} */
function answersTo({ id, action, memory, targets, target_changed }) {
  const isPending = memory?.id === id;
  const may = action === "erase" ? mayErase : mayChange;
  if (!session.isPerson || !may(...(isPending ? [memory] : targets))) return [];
  /** @type {Verb} */
  const refusal =
    action === "outdate"
      ? {
          key: "r",
          label: "Reject",
          isAtOnce: true,
          perform: () => done(call("reject", { id }), () => "Rejected."),
        }
      : { key: "r", label: "Reject", perform: () => reject(id) };
  if (target_changed) return [refusal];
  if (action === "erase")
    return [{ key: "a", label: "Approve…", perform: () => approveErasure(id) }, refusal];
  return [
    {
      key: "a",
      label: "Approve",
      isAtOnce: true,
      perform: () => done(call("approve", { id }), () => "Approved."),
    },
    ...(isPending ? [{ key: "e", label: "Edit and approve", perform: () => approveEdited(memory) }] : []),
    refusal,
  ];
}

/** @param {Exclude<Entry, { waiting: Waiting }>} entry @returns {Item} */
function flaggedItem({ flagged, group }) {
  const { memory } = flagged;
  const isFinding = group.status === "active";
  return {
    id: memory.id,
    section: isFinding ? FINDINGS : "To review",
    summary: summary(memory),
    cited: [],
    card: (_, buttons) => flaggedCard(flagged, group, buttons),
    verbs: !mayChange(memory) ? [] : isFinding ? answersToFinding(memory) : answersToFlag(flagged),
  };
}

/** @param {Memory} memory @returns {Verb[]} */
function answersToFinding(memory) {
  if (!mayReview()) return [];
  const perform = () => done(call("approve", { id: memory.id }), () => "It is no longer served.");
  return [
    // While a request is open on a memory, its id would approve that instead.
    ...(memory.proposals.length ? [] : [{ key: "a", label: "It is outdated", isAtOnce: true, perform }]),
    { key: "r", label: "It still holds", isAtOnce: true, perform: () => reinstate(memory) },
  ];
}

/** @param {Schemas["Flagged"]} flagged @returns {Verb[]} */
function answersToFlag({ memory, changes }) {
  const isGuessed = changes.some(({ origin }) => memory.inferred_from.includes(origin.id));
  return [
    { key: "c", label: "Confirm", isAtOnce: true, perform: () => confirm(memory) },
    { key: "e", label: "Correct", perform: () => correct(memory) },
    { key: "r", label: "Retract", perform: () => retract(memory) },
    ...(isGuessed && mayReview()
      ? [{ key: "n", label: "Not its source", isAtOnce: true, perform: () => reinstate(memory) }]
      : []),
  ];
}

/** @param {Memory} memory */
async function approveEdited(memory) {
  const approved = await ask({
    title: "Approve in your own words",
    verb: "Approve",
    shows: [memory.id],
    content: [wording(memory), reasonField()],
    submit: ({ text, reason }, request_id) => call("approve", { id: memory.id, text, reason, request_id }),
  });
  if (approved) toast("Approved.");
  return approved;
}

/** @param {string} id */
async function reject(id) {
  const rejected = await ask({
    title: "Reject this request",
    verb: "Reject",
    content: reasonField(),
    submit: ({ reason }, request_id) => call("reject", { id, reason, request_id }),
  });
  if (rejected) toast("Rejected.");
  return rejected;
}
