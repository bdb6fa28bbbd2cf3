// How a memory is shown.

import { h } from "../dom.js";
import { addressOf, isId } from "../ids.js";
import { leadingTo } from "../place.js";
import { session } from "../session.js";
import { capitalized, count, inWords, shortened } from "../words.js";
import { badge, details, facts, time, toneOf } from "./blocks.js";
import { body, linkRow } from "./list.js";

/** @import { Memory } from "../api.js" */
/** @import { Child } from "../dom.js" */

const EXCERPT_LENGTH = 280;
const LEAD_IN = 60;

/** It has neither ended nor yet to begin, though it may be in doubt. @param {Memory} memory */
export const holds = ({ status }) => ["active", "needs_review", "needs_confirmation"].includes(status);

/** @param {string} name */
const subjectLink = (name) =>
  session.isPerson
    ? h("a", leadingTo("#/subjects", { selected: name, filters: { query: name } }), name)
    : h("span", "", name);

/** @param {string | null | undefined} id */
export const idLink = (id) => (id ? h("a", { class: "id", href: isId(id) && addressOf(id) }, id) : null);

/** @param {string | null} text */
export const wholeText = (text) => (text === null ? h("p", "text erased", "Erased") : h("p", "text", text));

/** @param {string | null} text @param {string | null} [other] It starts where the two differ, if that is far in. */
export function excerpt(text, other) {
  let shared = 0;
  while (text && other && shared < text.length && text[shared] === other[shared]) shared++;
  if (!text || text === other || shared < 2 * LEAD_IN)
    return wholeText(text && shortened(text, EXCERPT_LENGTH));
  const rest = text.slice(shared - LEAD_IN).replace(/^(\S{0,20}\s|[\udc00-\udfff])/, "");
  return wholeText(`…${shortened(rest, EXCERPT_LENGTH)}`);
}

/** @param {Memory} memory @param {Child} [note] @param {string | null} [other] As for `excerpt`. */
export const summary = (memory, note, other) => [
  body(
    excerpt(memory.text, other),
    details(
      note,
      memory.kind,
      memory.actor,
      memory.scope,
      time(memory.recorded_at, "recorded"),
      time(memory.observed_at, "observed"),
    ),
  ),
  badge(memory.status),
];

/** @param {Memory} memory @param {Child} [note] @param {string | null} [other] */
export const memoryRow = (memory, note, other) => linkRow(addressOf(memory.id), summary(memory, note, other));

/** @param {Memory} memory @param {"outdated_by" | "source"} relation */
export function judgedBy({ judgements }, relation) {
  const found = judgements.findLast((judgement) => judgement.relation === relation);
  return found && `${found.judge}, ${Math.round(100 * found.confidence)}% sure`;
}

/** @param {Memory} memory Why it has its status. */
export function cause(memory) {
  if (!memory.cause) return null;
  const reason = memory.cause_reason && h("q", "", memory.cause_reason);
  return h(
    "span",
    "cause",
    h("span", "", capitalized(inWords(memory.cause))),
    idLink(memory.cause_memory),
    reason,
  );
}

/** @param {Memory} memory */
export function memoryFacts(memory) {
  const { standing } = memory;
  return facts({
    Kind: memory.kind,
    Scope: memory.scope,
    Key: memory.key,
    Source: memory.source,
    Quote: memory.quote,
    Subjects: memory.subjects.map(subjectLink),
    Tags: memory.tags.join(", "),
    Session: memory.session,
    Standing:
      memory.text !== null && `${standing.certainty}, ${count(standing.sources, "independent source")}`,
    "Written by": memory.actor,
    "Approved by": standing.approved_by,
    "Checked by":
      standing.checked_by && `${standing.checked_by}, against ${standing.checked_against ?? "[erased]"}`,
    Recorded: time(memory.recorded_at),
    Position: memory.position.toLocaleString(),
    Observed: time(memory.observed_at),
    "Valid from": time(memory.valid_from),
    "Valid until": time(memory.valid_until),
    "Review after": time(memory.review_after),
    "Ends when": memory.end_condition,
    Overrides: memory.overrides.map(idLink),
    "Inferred from": memory.inferred_from.map(idLink),
    "Written under": idLink(memory.decision),
    Restricted: memory.restricted && "Hidden from those who may not read its sources",
    Metadata:
      Object.keys(memory.metadata).length > 0 && h("pre", "", JSON.stringify(memory.metadata, null, 2)),
  });
}

/**
 * Newest first.
 * @param {Memory[]} versions @param {string} shown The id of the one in view.
 * @param {(version: Memory) => boolean} wasKnown
 */
export function timeline(versions, shown, wasKnown = () => true) {
  /** @param {Memory} version @param {number} at */
  const entry = (version, at) =>
    h(
      "li",
      {
        class: wasKnown(version) ? toneOf(version.status) : "past later",
        "aria-current": version.id === shown && "true",
      },
      h("a", { href: addressOf(version.id) }, excerpt(version.text, (versions[at - 1] ?? versions[1])?.text)),
      version.reason && h("q", "muted", version.reason),
      details(
        wasKnown(version) ? `${inWords(version.status)} now` : "not yet known",
        version.actor,
        time(version.recorded_at, "recorded"),
      ),
    );
  return h("ol", "timeline", versions.map(entry).toReversed());
}
