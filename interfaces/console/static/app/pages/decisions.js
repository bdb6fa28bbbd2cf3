// Find a decision.

import { call } from "../api.js";
import { h } from "../dom.js";
import { heading } from "../parts/blocks.js";
import { decisionRow } from "../parts/decision.js";
import { field, input, momentField, momentIn, scopeField, select } from "../parts/fields.js";
import { filters } from "../parts/filters.js";
import { list } from "../parts/list.js";
import { empty } from "../parts/states.js";
import { labelled } from "../words.js";

const LARGEST_PAGE = 1000;
const ANY = { placeholder: "Any" };
/** One for each badge. @type {Record<string, { affected?: boolean, reviewed: boolean }>} */
const STATES = {
  affected: { affected: true, reviewed: false },
  reviewed: { reviewed: true },
  unaffected: { affected: false, reviewed: false },
};

/** @type {import("../router.js").Page} */
export function decisionsPage({ signal }) {
  const fields = [
    field("State", select("state", { "": "Any", ...labelled(Object.keys(STATES)) })),
    field("Trace id", input("trace", ANY)),
    field("Actor", input("actor", ANY)),
    field("Session", input("session", ANY)),
    scopeField(ANY),
    h("div", "period", momentField("Since", "since"), momentField("Until", "until")),
  ];
  const { form, chosen } = filters("Search queries and outcomes, or paste an id", fields, signal, () =>
    results.restart(),
  );
  const ifNone = () =>
    Object.keys(chosen.value).length
      ? empty("search", "No decision matches", "Try other words, or fewer filters.")
      : empty(
          "decisions",
          "No decisions yet",
          "One is recorded each time an agent asks for context. To try it: ",
          h("code", "", 'mnemolog context "can we ship?"'),
        );
  const results = list(
    {
      name: "decisions",
      fetch: (limit) => search(chosen.value, limit),
      row: (each) => decisionRow(each),
      ifNone,
    },
    h("div", "card"),
  );
  return [
    heading(
      "Decisions",
      "What each agent asked, was told, and did, newest first. One is affected if something it was told has changed since.",
    ),
    form,
    results.element,
  ];
}

/** @param {Record<string, string>} chosen @param {number} limit */
async function search(chosen, limit) {
  const { query, state, trace, actor, session, scope } = chosen;
  const narrowing = {
    ...STATES[state],
    actor,
    session,
    scope,
    matching: query,
    metadata: trace ? /** @type {{}} */ ({ trace_id: trace }) : undefined,
    since: momentIn(chosen, "since"),
    until: momentIn(chosen, "until", "end"),
  };
  const found = [];
  /** @type {number | null} */
  let before = null;
  do {
    /** @type {import("../api.js").Schemas["DecisionPage"]} */
    const page = await call("decisions", {
      ...narrowing,
      before,
      limit: Math.min(limit - found.length, LARGEST_PAGE),
    });
    found.push(...page.decisions);
    before = page.next;
  } while (before !== null && found.length < limit);
  return found;
}
