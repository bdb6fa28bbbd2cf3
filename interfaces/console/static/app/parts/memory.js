// How a memory is shown.

import { isMemory } from "../api.js";
import { h } from "../dom.js";
import { capitalized, count, inWords, shortened } from "../words.js";
import { badge, details, facts, time, toneOf } from "./blocks.js";

/** @import { Memory } from "../api.js" */
/** @import { Child } from "../dom.js" */

const EXCERPT_LENGTH = 280;

/** @param {string} id Of a memory or a decision. */
export const addressOf = (id) => `#/${isMemory(id) ? "memories" : "decisions"}/${encodeURIComponent(id)}`;

/** @param {string | null | undefined} id */
export const idLink = (id) => (id ? h("a", { class: "id", href: addressOf(id) }, id) : null);

/** @param {string | null} text */
export const wholeText = (text) => (text === null ? h("p", "text erased", "Erased") : h("p", "text", text));

/** @param {string | null} text */
export const excerpt = (text) => wholeText(text && shortened(text, EXCERPT_LENGTH));

/** @param {Memory} memory @param {Child} [note] */
export const summary = (memory, note) => [
  h(
    "div",
    "body",
    excerpt(memory.text),
    details(note, memory.kind, memory.actor, memory.scope, time(memory.observed_at ?? memory.recorded_at)),
  ),
  badge(memory.status),
];

/** @param {Memory} memory @param {Child} [note] */
export const memoryRow = (memory, note) =>
  h("a", { class: "row", href: addressOf(memory.id) }, summary(memory, note));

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
    Subjects: memory.subjects.join(", "),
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
  /** @param {Memory} version */
  const entry = (version) =>
    h(
      "li",
      {
        class: wasKnown(version) ? toneOf(version.status) : "past later",
        "aria-current": version.id === shown && "true",
      },
      h("a", { href: addressOf(version.id) }, excerpt(version.text)),
      version.reason && h("q", "muted", version.reason),
      details(
        wasKnown(version) ? `${inWords(version.status)} now` : "not yet known",
        version.actor,
        time(version.recorded_at),
      ),
    );
  return h("ol", "timeline", versions.toReversed().map(entry));
}
