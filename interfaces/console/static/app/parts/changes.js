// The dialogs that change a memory. Each shows what the change will touch before it is made.

import { call } from "../api.js";
import { h } from "../dom.js";
import { count, withZone } from "../words.js";
import { field, input, notice } from "./blocks.js";
import { ask } from "./dialog.js";
import { excerpt } from "./memory.js";
import { region, toast } from "./states.js";

/** @import { Memory } from "../api.js" */

/** @param {Memory} memory */
export const wording = (memory) =>
  field("Text", h("textarea", { name: "text", rows: 4, required: true }, memory.text));

export const reasonField = () => field("Reason", input("reason", { placeholder: "Why, for the record" }));

/** @param {Memory} memory */
function consequences(memory) {
  return region(async () => {
    const { memories, decisions, possible } = await call("impact", { id: memory.id });
    if (!memories.length && !decisions.length) return notice("good", "Nothing rests on this memory.");
    return notice(
      "warn",
      `This touches ${count(memories.length, "derived memory")} and ${count(decisions.length, "decision")}.`,
      possible.length > 0 && ` ${count(possible.length, "more memory")} may rest on it without citing it.`,
    );
  }).element;
}

/** @param {Memory} memory @param {Memory[]} sources What the new version may cite. */
export async function correct(memory, sources = []) {
  const cite = (/** @type {Memory} */ source) =>
    h(
      "label",
      "check",
      h("input", { type: "checkbox", name: source.id, checked: true }),
      excerpt(source.text),
    );
  const corrected = await ask({
    title: "Correct this memory",
    verb: "Correct",
    content: [
      wording(memory),
      reasonField(),
      h(
        "div",
        "pair",
        field("Source", input("source", { placeholder: "Like ci:run-991, or a URL" })),
        field("True from (blank if it was always wrong)", input("from", { type: "datetime-local" })),
      ),
      sources.length > 0 && h("fieldset", "", h("legend", "", "It rests on"), sources.map(cite)),
      consequences(memory),
    ],
    submit: ({ text, reason, source, from, ...cited }, request_id) =>
      call("correct", {
        id: memory.id,
        text,
        reason,
        source,
        valid_from: withZone(from),
        derived_from: Object.keys(cited),
        request_id,
      }),
  });
  if (corrected) toast(corrected.status === "pending" ? "Proposed. It waits for a person." : "Corrected.");
  return corrected;
}

/** @param {Memory} memory */
export async function retract(memory) {
  const after = await ask({
    title: "Retract this memory",
    verb: "Retract",
    isDestructive: true,
    content: [
      excerpt(memory.text),
      h("p", "muted", "It was wrong, and nothing replaces it. Its history stays."),
      reasonField(),
      consequences(memory),
    ],
    submit: ({ reason }, request_id) => call("retract", { id: memory.id, reason, request_id }),
  });
  if (after) toast(after.status === "retracted" ? "Retracted." : "Proposed. It waits for a person.");
  return after;
}

/** @param {Memory} memory */
export async function confirm(memory) {
  const after = await call("confirm", { id: memory.id });
  toast(after.proposals.length > memory.proposals.length ? "Proposed. It waits for a person." : "Confirmed.");
  return after;
}
