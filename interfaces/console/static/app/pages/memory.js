// One memory: what it says, where it came from, what rests on it, and how to put it right.

import { call, memoriesById } from "../api.js";
import { h } from "../dom.js";
import { badge, card, crumbs, details, time } from "../parts/blocks.js";
import { confirm, correct, retract } from "../parts/changes.js";
import { decisionRow } from "../parts/decision.js";
import { icon } from "../parts/icons.js";
import { addressOf, cause, excerpt, memoryFacts, memoryRow, timeline, wholeText } from "../parts/memory.js";
import { action, paged, region } from "../parts/states.js";
import { session } from "../session.js";
import { capitalized, count, inWords } from "../words.js";

/** @import { Memory, Schemas } from "../api.js" */

const PAGE_SIZE = 15;
const STEPS_SHOWN = 60;
const FLAGGED = ["needs_review", "needs_confirmation"];
const CHANGEABLE = ["active", "scheduled", ...FLAGGED];

/** @type {import("../router.js").Page} */
export async function memoryPage({ id }) {
  const page = region(
    async () => {
      const [memory, versions, why, impact] = await Promise.all([
        call("get", { id }),
        call("history", { id }),
        call("why", { id, limit: STEPS_SHOWN }),
        call("impact", { id }),
      ]);
      const replacement = versions.find((version) => version.id === memory.superseded_by);
      return [
        crumbs("memories", id),
        h(
          "section",
          { class: "card stack lead", "aria-label": "Memory" },
          h("h1", "unseen", "Memory"),
          h("div", "actions", badge(memory.status), cause(memory)),
          wholeText(memory.text),
          replacement && h("div", "rows framed", memoryRow(replacement, "Its replacement")),
          actions(memory, page.reload),
        ),
        h(
          "div",
          "split",
          h("div", "page", await dependents(impact), origins(why)),
          h(
            "div",
            "page",
            card("Details", "", h("div", "stack", memoryFacts(memory))),
            card("History", count(versions.length, "version"), h("div", "stack", timeline(versions, id))),
          ),
        ),
      ];
    },
    h("div", "page"),
  );
  return page.element;
}

/** @param {Memory} memory @param {() => unknown} reload */
function actions(memory, reload) {
  const { id, status } = memory;
  /** @param {string} label @param {() => Promise<unknown>} change @param {string} [style] */
  const changing = (label, change, style) => action(label, async () => (await change()) && reload(), style);
  const rewrite = async () => {
    const sources = await memoriesById(memory.derived_from);
    return correct(
      memory,
      [...sources.values()].filter((source) => source.status === "active"),
    );
  };
  return h(
    "div",
    "actions",
    session.mayWrite &&
      CHANGEABLE.includes(status) && [
        changing("Correct", rewrite, "primary"),
        FLAGGED.includes(status) && changing("Confirm", () => confirm(memory)),
        changing("Retract", () => retract(memory)),
      ],
    status === "pending" && h("a", { class: "button primary", href: "#/inbox" }, "Answer in the inbox"),
    h("a", { class: "button", href: `#/lineage/${id}` }, icon("lineage"), "Lineage"),
    session.mayWrite &&
      status !== "erased" &&
      h("a", { class: "button", href: `#/erasure/${id}` }, icon("erasure"), "Erase…"),
  );
}

/** @param {Schemas["Impact"]} impact */
async function dependents({ memories, possible, decisions, possible_decisions }) {
  const ids = [...memories, ...decisions, ...possible, ...possible_decisions];
  const uncertain = new Set([...possible, ...possible_decisions]);
  const list = await paged(
    async (/** @type {number | undefined} */ start = 0) => {
      const some = ids.slice(start, start + PAGE_SIZE);
      const found = await memoriesById(some);
      const rows = some.map(async (id) => {
        const [memory, note] = [found.get(id), uncertain.has(id) && h("em", "", "possibly")];
        return memory
          ? memoryRow(memory, note)
          : decisionRow(await call("decision", { id }), note || "decision");
      });
      return {
        rows: await Promise.all(rows),
        next: start + PAGE_SIZE < ids.length ? start + PAGE_SIZE : null,
      };
    },
    h("p", "stack muted", "No memory derives from it, and no decision was served it."),
  );
  const totals = [count(memories.length, "memory"), count(decisions.length, "decision")];
  if (uncertain.size) totals.push(`${uncertain.size.toLocaleString()} possible`);
  return card("What rests on it", totals.join(", "), list);
}

/** @param {Schemas["Why"]} why */
function origins({ id, steps, roots, truncated }) {
  /** @param {Schemas["StatusChange"]} change */
  const event = ({ was, status, actor, at, reason }) =>
    details(
      was ? capitalized(inWords(status)) : "Written",
      actor && `by ${actor}`,
      time(at),
      reason && h("q", "", reason),
    );
  /** @param {Schemas["Step"]} step */
  const row = ({ memory, depth, possible, changes }) => {
    const place = possible
      ? "Possible source"
      : roots.includes(memory.id)
        ? "Root source"
        : `${count(depth, "step")} back`;
    return h(
      "a",
      { class: `row ${possible ? "possible" : ""}`, href: addressOf(memory.id) },
      h(
        "div",
        "body",
        details(h("b", "", depth ? place : "This memory"), memory.kind, memory.source),
        excerpt(memory.text),
        changes.slice(-4).map(event),
      ),
      badge(memory.status),
    );
  };
  const more =
    truncated && h("a", { class: "row", href: `#/lineage/${id}` }, "It goes further back: see its lineage");
  return card(
    "Where it came from",
    steps.length > 1 ? "Back to its root sources" : "It cites no other memory",
    h("div", "rows", steps.map(row), more),
  );
}
