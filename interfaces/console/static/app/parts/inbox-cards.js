// All that a person must see of an inbox item before answering it.

import { h } from "../dom.js";
import { session, whyNot } from "../session.js";
import { capitalized, count, inWords } from "../words.js";
import { badge, card, facts, notice, stack, time } from "./blocks.js";
import { diffView, replacement } from "./diff.js";
import { framedRows } from "./list.js";
import { idLink, judgedBy, memoryRow, wholeText } from "./memory.js";

/** @import { Memory, Schemas, Waiting } from "../api.js" */
/** @import { Child } from "../dom.js" */

/** @param {Pick<Waiting, "action" | "memory">} waiting */
export function requestOf({ action, memory }) {
  if (action === "remember") return memory?.overrides.length ? "override" : "add";
  return action === "source_changed" ? "flag" : action;
}

/** @param {string} title @param {Memory[]} memories */
const listed = (title, memories) =>
  memories.length > 0 && [h("h3", "", title), framedRows(memories.map((memory) => memoryRow(memory)))];

/** @param {Child} buttons */
const answers = (buttons) =>
  buttons || h("p", "muted", session.isPerson ? whyNot("answer this") : "Only a person can answer this.");

/** @param {Waiting} waiting @param {Memory[]} cited @param {Child} buttons */
export function waitingCard(waiting, cited, buttons) {
  const { id, action, memory, targets } = waiting;
  const unlisted = waiting.target_count - targets.length;
  const overridden = targets.filter((target) => memory?.id === id && memory.overrides.includes(target.id));
  const broken = cited.filter((source) => source.status !== "active");
  const ends = [...new Set(broken.map(({ status }) => inWords(status)))].join(", ");
  return card(
    `Request to ${requestOf(waiting)}`,
    time(waiting.proposed_at),
    stack(
      waiting.target_changed &&
        notice("warn", "What this would act on has changed since, so it can only be rejected."),
      broken.length > 0 &&
        notice(
          "warn",
          `It rests on ${count(broken.length, "source")} that cannot be relied on now: ${ends}.`,
        ),
      action === "signal" &&
        notice("info", "It says that ", h("q", "", targets[0]?.end_condition), " has come true, which ends:"),
      action === "source_changed" &&
        notice("info", "It says that ", h("q", "", targets[0]?.source), " has changed, which flags:"),
      action === "outdate" &&
        notice("info", "A stream processor found that a later note outdates this. That is a guess."),
      diffView(waiting.diff),
      unlisted > 0 && notice("warn", `It also acts on ${unlisted.toLocaleString()} more, not shown here.`),
      action === "erase" && h("p", "muted", "Before it erases, Approve shows all that would go with this."),
      overridden.map((rule) =>
        h("div", "body", h("h3", "", "It takes the place of this rule"), wholeText(rule.text)),
      ),
      listed("It rests on", cited),
      facts({
        "Asked by": waiting.actor,
        "Its reason": waiting.reason,
        "Why it waits": capitalized(inWords(waiting.why)),
        "Judged by": action === "outdate" && targets[0] && judgedBy(targets[0], "outdated_by"),
        Proposal: idLink(memory?.id),
        "Acts on": targets.map((target) => idLink(target.id)),
      }),
      answers(buttons),
    ),
  );
}

/** @param {Memory} memory @param {Schemas["ChangedSource"]} change */
function changedSource(memory, { origin, replacement: current }) {
  if (!current && origin.status === "needs_review")
    return notice("warn", "Its outside source ", h("q", "", origin.source), " has changed.");
  const link = memory.inferred_from.includes(origin.id) ? "seems to rest" : "rests";
  return h(
    "div",
    "body",
    h("h3", "", `It ${link} on a memory that was ${inWords(origin.status)}`),
    replacement(origin.text, current?.text),
  );
}

/**
 * @param {Schemas["Flagged"]} flagged
 * @param {Pick<Schemas["ReviewGroup"], "status" | "cause" | "origin" | "source">} group
 * @param {Child} buttons
 */
export function flaggedCard(
  { memory, sources, changes, uses, repeats },
  { status, cause, origin, source },
  buttons,
) {
  const isFinding = status === "active";
  return card(
    isFinding ? "Is this outdated?" : "Does this still hold?",
    badge(memory.status),
    stack(
      wholeText(memory.text),
      isFinding && origin && [h("h3", "", "A later note says"), wholeText(origin.text)],
      changes.map((change) => changedSource(memory, change)),
      facts({
        Why: capitalized(inWords(cause)),
        "Judged by": judgedBy(memory, isFinding ? "outdated_by" : "source"),
        Source: source,
        Memory: idLink(memory.id),
        "Served to": count(uses, "decision"),
        Repeats: repeats.map(idLink),
      }),
      listed("Its sources now", sources),
      answers(buttons),
    ),
  );
}
