// Find a decision.

import { call } from "../api.js";
import { h } from "../dom.js";
import { field, heading, input, select } from "../parts/blocks.js";
import { decisionRow } from "../parts/decision.js";
import { filters } from "../parts/filters.js";
import { empty, paged, region } from "../parts/states.js";
import { capitalized, withZone } from "../words.js";

/** @type {Record<string, { affected?: boolean, reviewed?: boolean }>} */
const STATES = {
  "To review": { affected: true, reviewed: false },
  Affected: { affected: true },
  Reviewed: { reviewed: true },
  Unaffected: { affected: false },
};

/** @type {Record<string, string>} */
let chosen = {};

/** @type {import("../router.js").Page} */
export async function decisionsPage({ signal }) {
  const results = region(search, h("div", "card"));
  const fields = [
    field(
      "State",
      select("state", { "": "Any", ...Object.fromEntries(Object.keys(STATES).map((name) => [name, name])) }),
    ),
    ...["actor", "session", "scope"].map((name) =>
      field(capitalized(name), input(name, { placeholder: "Any" })),
    ),
    ...["since", "until"].map((name) => field(capitalized(name), input(name, { type: "datetime-local" }))),
  ];
  return [
    heading(
      "Decisions",
      "What each agent asked, was told, and did. One is affected if something it was told has changed since.",
    ),
    filters({
      label: "Search queries and outcomes",
      values: chosen,
      fields,
      signal,
      onChange: (values) => {
        chosen = values;
        results.reload();
      },
    }),
    results.element,
  ];
}

function search() {
  const { query, state, since, until, ...names } = chosen;
  const narrowing = {
    ...names,
    ...STATES[state],
    matching: query,
    since: withZone(since),
    until: withZone(until),
  };
  return paged(
    async (/** @type {number | undefined} */ before) => {
      const page = await call("decisions", { ...narrowing, before });
      return { rows: page.decisions.map((decision) => decisionRow(decision)), next: page.next };
    },
    Object.keys(chosen).length
      ? empty("search", "No decision matches", "Try other words, or fewer filters.")
      : empty(
          "decisions",
          "No decisions yet",
          "One is recorded each time an agent asks for context. To try it: ",
          h("code", "", 'mnemolog context "can we ship?"'),
        ),
  );
}
