// What an erasure would take and leave, and the step that confirms it.

import { ApiError, call, itemsById } from "../api.js";
import { fill, h } from "../dom.js";
import { addressOf } from "../ids.js";
import { forgetPlaces } from "../place.js";
import { session } from "../session.js";
import { capitalized, count } from "../words.js";
import { card, notice, stack } from "./blocks.js";
import { itemRow } from "./decision.js";
import { ask } from "./dialog.js";
import { field, input } from "./fields.js";
import { body, extent, rows } from "./list.js";
import { idLink } from "./memory.js";
import { region } from "./region.js";
import { action, empty, toast } from "./states.js";

/** @import { Arguments, Erasure } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @typedef {Record<string, "take" | "keep">} Choices */

const STEP = 25;

/** @param {Erasure} plan */
const going = ({ memories, decisions }) => [...memories, ...decisions];

/** @param {Erasure} plan */
function reach({ memories, decisions }) {
  const taken = count(memories.length, "memory");
  return decisions.length
    ? `${taken}, and the query and outcome of ${count(decisions.length, "decision")}`
    : taken;
}

/** One of the ledger's reasons for "incomplete", whose commands are between backticks. @param {string} why */
export const nextStep = (why) =>
  notice(
    "warn",
    `${capitalized(why)}.`.split("`").map((part, at) => (at % 2 ? h("code", "", part) : part)),
  );

/** @param {Erasure} plan @returns {[string, string[]][]} */
function listsIn(plan) {
  const decidable = new Set([...plan.undecided, ...plan.kept]);
  const repeating = new Set([...plan.possible, ...plan.mentions, ...plan.near_mentions]);
  return [
    ["Undecided: may concern it too", plan.undecided],
    ["Memories that go", plan.memories],
    ["Decisions that lose their query and outcome", plan.decisions],
    ["Actors whose names go", plan.actors],
    ["Chosen to keep", plan.kept],
    ["Stays, but may repeat it", [...repeating].filter((id) => !decidable.has(id))],
    ["Stays: other sources of what goes", plan.surviving_sources],
  ];
}

/**
 * It does not follow other changes: what is confirmed is what was read, and the ledger stops if there is more.
 * @param {() => Promise<Erasure>} preview
 * @param {(plan: Erasure, content: Child[]) => Child} frame
 * @param {(ids: string[], plan: Erasure) => Child} [controls] For a row, and for all the rows of a list.
 */
function planView(preview, frame, controls) {
  const shown = extent("preview", STEP);
  const fetch = async () => {
    const plan = await preview();
    return { plan, items: await itemsById(listsIn(plan).flatMap(([, ids]) => ids.slice(0, shown.limit))) };
  };
  /** @param {Awaited<ReturnType<typeof fetch>>} found */
  const draw = ({ plan, items }) => {
    /** @param {string} id */
    const row = (id) => {
      const why = plan.why[id] ?? plan.why_listed[id];
      const item = items[id]
        ? itemRow(items[id], why && h("em", "", why))
        : h("div", "row", body(idLink(id), why));
      return h("div", "choice", item, controls?.([id], plan));
    };
    /** @param {string[]} ids */
    const together = (ids) => {
      const buttons = controls?.(ids, plan);
      return buttons && h("div", "choice", h("div", "row muted", "All that is listed above"), buttons);
    };
    const lists = listsIn(plan).filter(([, ids]) => ids.length);
    const groups = lists.flatMap(([title, ids]) => [
      h(
        "h3",
        "group",
        `${title} (${ids.length > shown.limit ? `${shown.limit} of ` : ""}${ids.length.toLocaleString()})`,
      ),
      ...ids.slice(0, shown.limit).map(row),
      ids.length > 1 && together(ids.slice(0, shown.limit)),
    ]);
    const longest = Math.max(0, ...lists.map(([, ids]) => ids.length));
    return frame(plan, lists.length ? [rows(groups), shown.more(longest, part.reload)] : []);
  };
  /** @type {import("./region.js").Region} */
  const part = region(fetch, draw, h("div"), "erasure");
  return part;
}

/** @param {Erasure} plan */
const warnings = ({ held_by, sessions, unfinished }) => [
  ...held_by.map((id) =>
    notice(
      "bad",
      "A legal hold refuses this. Once it may end, an owner or a privacy officer runs ",
      h("code", "", `mnemolog lift-hold ${id}`),
      ".",
    ),
  ),
  sessions.length > 0 &&
    notice(
      "warn",
      `These sessions were served it, and their hosts' transcripts keep a copy: ${sessions.join(", ")}.`,
    ),
  unfinished.length > 0 && h("h3", "", "It will be incomplete, because"),
  ...unfinished.map(nextStep),
];

/** @param {Arguments<"erase">} asked @param {{ value: Choices | null }} choices */
export function erasurePreview(asked, choices) {
  /** @param {"take" | "keep"} choice */
  const chosen = (choice) => Object.keys(choices.value ?? {}).filter((id) => choices.value?.[id] === choice);
  const request = () => ({ ...asked, take: chosen("take"), keep: chosen("keep") });
  /** @param {string} label @param {string[]} ids @param {"take" | "keep"} [choice] None undoes it. */
  const choosing = (label, ids, choice) => {
    const button = action(label, () => {
      const others = Object.entries(choices.value ?? {}).filter(([other]) => !ids.includes(other));
      choices.value = Object.fromEntries([...others, ...(choice ? ids.map((id) => [id, choice]) : [])]);
      return view.reload();
    });
    // The next row moves up under the pointer, where the rest of a double click would decide it.
    button.addEventListener("click", (event) => event.detail > 1 && event.stopImmediatePropagation(), {
      capture: true,
    });
    return button;
  };
  /** @param {string[]} ids @param {Erasure} plan */
  const controls = (ids, plan) => {
    if (ids.length === 1 && choices.value?.[ids[0]]) return h("div", "actions", choosing("Undo", ids));
    if (!plan.undecided.includes(ids[0])) return null;
    // A hold or a consumer that has the name is changed where it was made.
    const mayTake = ids.every((id) => /^[mda]_/.test(id));
    const these = ids.length > 1 ? ` these ${ids.length}` : "";
    return h(
      "div",
      "actions",
      mayTake && choosing(`Take${these}`, ids, "take"),
      session.isPerson && choosing(`Keep${these}`, ids, "keep"),
    );
  };
  /** @param {Erasure} plan @param {Child[]} content */
  const frame = (plan, content) => {
    if (!content.length) {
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
    const mayGoAhead =
      !plan.held_by.length && going(plan).length + plan.actors.length + chosen("keep").length > 0;
    const erase = action("Erase…", () => confirm(request(), plan), "danger");
    return card(
      "Preview",
      "Nothing has been erased yet",
      stack(
        h("div", "heading", h("p", "text", `This takes ${reach(plan)}.`), mayGoAhead && erase),
        warnings(plan),
      ),
      ...content,
    );
  };
  const view = planView(() => call("erase", { ...request(), dry_run: true }), frame, controls);
  return view.element;
}

/** @param {Arguments<"erase">} request @param {Erasure} plan */
async function confirm(request, plan) {
  const erasure = await ask({
    title: "Erase for good?",
    verb: session.isPerson ? "Erase" : "Ask to erase",
    isDestructive: true,
    content: [
      notice("bad", `This takes ${reach(plan)}. It cannot be undone.`),
      field("Type “erase” to confirm", input("word", { required: true, pattern: "[Ee]rase" })),
    ],
    submit: (_, request_id) => call("erase", { ...request, shown: going(plan), request_id }),
  });
  if (erasure?.proposals.length) toast("Asked. It waits for a person.");
  else if (erasure) showResult(erasure);
}

/** @param {Erasure} erasure */
function showResult({ id }) {
  forgetPlaces();
  location.hash = addressOf(id ?? "");
}

/** Shows all that an agent's request would erase, and then how the erasure stands. @param {string} id */
export async function approveErasure(id) {
  /** @type {Erasure | undefined} */
  let shown;
  const footer = h("div");
  const view = planView(
    async () => /** @type {Erasure} */ (await call("approve", { id, dry_run: true })),
    (plan, content) => {
      shown = plan;
      fill(footer, notice("bad", `This takes ${reach(plan)}. It cannot be undone.`));
      return h("div", "page", warnings(plan), h("div", "card", ...content));
    },
  );
  await view.loaded;
  const erasure = await ask({
    title: "Erase this for good?",
    verb: "Approve and erase",
    isDestructive: true,
    content: view.element,
    footer,
    submit: (_, request_id) =>
      call("approve", { id, shown: shown ? going(shown) : [], request_id }).catch(async (error) => {
        const before = shown;
        if (error.code === "conflict") await view.reload();
        throw before === shown
          ? error
          : new ApiError("conflict", "more would go than was shown, so nothing was erased. Here it is again");
      }),
  });
  if (erasure) showResult(/** @type {Erasure} */ (erasure));
  return erasure;
}
