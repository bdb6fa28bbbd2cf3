// The two sorts of item in the inbox: an agent's proposal, and a memory that needs another look.

import { call } from "../api.js";
import { h } from "../dom.js";
import { session } from "../session.js";
import { ago, capitalized, count, inWords } from "../words.js";
import { badge, card, details, facts, notice, time } from "./blocks.js";
import { confirm, correct, reasonField, retract, wording } from "./changes.js";
import { ask } from "./dialog.js";
import { diffView } from "./diff.js";
import { excerpt, idLink, memoryRow, summary, wholeText } from "./memory.js";
import { toast } from "./states.js";

/** @import { Memory, Schemas } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {{ key: string, label: string, style?: string, perform: () => Promise<unknown> }} Verb */
/**
 * @typedef {object} Item
 * @property {string} id
 * @property {string} section
 * @property {string} version Differs whenever it would be shown differently.
 * @property {Child} summary
 * @property {(buttons: HTMLElement) => Child} detail
 * @property {Verb[]} verbs Each resolves to nothing if it was cancelled.
 */

/** @param {Schemas["Waiting"]} waiting @returns {Item} */
export function waitingItem(waiting) {
  const { id, memory, targets, actor } = waiting;
  const age = ago(waiting.age_seconds);
  const request = waiting.action === "remember" ? "add" : inWords(waiting.action);
  const unlisted = waiting.target_count - targets.length;
  /** @type {(Verb | false | null)[]} */
  const verbs = [
    !waiting.target_changed && {
      key: "a",
      label: "Approve",
      style: "primary",
      perform: () => approve(waiting),
    },
    !waiting.target_changed &&
      memory && { key: "e", label: "Edit and approve", perform: () => approveEdited(memory) },
    { key: "r", label: "Reject", perform: () => reject(id) },
  ];
  return {
    id,
    section: "Waiting for approval",
    version: JSON.stringify({ ...waiting, age_seconds: age }),
    summary: [
      h(
        "div",
        "body",
        excerpt((memory ?? targets[0])?.text ?? "Decisions' queries and outcomes"),
        details(actor, memory?.scope, age),
      ),
      badge(request, waiting.action === "erase" ? "bad" : "wait"),
    ],
    verbs: session.isPerson ? verbs.filter((verb) => !!verb) : [],
    detail: (buttons) =>
      card(
        `Request to ${request}`,
        age,
        h(
          "div",
          "stack",
          waiting.target_changed &&
            notice("warn", "What this would replace has changed since, so it can only be rejected."),
          diffView(waiting.diff),
          unlisted > 0 &&
            notice("warn", `It also acts on ${unlisted.toLocaleString()} more, not shown here.`),
          facts({
            "Asked by": actor,
            Asked: time(waiting.proposed_at),
            "Its reason": waiting.reason,
            "Why it waits": capitalized(inWords(waiting.why)),
            Proposal: idLink(memory?.id),
            "Acts on": targets.map((target) => idLink(target.id)),
          }),
          session.isPerson ? buttons : h("p", "muted", "Only a person can answer this."),
        ),
      ),
  };
}

/** @param {Schemas["Flagged"]} flagged @param {Schemas["ReviewGroup"]} group @returns {Item} */
export function flaggedItem(flagged, group) {
  const { memory, sources, uses, repeats } = flagged;
  const { origin, replacement, source } = group;
  /** @param {string} sign @param {Memory | null} version */
  const lines = (sign, version) => version?.text?.split("\n").map((line) => `${sign} ${line}`) ?? [];
  /** @type {Verb[]} */
  const verbs = [
    { key: "c", label: "Confirm", style: "primary", perform: () => confirm(memory) },
    { key: "e", label: "Correct", perform: () => correct(memory, sources) },
    { key: "r", label: "Retract", perform: () => retract(memory) },
  ];
  return {
    id: memory.id,
    section: "To review",
    version: JSON.stringify([flagged, origin, replacement]),
    summary: summary(memory),
    verbs: session.mayWrite ? verbs : [],
    detail: (buttons) =>
      card(
        "Does this still hold?",
        badge(memory.status),
        h(
          "div",
          "stack",
          wholeText(memory.text),
          origin && [
            h("h3", "", "It rests on a memory that changed"),
            diffView([...lines("-", origin), ...lines("+", replacement)].join("\n")),
          ],
          facts({
            Why: capitalized(inWords(group.cause)),
            Source: source,
            Memory: idLink(memory.id),
            "Served to": count(uses, "decision"),
            Repeats: repeats.map(idLink),
          }),
          sources.length > 0 && [
            h("h3", "", "Its sources now"),
            h(
              "div",
              "rows framed",
              sources.map((each) => memoryRow(each)),
            ),
          ],
          buttons,
        ),
      ),
  };
}

/** @param {Schemas["Waiting"]} waiting */
async function approve({ id, action, diff }) {
  const approved = await (action !== "erase"
    ? call("approve", { id })
    : ask({
        title: "Erase this for good?",
        verb: "Approve and erase",
        isDestructive: true,
        content: [diffView(diff), notice("bad", "All that derives from it goes too. This cannot be undone.")],
        submit: (_, request_id) => call("approve", { id, request_id }),
      }));
  if (approved) toast("Approved.");
  return approved;
}

/** @param {Memory} memory */
async function approveEdited(memory) {
  const approved = await ask({
    title: "Approve in your own words",
    verb: "Approve",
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
