// What an erasure would take and leave, and the step that confirms it.

import { ApiError, call, memoriesById } from "../api.js";
import { h } from "../dom.js";
import { session } from "../session.js";
import { count } from "../words.js";
import { card, field, input, notice } from "./blocks.js";
import { ask } from "./dialog.js";
import { idLink, memoryRow } from "./memory.js";
import { action, empty, toast } from "./states.js";

/** @import { Arguments, Erasure } from "../api.js" */

const SHOWN = 25;

/** @param {Erasure} plan */
function extent({ memories, decisions }) {
  const taken = count(memories.length, "memory");
  return decisions.length
    ? `${taken}, and the query and outcome of ${count(decisions.length, "decision")}`
    : taken;
}

/** @param {Arguments<"erase">} request */
export async function erasurePreview(request) {
  const plan = await call("erase", { ...request, dry_run: true });
  /** @type {[string, string[]][]} */
  const lists = [
    ["Memories that go", plan.memories],
    ["Decisions that lose their query and outcome", plan.decisions],
    ["Stays, but may repeat it", [...new Set([...plan.possible, ...plan.mentions])]],
    ["Stays: other sources of what goes", plan.surviving_sources],
  ];
  if (lists.every(([, ids]) => !ids.length)) {
    return card(
      "Preview",
      "",
      empty(
        "search",
        "Nothing matches",
        "Names are matched whole. To find part of a text, use “Containing the text”.",
      ),
    );
  }
  const memories = await memoriesById(lists.flatMap(([, ids]) => ids.slice(0, SHOWN)));
  /** @param {string} id */
  const row = (id) => {
    const memory = memories.get(id);
    return memory
      ? memoryRow(memory, plan.why[id])
      : h("div", "row", idLink(id), h("span", "muted", plan.why[id]));
  };
  const mayGoAhead = !plan.held_by.length && plan.memories.length + plan.decisions.length > 0;
  return card(
    "Preview",
    "Nothing has been erased yet",
    h(
      "div",
      "stack",
      h(
        "div",
        "heading",
        h("p", "text", `This takes ${extent(plan)}.`),
        mayGoAhead && action("Erase…", () => confirm(request, plan), "danger"),
      ),
      plan.held_by.length > 0 && notice("bad", `A legal hold refuses this: ${plan.held_by.join(", ")}.`),
      plan.sessions.length > 0 &&
        notice(
          "warn",
          `These sessions were served it, and their hosts' transcripts keep a copy: ${plan.sessions.join(", ")}.`,
        ),
      plan.still_named_by.length > 0 &&
        notice(
          "warn",
          `It will be incomplete while these name the subject: ${plan.still_named_by.join(", ")}.`,
        ),
    ),
    h(
      "div",
      "rows",
      lists
        .filter(([, ids]) => ids.length)
        .flatMap(([title, ids]) => [
          h("h3", "group", `${title} (${ids.length.toLocaleString()})`),
          ...ids.slice(0, SHOWN).map(row),
          ids.length > SHOWN && h("div", "row muted", `and ${(ids.length - SHOWN).toLocaleString()} more`),
        ]),
    ),
  );
}

/** @param {Arguments<"erase">} request @param {Erasure} plan */
async function confirm(request, plan) {
  const shown = new Set([...plan.memories, ...plan.decisions]);
  const erasure = await ask({
    title: "Erase for good?",
    verb: session.isPerson ? "Erase" : "Ask to erase",
    isDestructive: true,
    content: [
      notice("bad", `This takes ${extent(plan)}. It cannot be undone.`),
      field("Type “erase” to confirm", input("word", { required: true, pattern: "[Ee]rase" })),
    ],
    submit: async (_, request_id) => {
      const now = await call("erase", { ...request, dry_run: true });
      if ([...now.memories, ...now.decisions].some((id) => !shown.has(id))) {
        throw new ApiError(
          "conflict",
          "more matches now than the preview showed: cancel, and preview it again",
        );
      }
      return call("erase", { ...request, request_id });
    },
  });
  if (erasure?.proposals.length) toast("Asked. It waits for a person.");
  else if (erasure?.id) location.hash = `#/erasure/${erasure.id}`;
}
