// The dialogs that change a memory. Each shows what the change will touch before it is made.

import { ApiError, call, memoriesById } from "../api.js";
import { h } from "../dom.js";
import { announce } from "../live.js";
import { count, moment } from "../words.js";
import { notice } from "./blocks.js";
import { ask } from "./dialog.js";
import { checkbox, field, input, momentField, momentIn } from "./fields.js";
import { excerpt, holds, wholeText } from "./memory.js";
import { region } from "./region.js";
import { toast } from "./states.js";

/** @import { Memory } from "../api.js" */

const PROPOSED = "Proposed. It waits for a person.";

/** @param {Memory} memory */
export const wording = (memory) =>
  field("Text", h("textarea", { name: "text", rows: 4, required: true }, memory.text));

export const reasonField = () => field("Reason", input("reason", { placeholder: "Why, for the record" }));

/** @param {Memory} memory */
async function consequences(memory) {
  const { element, loaded } = region(
    () => call("impact", { id: memory.id }),
    ({ memories, decisions, possible }) =>
      !memories.length && !decisions.length
        ? notice("good", "Nothing rests on this memory.")
        : notice(
            "warn",
            `This touches ${count(memories.length, "derived memory")} and ${count(decisions.length, "decision")}.`,
            possible.length > 0 &&
              ` ${count(possible.length, "more memory")} may rest on it without citing it.`,
          ),
  );
  await loaded;
  return element;
}

/** What stands in the place of each memory that it cites. @param {Memory} memory */
async function currentSources(memory) {
  const cited = Object.values(await memoriesById(memory.derived_from));
  const current = await Promise.all(
    cited.map(async (each) =>
      holds(each) ? each : (await call("history", { id: each.id })).findLast(holds),
    ),
  );
  return current.filter((each) => each !== undefined).filter(({ id }) => id !== memory.id);
}

/** @param {Memory} memory */
export async function correct(memory) {
  const [sources, footer] = await Promise.all([currentSources(memory), consequences(memory)]);
  const start = memory.valid_from ? `since ${moment(memory.valid_from)}` : "all along";
  const corrected = await ask({
    title: "Correct this memory",
    verb: "Correct",
    shows: [memory, ...sources].map(({ id }) => id),
    content: [
      wording(memory),
      reasonField(),
      h(
        "div",
        "pair",
        field("Source", input("source", { value: memory.source, placeholder: "Like ci:run-991, or a URL" })),
        momentField("True from", "from"),
      ),
      h("small", "muted", `With no date, the new text has been true ${start}.`),
      sources.length > 0 &&
        h(
          "fieldset",
          "",
          h("legend", "", "It rests on"),
          sources.map(({ id, text }) => checkbox(id, excerpt(text), true)),
        ),
    ],
    footer,
    submit: async (values, request_id) => {
      const { text, reason, source } = values;
      const cited = sources.map(({ id }) => id).filter((id) => id in values);
      const after = await call("correct", {
        id: memory.id,
        text,
        reason,
        source,
        valid_from: momentIn(values, "from"),
        // Left out, the ledger also keeps the sources that this person may not see.
        derived_from: cited.length < sources.length ? cited : undefined,
        clear: source ? [] : ["source"],
        request_id,
      });
      if (after.id !== memory.id) return after;
      throw new ApiError("invalid", "nothing was saved, since this is what it says already");
    },
  });
  if (corrected?.status === "scheduled") toast(`Scheduled for ${moment(corrected.valid_from ?? "")}.`);
  else if (corrected) toast(corrected.status === "pending" ? PROPOSED : "Corrected.");
  return corrected;
}

/** @param {Memory} memory */
export async function retract(memory) {
  const after = await ask({
    title: "Retract this memory",
    verb: "Retract",
    shows: [memory.id],
    isDestructive: true,
    content: [
      wholeText(memory.text),
      h("p", "muted", "It was wrong, and nothing replaces it. Its history stays."),
      reasonField(),
    ],
    footer: await consequences(memory),
    submit: ({ reason }, request_id) => call("retract", { id: memory.id, reason, request_id }),
  });
  if (after) toast(after.status === "retracted" ? "Retracted." : PROPOSED);
  return after;
}

/** @param {Memory} memory */
export const confirm = (memory) =>
  done(call("confirm", { id: memory.id }), (after) =>
    after.proposals.length > memory.proposals.length ? PROPOSED : "Confirmed.",
  );

/** @param {Memory} memory */
export const reinstate = (memory) =>
  done(call("reinstate", { id: memory.id }), () => "The finding is undone.");

/**
 * A change that needs no dialog.
 * @template Result
 * @param {Promise<Result>} change @param {(result: Result) => string} message
 */
export async function done(change, message) {
  const result = await change;
  toast(message(result));
  announce("change");
  return result;
}
