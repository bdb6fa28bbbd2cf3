// Runs `check`, and lists what it finds.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { count } from "../words.js";
import { card, details, notice } from "./blocks.js";
import { addressOf, excerpt } from "./memory.js";
import { action } from "./states.js";

/** @import { Schemas } from "../api.js" */

/** @param {HTMLElement} findings Is given a card for each concern. */
export function weeklyCheck(findings) {
  const verdict = h(
    "div",
    { class: "stack", role: "status" },
    h(
      "p",
      "muted",
      "Looks for unsourced claims, overdue reviews, near-duplicates and decisions that nobody has reviewed. It changes nothing.",
    ),
  );
  const run = async () => {
    const { passed, examined, sections, caveat } = await call("check");
    const found = sections.filter((section) => section.count > 0);
    fill(
      verdict,
      notice(passed ? "good" : "warn", `${count(found.length, "concern")} in ${count(examined, "memory")}.`),
      h("p", "muted", caveat),
    );
    fill(findings, found.map(concern));
  };
  return card("Weekly check", action("Check now", run), verdict);
}

/** @param {Schemas["Section"]} section */
function concern({ concern, title, advice, count: total, items }) {
  const rows = items.map(({ ids, text, detail }) =>
    h(
      "a",
      { class: "row", href: concern === "old_proposals" ? "#/inbox" : addressOf(ids[0]) },
      h("div", "body", text && excerpt(text), details(detail)),
    ),
  );
  const shown = items.length < total ? `${items.length} of ${total.toLocaleString()}` : total;
  return card(title, shown, h("div", "rows", h("p", "group", advice), rows));
}
