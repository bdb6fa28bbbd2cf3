// Erasure: choose, preview, confirm, and take away the certificate.

import { call } from "../api.js";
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
  stack,
  stat,
  table,
  time,
} from "../parts/blocks.js";
import { ask } from "../parts/dialog.js";
import { erasurePreview, nextStep } from "../parts/erasure-preview.js";
import { checkbox, field, input, keptForm, scopeField, subjectField } from "../parts/fields.js";
import { icon } from "../parts/icons.js";
import { body, extent, linkRow, list } from "../parts/list.js";
import { idLink } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { action, empty } from "../parts/states.js";
import { kept } from "../place.js";
import { mayErase, session, whyNot } from "../session.js";
import { count } from "../words.js";

/** @import { Erasure, Schemas } from "../api.js" */
/** @import { Choices } from "../parts/erasure-preview.js" */
/** @import { Page } from "../router.js" */

const PAST_SHOWN = 20;

/** @type {Page} */
export function erasuresPage() {
  return [
    heading(
      "Erasure",
      "Remove something for good, with all that derives from it, and prove that it has gone.",
    ),
    ...(mayErase() ? request() : [notice("info", whyNot("erase"))]),
    session.isOfficer && card("Past erasures", "Newest first", pastErasures()),
  ];
}

function request() {
  const preview = h("div");
  // None until it has been previewed.
  const choices = kept("choices", /** @type {Choices | null} */ (null));
  const show = () => {
    const { ids, possible, keep, suppress, ...selectors } = typed.value;
    const asked = {
      ...selectors,
      ids: ids?.split(/[\s,]+/),
      include_possible: !!possible,
      keep_decisions: !!keep,
      suppress: !!suppress,
    };
    return fill(preview, choices.value && erasurePreview(asked, choices));
  };
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    choices.value ??= {};
    show().scrollIntoView({ block: "nearest" });
  };
  // A preview is of what the form said then, so it goes as soon as that changes.
  const oninput = () => {
    choices.value = null;
    show();
  };
  const form = h(
    "form",
    { class: "stack", onsubmit, oninput },
    h(
      "div",
      "fields",
      subjectField({ placeholder: "Whom it is about" }),
      field("Containing the text", input("matching")),
      scopeField(),
      field("Source", input("source")),
      field("Session", input("session")),
      field("Tag", input("tag")),
      field("Memory ids", input("ids")),
      session.isPerson &&
        field("Your case reference", input("case", { placeholder: "It stays, so leave out names" })),
    ),
    checkbox("possible", "Also take what may repeat it: uncited writes, and mentions of the subject"),
    session.isPerson && checkbox("suppress", "Make agents' later writes about the subject wait for a person"),
    session.isOfficer && checkbox("keep", "Keep the query and outcome of decisions that saw it"),
    h("div", "actions", h("button", "primary", "Preview"), h("span", "muted", "A preview changes nothing.")),
  );
  const typed = keptForm(form, "form");
  return [card("What to erase", "It takes what matches every field you fill in", form), show()];
}

/** @param {Erasure} erasure */
const provenance = ({ erased_at, erased_by, requested_by, case: reference }) => [
  time(erased_at, "erased"),
  requested_by && `asked for by ${requested_by}`,
  erased_by && `${requested_by ? "approved" : "asked for"} by ${erased_by}`,
  reference && `case ${reference}`,
];

function pastErasures() {
  /** @param {Erasure} erasure */
  const row = (erasure) =>
    linkRow(
      addressOf(erasure.id ?? ""),
      body(
        h(
          "p",
          "text",
          `${count(erasure.memories.length, "memory")} and ${count(erasure.decisions.length, "decision")}`,
        ),
        details(
          ...provenance(erasure),
          erasure.sessions.length > 0 && `${count(erasure.sessions.length, "session")} to clear`,
        ),
      ),
      badge(erasure.complete ? "complete" : "incomplete"),
    );
  return list({
    name: "erasures",
    step: PAST_SHOWN,
    fetch: (limit) => call("erasures", { limit }),
    row,
    ifNone: () =>
      empty("erasure", "Nothing has been erased", "Each erasure is listed here, with its certificate."),
  }).element;
}

/** @type {Page} */
export function erasurePage({ id }) {
  const shown = extent("ids");
  /** @type {Awaited<ReturnType<typeof fetchReport>> | undefined} */
  let report;
  const fetchReport = async () => {
    const erasure = await call("erasure", { id });
    const certificate = session.isOfficer && erasure.position ? await call("certificate", { id }) : null;
    // Each certificate is issued afresh, and only the one that is downloaded needs its date and signature.
    return { erasure, certificate: certificate && { ...certificate, issued_at: "", signature: "" } };
  };
  // A worker completes it with no event, so until then it follows the clock.
  const fetch = async () => {
    report = report?.erasure.complete && !report.erasure.sessions.length ? report : await fetchReport();
    return { ...report, limit: shown.limit };
  };
  /** @type {import("../parts/region.js").Region} */
  const page = region(
    fetch,
    ({ erasure, certificate }) => [
      ...standing(id, erasure, certificate),
      sessionsToClear(id, erasure, page.reload),
      ...proof(erasure, certificate, shown.limit, (total) => shown.more(total, page.reload)),
    ],
    h("div", "page"),
    "tick",
  );
  return page.element;
}

/** @param {string} id @param {Erasure} erasure @param {() => unknown} reload */
function sessionsToClear(id, { sessions }, reload) {
  const clear = () =>
    ask({
      title: "Have these transcripts been cleared?",
      verb: "Mark as cleared",
      content: h(
        "p",
        "",
        `The names of ${count(sessions.length, "session")} then go, and cannot be listed again.`,
      ),
      submit: (_, request_id) => call("clear_sessions", { id, request_id }),
    }).then(reload);
  return (
    sessions.length > 0 &&
    card(
      "Sessions to clear",
      session.isOfficer && !session.isPaused && action("Mark as cleared…", clear),
      stack(
        h(
          "p",
          "muted",
          "These were served it. Delete their transcripts in each agent's host, which keeps a copy.",
        ),
        h(
          "div",
          "actions",
          sessions.map((name) => h("code", "chip", name)),
        ),
      ),
    )
  );
}

/** @param {string} id @param {Erasure} erasure @param {Schemas["Certificate"] | null} certificate */
function standing(id, erasure, certificate) {
  const save = async () =>
    download(
      `${id}.certificate.json`,
      JSON.stringify(await call("certificate", { id }), null, 2) + "\n",
      "application/json",
    );
  return [
    crumbs("erasure", id),
    heading(
      erasure.complete ? "Erasure complete" : "Erasure not yet complete",
      [
        details(...provenance(erasure)),
        certificate
          ? "The certificate is signed, and can be checked without the ledger."
          : "An owner or a privacy officer can download its certificate.",
      ],
      certificate && action([icon("download"), "Download certificate"], save, "primary"),
    ),
    ...erasure.unfinished.map(nextStep),
    erasure.undecided.length > 0 &&
      notice(
        "info",
        "To take or keep what is undecided, ",
        h("a", { href: "#/erasure" }, "preview the same request again"),
        ".",
      ),
    h(
      "div",
      "stats",
      stat("Memories erased", erasure.memories.length.toLocaleString()),
      stat("Decisions' text erased", erasure.decisions.length.toLocaleString()),
      certificate && stat("Keys destroyed", certificate.destroyed_keys.length.toLocaleString()),
      stat("At position", erasure.position?.toLocaleString() ?? "None yet"),
    ),
  ];
}

/**
 * @param {Erasure} erasure @param {Schemas["Certificate"] | null} certificate
 * @param {number} limit @param {(total: number) => import("../dom.js").Child} more
 */
function proof(erasure, certificate, limit, more) {
  const lists = Object.entries({
    Undecided: erasure.undecided,
    Memories: erasure.memories,
    Decisions: erasure.decisions,
    "Chosen to keep": erasure.kept,
    "Kept their text": erasure.kept_decisions,
    "Surviving sources": erasure.surviving_sources,
  });
  return [
    certificate &&
      card(
        "Where it was looked for",
        "",
        table(
          ["Store", "How", "Result"],
          certificate.checks.map(({ store, method, passed }) => [
            store,
            method,
            badge(passed ? "passed" : "not yet", passed ? "good" : "warn"),
          ]),
        ),
      ),
    h(
      "div",
      "columns",
      certificate &&
        card(
          "What it does not reach",
          "",
          h(
            "ul",
            "stack bullets",
            certificate.not_reached.map((limit) => h("li", "", limit)),
          ),
        ),
      card(
        "On record",
        "",
        h(
          "div",
          "stack",
          facts({
            ...Object.fromEntries(lists.map(([name, ids]) => [name, ids.slice(0, limit).map(idLink)])),
            "Signed with": certificate && h("code", "", certificate.public_key),
          }),
        ),
        more(Math.max(...lists.map(([, ids]) => ids.length))),
      ),
    ),
  ];
}
