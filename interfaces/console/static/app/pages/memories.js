// Search and browse memories, as they are or as they were.

import { call } from "../api.js";
import { h } from "../dom.js";
import { addressOf } from "../ids.js";
import { badge, card, heading, stack } from "../parts/blocks.js";
import { field, input, momentField, momentIn, scopeField, select, subjectField } from "../parts/fields.js";
import { filters } from "../parts/filters.js";
import { list, picker } from "../parts/list.js";
import { cause, memoryFacts, summary, timeline, wholeText } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { empty } from "../parts/states.js";
import { timeControl } from "../parts/time-control.js";
import { isWithin } from "../session.js";
import { count, labelled } from "../words.js";

/** @import { Memory } from "../api.js" */

const ANY = { placeholder: "Any" };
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

/** @type {import("../router.js").Page} */
export function memoriesPage({ signal }) {
  /** @type {Memory[]} */
  let listed = [];
  const fields = [
    field("Status", select("status", { "": "Holding", any: "Any", ...labelled(STATUSES) })),
    field("Kind", select("kind", { "": "Any", ...labelled(KINDS) })),
    scopeField(ANY),
    subjectField(ANY),
    field("Actor", input("actor", ANY)),
    field("Tag", input("tag", ANY)),
    momentField("True at", "valid"),
  ];
  const { form, chosen } = filters("Search memories, or paste an id", fields, signal, () =>
    results.restart(),
  );
  const time = timeControl(signal, () => results.restart());
  const selection = picker("Selected memory", () => preview.reload());
  const fetchSelected = async () => {
    const memory = listed.find(({ id }) => id === selection.chosen.value);
    return memory && { memory, asOf: time.asOf(), versions: await call("history", { id: memory.id }) };
  };
  const preview = region(fetchSelected, (found) => found && previewOf(found), selection.pane);
  const ifNone = () =>
    Object.keys(chosen.value).length || time.asOf() !== undefined
      ? empty("search", "No memory matches", "Try other words, fewer filters, any status, or another moment.")
      : empty(
          "memories",
          "No memory holds now",
          "They appear here as agents write them. To add one: ",
          h("code", "", 'mnemolog remember "Release tests passed"'),
        );
  const results = list(
    {
      name: "memories",
      fetch: (limit) => search(chosen.value, time.asOf(), limit),
      row: (memory) =>
        selection.row(memory.id, summary(memory, chosen.value.query && whyFound(memory, chosen.value.scope))),
      ifNone,
      onShow: (memories) => {
        listed = memories;
        preview.refresh();
      },
    },
    selection.items,
  );
  const totals = region(async () => (await call("status")).memories, inUse, h("span", "inline"));
  return [
    heading("Memories", totals.element),
    form,
    time.element,
    h("div", "split", selection.items, selection.pane),
  ];
}

/** @param {Record<string, number>} counts */
function inUse(counts) {
  const total = Object.values(counts).reduce((sum, number) => sum + number, 0);
  if (!total) return "What your agents know.";
  return `${count(counts.active ?? 0, "memory")} in use, of ${count(total, "version")} on record. The last recorded comes first, or the best match.`;
}

/** @param {Record<string, string>} chosen @param {number | string | undefined} as_of @param {number} limit */
async function search(chosen, as_of, limit) {
  const { query, status, kind, scope, subject, actor, tag } = chosen;
  const narrowing = {
    status: status ? STATUSES.filter((each) => status === "any" || each === status) : undefined,
    kind: kind ? KINDS.filter((each) => each === kind) : undefined,
    valid_at: momentIn(chosen, "valid"),
    ...{ as_of, limit, scope, subject, actor, tag },
  };
  if (query) return call("recall", { ...narrowing, query, explain: true });
  return (await call("page", { ...narrowing, newest_first: true })).memories;
}

/** @param {Memory} memory @param {string | undefined} scope The one that was searched. */
function whyFound({ explanation, scope: own }, scope) {
  const reasons = explanation
    ? [
        explanation.terms.length > 0 && `has ${explanation.terms.map((term) => `“${term}”`).join(", ")}`,
        !explanation.terms.length && (explanation.meaning ?? 0) > 0 && "close in meaning",
        explanation.conversation > 0 && "near a match in its conversation",
      ]
    : ["a later note that may outdate a match"];
  const isInherited = scope && !isWithin(own, scope);
  return h("em", "", [...reasons, isInherited && "from a scope above"].filter(Boolean).join("; "));
}

/** @param {{ memory: Memory, asOf: number | string | undefined, versions: Memory[] }} found The memory is as it stood then. */
function previewOf({ memory, asOf, versions }) {
  /** @param {Memory} version */
  const wasKnown = (version) =>
    typeof asOf === "string"
      ? new Date(version.recorded_at) <= new Date(asOf)
      : version.position <= (asOf ?? Infinity);
  return card(
    asOf === undefined ? "Memory" : "Memory, as it stood then",
    badge(memory.status),
    stack(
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
      timeline(versions, memory.id, wasKnown),
    ),
  );
}
