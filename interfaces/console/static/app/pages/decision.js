// One decision: what it was served beside what that is now, and where it went wrong.

import { call, memoriesById } from "../api.js";
import { download, fill, h } from "../dom.js";
import {
  badge,
  card,
  crumbs,
  details,
  facts,
  field,
  heading,
  input,
  notice,
  time,
  toneOf,
} from "../parts/blocks.js";
import { decisionBadge, outcomeOf } from "../parts/decision.js";
import { ask } from "../parts/dialog.js";
import { diffView } from "../parts/diff.js";
import { icon } from "../parts/icons.js";
import { addressOf, cause, excerpt, memoryRow } from "../parts/memory.js";
import { action, region } from "../parts/states.js";
import { session } from "../session.js";
import { capitalized, count, inWords, shortened } from "../words.js";

/** @import { Decision, Schemas } from "../api.js" */
/** @import { Child } from "../dom.js" */

const TITLE_LENGTH = 140;
const WITHHELD_SHOWN = 50;
/** @type {Record<Schemas["Finding"]["fault"], string>} */
const FAULTS = {
  source_wrong: "A source was wrong",
  derivative_wrong: "A derivative was wrong",
  not_served: "It existed, but was not served",
  arrived_later: "It arrived later",
};

/** @type {import("../router.js").Page} */
export async function decisionPage({ id }) {
  const page = region(
    async () => {
      const [decision, replay] = await Promise.all([
        call("decision", { id }),
        call("replay", { decision: id }),
      ]);
      const { outcome, query, actor, scope, opened_at, reviewed_by, reviewed_at, review_note } = decision;
      const saveReport = async () =>
        download(`${id}.html`, (await call("report", { decision: id })).html, "text/html");
      return [
        crumbs("decisions", id),
        heading(
          outcome ? shortened(outcome, TITLE_LENGTH) : outcomeOf(decision).textContent,
          details(
            decisionBadge(decision),
            query && [actor, " asked ", h("q", "", shortened(query, TITLE_LENGTH))],
            !query && actor,
            scope,
            decision.session,
            time(opened_at),
          ),
          h("a", { class: "button", href: `#/lineage/${id}` }, icon("lineage"), "Lineage"),
          action([icon("download"), "Report"], saveReport),
          session.isPerson &&
            !decision.reviewed &&
            action(
              "Mark reviewed",
              async () => (await review(decision)) && page.reload(),
              decision.affected ? "primary" : "",
            ),
        ),
        reviewed_by &&
          notice(
            "info",
            `Reviewed by ${reviewed_by} on `,
            time(reviewed_at),
            decision.reviewed ? ". " : ", but more has changed since. ",
            review_note && h("q", "", review_note),
          ),
        region(async () => diagnosis(await call("diagnose", { decision: id }))).element,
        tabs({
          "Then and now": async () => thenAndNow(replay),
          "As served": async () => asServed(decision, replay),
          "Asked today": async () => askedToday(await call("replay_now", { decision: id })),
          Withheld: () => withheld(replay),
        }),
      ];
    },
    h("div", "page"),
  );
  return page.element;
}

/** @param {Decision} decision */
const review = ({ id, erased }) =>
  ask({
    title: "Mark this decision as reviewed",
    verb: "Mark reviewed",
    content: [
      h("p", "muted", "It is flagged again if anything else that it was served changes."),
      !erased && field("Note", input("note", { placeholder: "What was done about it" })),
    ],
    submit: ({ note }, request_id) => call("review_decision", { id, note, request_id }),
  });

/** @param {Record<string, () => Promise<Child>>} views */
function tabs(views) {
  const panel = h("div");
  /** @param {string} name */
  const show = (name) => {
    for (const button of buttons) button.ariaPressed = String(button.textContent === name);
    fill(panel, region(views[name]).element);
  };
  const buttons = Object.keys(views).map((name) => h("button", { onclick: () => show(name) }, name));
  show(Object.keys(views)[0]);
  return h("section", { class: "card", "aria-label": "What it saw" }, h("div", "tabs", buttons), panel);
}

/** @param {Schemas["Diagnosis"]} found */
function diagnosis({ summary, findings, leads }) {
  /** @param {Schemas["Finding"]} finding @param {string} title */
  const row = ({ memory, explanation }, title) =>
    h(
      "a",
      { class: "row", href: addressOf(memory.id) },
      h(
        "div",
        "body",
        details(h("b", "", title), memory.kind, memory.actor, memory.source),
        excerpt(memory.text),
        h("p", "muted", explanation),
      ),
      badge(memory.status),
    );
  const rows = [
    ...findings.map((finding) => row(finding, FAULTS[finding.fault])),
    ...leads.map((lead) => row(lead, `Worth a look: ${FAULTS[lead.fault].toLowerCase()}`)),
  ];
  const element = card(
    findings.length ? "What went wrong" : "Diagnosis",
    "",
    findings.length ? null : h("p", "stack muted", summary),
    h("div", "rows", rows),
  );
  element.classList.toggle("at-fault", findings.length > 0);
  return element;
}

/** @param {Schemas["Replay"]} replay */
function thenAndNow({ memories, now, replacements, changed }) {
  if (!memories.length) return h("p", "stack muted", "It was served no memory.");
  const pairs = memories.map((then, at) => {
    const [today, replacement] = [now[at], replacements[then.id]];
    const isChanged = changed.includes(then.id);
    const fate = replacement
      ? h(
          "a",
          { class: "row", href: addressOf(replacement.id) },
          h(
            "div",
            "body",
            excerpt(replacement.text),
            details(
              `corrected by ${replacement.actor}`,
              replacement.source,
              replacement.reason && h("q", "", replacement.reason),
            ),
          ),
          badge(replacement.status),
        )
      : h("div", "row", h("div", "body muted", isChanged ? cause(today) : "Unchanged"), badge(today.status));
    const served = h(
      "a",
      { class: replacement ? "row replaced" : "row", href: addressOf(then.id) },
      h(
        "div",
        "body",
        excerpt(then.text),
        details(then.kind, then.actor, then.source, then.text !== null && then.standing.certainty),
      ),
    );
    return h("div", `then-now ${isChanged ? `changed ${toneOf(today.status)}` : ""}`, served, fate);
  });
  return [
    h(
      "div",
      "then-now",
      h("h3", "group", `Then: ${count(memories.length, "memory")} served`),
      h("h3", "group", `Now: ${changed.length ? changed.length.toLocaleString() : "none"} changed`),
    ),
    pairs.filter((pair) => pair.matches(".changed")),
    pairs.filter((pair) => !pair.matches(".changed")),
  ];
}

/** @param {Decision} decision @param {Schemas["Replay"]} replay */
function asServed({ outcome, metadata }, { reads }) {
  return h(
    "div",
    "stack",
    reads.map(({ query, scope, position, at, text }) => [
      facts({ Query: query, Scope: scope, Read: [time(at), `at position ${position.toLocaleString()}`] }),
      text ? h("pre", "served", text) : h("p", "muted", "The block was empty."),
    ]),
    facts({
      Outcome: outcome,
      Metadata: Object.keys(metadata).length > 0 && h("pre", "", JSON.stringify(metadata, null, 2)),
    }),
  );
}

/** @param {Schemas["ReplayNow"]} today */
function askedToday({ added, removed, diff }) {
  const change = `${count(added.length, "memory")} would be added and ${removed.length.toLocaleString()} dropped.`;
  return h(
    "div",
    "stack block",
    h("p", "muted", `The same query on today's memory: ${change} This records nothing.`),
    diff && diffView(diff),
  );
}

/** @param {Schemas["Replay"]} replay */
async function withheld({ reads }) {
  const reasons = new Map(reads.flatMap((read) => read.withheld.map(({ id, why }) => [id, why])));
  if (!reasons.size) return h("p", "stack muted", "Nothing that matched was withheld.");
  const found = await memoriesById([...reasons.keys()].slice(0, WITHHELD_SHOWN));
  return h(
    "div",
    "rows",
    [...found.values()].map((memory) =>
      memoryRow(memory, h("b", "", capitalized(inWords(reasons.get(memory.id) ?? "")))),
    ),
    reasons.size > found.size &&
      h("div", "row muted", `and ${(reasons.size - found.size).toLocaleString()} more`),
  );
}
