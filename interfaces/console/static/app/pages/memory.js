// One memory: what it says, where it came from, what rests on it, and how to put it right.

import { call, waiting } from "../api.js";
import { h } from "../dom.js";
import { addressOf } from "../ids.js";
import { badge, card, crumbs, details, notice, stack, time } from "../parts/blocks.js";
import { confirm, correct, reinstate, retract } from "../parts/changes.js";
import { audiences, dependents } from "../parts/dependents.js";
import { diffView, replacement } from "../parts/diff.js";
import { icon } from "../parts/icons.js";
import { requestOf } from "../parts/inbox-cards.js";
import { body, framedRows, linkRow, rows } from "../parts/list.js";
import {
  cause,
  excerpt,
  holds,
  idLink,
  judgedBy,
  memoryFacts,
  memoryRow,
  timeline,
  wholeText,
} from "../parts/memory.js";
import { region } from "../parts/region.js";
import { action } from "../parts/states.js";
import { leadingTo } from "../place.js";
import { mayChange, mayErase, mayReview } from "../session.js";
import { capitalized, count } from "../words.js";

/** @import { Memory, Schemas } from "../api.js" */

const STEPS_SHOWN = 60;
const LARGEST_PAGE = 1000;

/** @param {string} id */
async function fetchMemory(id) {
  const [memory, versions, why] = await Promise.all([
    call("get", { id }),
    call("history", { id }),
    call("why", { id, limit: STEPS_SHOWN }),
  ]);
  return { memory, versions, why, requests: await requestsOn(memory, versions) };
}

/** Only an instruction can be overridden. @param {Memory} memory @param {Memory[]} versions */
async function requestsOn({ id, kind, proposals }, versions) {
  if (!proposals.length && kind !== "instruction" && !versions.some(({ status }) => status === "pending"))
    return [];
  let { items, next } = await waiting(LARGEST_PAGE);
  while (next) {
    const page = await waiting(LARGEST_PAGE, next);
    [items, next] = [[...items, ...page.items], page.next];
  }
  return items.filter(
    (each) => proposals.includes(each.id) || each.targets.some((target) => target.id === id),
  );
}

/** @type {import("../router.js").Page} */
export function memoryPage({ id }) {
  const [resting, told] = [dependents(id), audiences(id)];
  /** @param {Awaited<ReturnType<typeof fetchMemory>>} found */
  const draw = ({ memory, versions, why, requests }) => [
    crumbs("memories", id),
    lead(memory, versions),
    requests.length > 0 && card("Requests that wait on it", requests.length, rows(requests.map(request))),
    scheduled(memory, versions),
    h(
      "div",
      "split",
      h("div", "page", resting, told, origins(why)),
      h(
        "div",
        "page",
        card("Details", "", stack(memoryFacts(memory))),
        card("History", count(versions.length, "version"), stack(timeline(versions, id))),
      ),
    ),
  ];
  return region(() => fetchMemory(id), draw, h("div", "page")).element;
}

/** @param {Memory} memory @param {Memory[]} versions */
function lead(memory, versions) {
  const next = versions.find((version) => version.id === memory.superseded_by);
  return h(
    "section",
    { class: "card stack lead", "aria-label": "Memory" },
    h("h1", "unseen", "Memory"),
    h("div", "actions", badge(memory.status), cause(memory)),
    wholeText(memory.text),
    next && framedRows(memoryRow(next, "Its replacement", memory.text)),
    memory.outdated_by &&
      notice(
        "warn",
        "The later note ",
        idLink(memory.outdated_by),
        " seems to outdate this.",
        details(judgedBy(memory, "outdated_by")),
      ),
    actions(memory),
  );
}

/** @param {Memory} memory */
function actions(memory) {
  const { id, status } = memory;
  const isOpen = holds(memory) || status === "scheduled";
  return h(
    "div",
    "actions",
    mayChange(memory) && [
      isOpen && action("Correct", () => correct(memory), "primary"),
      status.startsWith("needs_") && action("Confirm", () => confirm(memory)),
      isOpen && action("Retract", () => retract(memory)),
      memory.outdated_by && mayReview() && action("It still holds", () => reinstate(memory)),
    ],
    status === "pending" &&
      h("a", { class: "button primary", ...leadingTo("#/inbox", { selected: id }) }, "See it in the inbox"),
    h("a", { class: "button", href: `#/lineage/${id}` }, icon("lineage"), "Lineage"),
    mayErase(memory) &&
      status !== "erased" &&
      h(
        "a",
        { class: "button", ...leadingTo("#/erasure", { form: { ids: id } }) },
        icon("erasure"),
        "Erase…",
      ),
  );
}

/** @param {Schemas["Waiting"]} asked */
const request = (asked) =>
  linkRow(
    { "data-key": asked.id, ...leadingTo("#/inbox", { selected: asked.id }) },
    body(
      details(asked.actor, time(asked.proposed_at, "asked"), asked.reason && h("q", "", asked.reason)),
      diffView(asked.diff),
    ),
    badge(requestOf(asked), "wait"),
  );

/** @param {Memory} memory @param {Memory[]} versions */
function scheduled(memory, versions) {
  const coming = versions.filter(({ id, status }) => status === "scheduled" && id !== memory.id);
  /** @param {Memory} version */
  const row = ({ id, text, actor, valid_from, status }) =>
    linkRow(
      addressOf(id),
      body(details(time(valid_from, "from"), actor), replacement(memory.text, text)),
      badge(status),
    );
  return coming.length > 0 && card("Scheduled corrections", coming.length, rows(coming.map(row)));
}

/** @param {Schemas["Why"]} why */
function origins({ id, steps, roots, truncated }) {
  const cited = new Set(
    steps.flatMap((step) => step.sources.filter((each) => !step.inferred_sources.includes(each))),
  );
  /** @param {Schemas["StatusChange"]} change */
  const event = ({ summary, at, reason }) =>
    details(capitalized(summary), time(at), reason && h("q", "", reason));
  /** @param {Schemas["Step"]} step */
  const row = ({ memory, depth, possible, changes }) => {
    const place = possible
      ? "Possible source"
      : roots.includes(memory.id)
        ? "Root source"
        : `${count(depth, "step")} back`;
    const isInferred = depth > 0 && !possible && !cited.has(memory.id);
    return linkRow(
      { class: `row ${possible ? "possible" : ""}`, href: addressOf(memory.id) },
      body(
        details(
          h("b", "", depth ? place : "This memory"),
          isInferred && h("em", "", "inferred"),
          memory.kind,
          memory.source,
        ),
        excerpt(memory.text),
        changes.map(event),
      ),
      badge(memory.status),
    );
  };
  return card(
    "Where it came from",
    steps.length > 1 ? "Back to its root sources" : "It cites no other memory",
    rows(steps.map(row), truncated && linkRow(`#/lineage/${id}`, "It goes further back: see its lineage")),
  );
}
