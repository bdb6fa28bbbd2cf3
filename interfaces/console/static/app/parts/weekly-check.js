// Runs `check`, and lists what it finds.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { addressOf } from "../ids.js";
import { on } from "../live.js";
import { count } from "../words.js";
import { card, details, notice } from "./blocks.js";
import { body, linkRow } from "./list.js";
import { excerpt } from "./memory.js";
import { action } from "./states.js";

/** @import { Schemas } from "../api.js" */

/** @param {HTMLElement} findings Is given a card for each concern. @param {AbortSignal} signal */
export function weeklyCheck(findings, signal) {
  on("erasure", () => fill(findings), signal);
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
    linkRow(
      concern === "old_proposals" ? "#/inbox" : addressOf(ids[0]),
      body(text && excerpt(text), details(detail)),
    ),
  );
  const shown = items.length < total ? `${items.length} of ${total.toLocaleString()}` : total;
  return card(title, shown, h("div", "rows", h("p", "group", advice), rows));
}
