// Search and browse memories, as they are or as they were.

import { call } from "../api.js";
import { fill, h, reveal } from "../dom.js";
import { badge, card, field, heading, input, select } from "../parts/blocks.js";
import { filters } from "../parts/filters.js";
import { addressOf, cause, memoryFacts, summary, timeline, wholeText } from "../parts/memory.js";
import { empty, paged, region } from "../parts/states.js";
import { timeControl } from "../parts/time-control.js";
import { capitalized, count, inWords, withZone } from "../words.js";

/** @import { Memory } from "../api.js" */

const PAGE_SIZE = 50;
/** @type {Memory["status"][]} */
const STATUSES = [
  "active",
  "scheduled",
  "pending",
  "needs_review",
  "needs_confirmation",
  "superseded",
  "retracted",
  "expired",
  "rejected",
  "erased",
];
/** @type {Memory["kind"][]} */
const KINDS = [
  "report",
  "evidence",
  "preference",
  "inference",
  "summary",
  "instruction",
  "skill",
  "pointer",
  "source",
];

// Kept here, not in the address, so that they are still set on coming back.
/** @type {Record<string, string>} */
let chosen = {};
/** @type {number | string | undefined} */
let asOf;

/** @param {string[]} terms */
const labelled = (terms) => Object.fromEntries(terms.map((term) => [term, capitalized(inWords(term))]));

/** @type {import("../router.js").Page} */
export async function memoriesPage({ signal }) {
  const status = await call("status");
  const total = Object.values(status.memories).reduce((sum, number) => sum + number, 0);
  const preview = h("aside", { class: "preview", "aria-label": "Selected memory" });
  const results = region(() => search(preview, total), h("div", "card"));
  const fields = [
    field("Status", select("status", { "": "Holding", any: "Any", ...labelled(STATUSES) })),
    field("Kind", select("kind", { "": "Any", ...labelled(KINDS) })),
    ...["scope", "subject", "actor", "tag"].map((name) =>
      field(capitalized(name), input(name, { placeholder: "Any" })),
    ),
    field("True at", input("validAt", { type: "datetime-local" })),
  ];
  return [
    heading(
      "Memories",
      total
        ? `${count(status.memories.active ?? 0, "memory")} in use, of ${count(total, "version")} on record.`
        : "What your agents know.",
    ),
    filters({
      label: "Search memories",
      values: chosen,
      fields,
      signal,
      onChange: (values) => {
        chosen = values;
        results.reload();
      },
    }),
    total > 0 &&
      timeControl(status.position, asOf, signal, (moment) => {
        asOf = moment;
        results.reload();
      }),
    h("div", "split", results.element, preview),
  ];
}

/** @param {HTMLElement} preview @param {number} total */
function search(preview, total) {
  const { query, status, kind, scope, subject, actor, tag, validAt } = chosen;
  const narrowing = {
    status: status ? STATUSES.filter((each) => status === "any" || each === status) : undefined,
    kind: kind ? KINDS.filter((each) => each === kind) : undefined,
    valid_at: withZone(validAt),
    as_of: asOf,
    limit: PAGE_SIZE,
    scope,
    subject,
    actor,
    tag,
  };
  /** @param {Memory} memory */
  const row = (memory) => {
    const element = h(
      "button",
      {
        class: "row",
        onclick: () => {
          for (const other of element.parentElement?.children ?? [])
            other.ariaCurrent = other === element ? "true" : null;
          reveal(fill(preview, previewOf(memory, asOf)));
        },
      },
      summary(memory),
    );
    return element;
  };
  fill(preview);
  return paged(
    async (/** @type {number | undefined} */ after) => {
      if (query) return { rows: (await call("recall", { ...narrowing, query })).map(row), next: null };
      const page = await call("page", { ...narrowing, after });
      narrowing.as_of = page.as_of;
      return { rows: page.memories.map(row), next: page.next };
    },
    total
      ? empty("search", "No memory matches", "Try other words, fewer filters, any status, or another moment.")
      : empty(
          "memories",
          "No memories yet",
          "They appear here as agents write them. To add one: ",
          h("code", "", 'mnemolog remember "Release tests passed"'),
        ),
  );
}

/** @param {Memory} memory As it stood at the moment. @param {typeof asOf} moment */
function previewOf(memory, moment) {
  /** @param {Memory} version */
  const wasKnown = (version) =>
    typeof moment === "string"
      ? new Date(version.recorded_at) <= new Date(moment)
      : version.position <= (moment ?? Infinity);
  const history = region(async () => timeline(await call("history", { id: memory.id }), memory.id, wasKnown));
  return card(
    moment === undefined ? "Memory" : "Memory, as it stood then",
    badge(memory.status),
    h(
      "div",
      "stack",
      wholeText(memory.text),
      cause(memory),
      h(
        "div",
        "actions",
        h("a", { class: "button primary", href: addressOf(memory.id) }, "Open"),
        h("a", { class: "button", href: `#/lineage/${memory.id}` }, "Lineage"),
      ),
      memoryFacts(memory),
      h("h3", "", "History"),
      history.element,
    ),
  );
}
