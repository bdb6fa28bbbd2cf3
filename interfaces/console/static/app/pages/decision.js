// One decision: what it was served beside what that is now, and where it went wrong.

import { ApiError, call, memoriesById } from "../api.js";
import { download, fill, h } from "../dom.js";
import { addressOf } from "../ids.js";
import {
  badge,
  card,
  crumbs,
  details,
  facts,
  heading,
  notice,
  remark,
  stack,
  time,
} from "../parts/blocks.js";
import { decisionBadge, outcomeOf } from "../parts/decision.js";
import { ask } from "../parts/dialog.js";
import { field, input } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { body, linkRow, list, rows } from "../parts/list.js";
import { excerpt, memoryRow } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { blockDiff, thenAndNow, thenAndNowRow, whatIf } from "../parts/replays.js";
import { action } from "../parts/states.js";
import { tabs } from "../parts/tabs.js";
import { mayReview } from "../session.js";
import { capitalized, inWords, shortened } from "../words.js";

/** @import { Decision, Schemas } from "../api.js" */
/** @typedef {{ decision: Decision, replay: Schemas["Replay"] }} Standing */

const TITLE_LENGTH = 140;
/** @type {Record<Schemas["Finding"]["fault"], string>} */
const FAULTS = {
  source_wrong: "A source was wrong",
  derivative_wrong: "A derivative was wrong",
  not_served: "It existed, but was not served",
  arrived_later: "It arrived later",
};

/** In this order, so that the replay shows at least what the decision's `as_of` covers. @param {string} id */
const standingOf = async (id) => ({
  decision: await call("decision", { id }),
  replay: await call("replay", { decision: id }),
});

/** @type {import("../router.js").Page} */
export function decisionPage({ id }) {
  /** What the person is known to have been shown. A live update does not count: they may be looking elsewhere. @type {Standing} */
  let seen;
  const diagnosed = region(() => call("diagnose", { decision: id }), diagnosis);
  const views = tabs("What it saw", {
    "Then and now": () => region(() => call("replay", { decision: id }), thenAndNow).element,
    "As served": () => region(() => standingOf(id), asServed).element,
    "Asked today": () =>
      region(
        () => call("replay_now", { decision: id }),
        (today) => blockDiff("The same query on today's memory", today),
      ).element,
    "What if": () => whatIf(id),
    Withheld: () => withheld(id),
  });
  const markReviewed = action("Mark reviewed", () => review(seen, (shown) => (seen = shown)));
  /** @param {Standing} standing */
  const draw = (standing) => {
    const { reviewed, reviewed_by, reviewed_at, review_note, affected } = standing.decision;
    seen ??= standing;
    markReviewed.classList.toggle("primary", affected);
    return [
      crumbs("decisions", id),
      title(standing.decision, mayReview() && !reviewed && markReviewed),
      reviewed_by &&
        notice(
          "info",
          `Reviewed by ${reviewed_by} on `,
          time(reviewed_at),
          reviewed ? ". " : ", but more has changed since. ",
          review_note && h("q", "", review_note),
        ),
      diagnosed.element,
      views,
    ];
  };
  return region(() => standingOf(id), draw, h("div", "page")).element;
}

/** @param {Decision} decision @param {import("../dom.js").Child} answer */
function title(decision, answer) {
  const { id, outcome, query, actor, scope, session, opened_at } = decision;
  const saveReport = async () =>
    download(`${id}.html`, (await call("report", { decision: id })).html, "text/html");
  return heading(
    outcome ? shortened(outcome, TITLE_LENGTH) : outcomeOf(decision).textContent,
    details(
      decisionBadge(decision),
      query ? [actor, " asked ", h("q", "", shortened(query, TITLE_LENGTH))] : actor,
      scope,
      session,
      time(opened_at),
    ),
    h("a", { class: "button", href: `#/lineage/${id}` }, icon("lineage"), "Lineage"),
    action([icon("download"), "Report"], saveReport),
    answer,
  );
}

/** @param {Standing} seen @param {(shown: Standing) => void} onShown */
function review(seen, onShown) {
  const { id, erased } = seen.decision;
  const news = h("div");
  /** @type {string[]} */
  const shows = [];
  const showNews = async () => {
    const before = seen.replay;
    seen = await standingOf(id);
    onShown(seen);
    const { memories, now, changed } = seen.replay;
    const isNew = (/** @type {number} */ at) => JSON.stringify(now[at]) !== JSON.stringify(before.now[at]);
    const places = [...memories.keys()].filter((at) => changed.includes(memories[at].id));
    const shown = places.some(isNew) ? places.filter(isNew) : places;
    const told = shown.flatMap((at) => [memories[at], seen.replay.replacements[memories[at].id]]);
    shows.push(...told.filter((each) => each?.text).map((each) => each.id));
    fill(
      news,
      h(
        "div",
        "rows framed",
        shown.map((at) => thenAndNowRow(seen.replay, at)),
      ),
    );
  };
  return ask({
    title: "Mark this decision as reviewed",
    verb: "Mark reviewed",
    shows,
    content: [
      h("p", "muted", "It is flagged again if anything else that it was served changes."),
      !erased && field("Note", input("note", { placeholder: "What was done about it" })),
      news,
    ],
    submit: ({ note }, request_id) =>
      call("review_decision", { id, note, as_of: seen.decision.as_of, request_id }).catch(async (error) => {
        if (error.code !== "conflict") throw error;
        await showNews();
        throw new ApiError(
          "conflict",
          "this has changed since you opened the decision. Mark it again to cover that too",
        );
      }),
  });
}

/** @param {Schemas["Diagnosis"]} found */
function diagnosis({ summary, findings, leads }) {
  /** @param {Schemas["Finding"]} finding @param {string} title */
  const row = ({ memory, explanation }, title) =>
    linkRow(
      addressOf(memory.id),
      body(
        details(h("b", "", title), memory.kind, memory.actor, memory.source),
        excerpt(memory.text),
        h("p", "muted", explanation),
      ),
      badge(memory.status),
    );
  const element = card(
    findings.length ? "What went wrong" : "Diagnosis",
    "",
    !findings.length && remark(summary),
    rows(
      findings.map((finding) => row(finding, FAULTS[finding.fault])),
      leads.map((lead) => row(lead, `Worth a look: ${FAULTS[lead.fault].toLowerCase()}`)),
    ),
  );
  element.classList.toggle("at-fault", findings.length > 0);
  return element;
}

/** @param {Standing} standing */
function asServed({ decision: { outcome, metadata }, replay }) {
  return stack(
    replay.reads.map(({ query, scope, position, at, text }) => [
      facts({ Query: query, Scope: scope, Read: [time(at), `at position ${position.toLocaleString()}`] }),
      text ? h("pre", "served", text) : h("p", "muted", "The block was empty."),
    ]),
    facts({
      Outcome: outcome,
      Metadata: Object.keys(metadata).length > 0 && h("pre", "", JSON.stringify(metadata, null, 2)),
    }),
  );
}

/** @param {string} decision */
function withheld(decision) {
  /** @param {number} limit */
  const fetch = async (limit) => {
    const { reads } = await call("replay", { decision });
    const reasons = Object.fromEntries(
      reads.flatMap((read) => read.withheld.map(({ id, why }) => [id, why])),
    );
    const found = await memoriesById(Object.keys(reasons).slice(0, limit));
    return Object.values(found).map((memory) => ({ memory, why: reasons[memory.id] }));
  };
  return list({
    name: "withheld",
    fetch,
    row: ({ memory, why }) => memoryRow(memory, h("b", "", capitalized(inWords(why)))),
    ifNone: () => remark("Nothing that matched was withheld."),
  }).element;
}
