// Erasure: choose, preview, confirm, and take away the certificate.

import { call, isMemory } from "../api.js";
import { download, fill, h, valuesOf } from "../dom.js";
import { on } from "../live.js";
import {
  badge,
  card,
  checkbox,
  crumbs,
  facts,
  field,
  heading,
  input,
  notice,
  stat,
  table,
} from "../parts/blocks.js";
import { erasurePreview } from "../parts/erasure-preview.js";
import { icon } from "../parts/icons.js";
import { idLink } from "../parts/memory.js";
import { action, empty, paged, region } from "../parts/states.js";
import { session } from "../session.js";
import { count } from "../words.js";

/** @import { Erasure } from "../api.js" */
/** @import { Page } from "../router.js" */

const PAGE_SIZE = 20;
const IDS_SHOWN = 50;

/** @param {Erasure} erasure */
const completeness = (erasure) => badge(erasure.complete ? "complete" : "incomplete");

/** @type {Page} With an id, it starts from that memory. */
export async function erasuresPage({ id }) {
  const preview = h("div");
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    const { ids, possible, keep, ...selectors } = valuesOf(form);
    const request = {
      ...selectors,
      ids: ids?.split(/[\s,]+/),
      include_possible: !!possible,
      keep_decisions: !!keep,
    };
    fill(preview, region(() => erasurePreview(request)).element).scrollIntoView({ block: "nearest" });
  };
  const form = h(
    "form",
    // A preview is of what the form said then, so it goes as soon as that changes.
    { class: "stack", onsubmit, oninput: () => fill(preview) },
    h(
      "div",
      "fields",
      field("Subject", input("subject", { placeholder: "Whom it is about" })),
      field("Containing the text", input("matching")),
      field("Scope", input("scope")),
      field("Source", input("source")),
      field("Session", input("session")),
      field("Tag", input("tag")),
      field("Memory ids", input("ids", { value: id })),
    ),
    checkbox("possible", "Also take what may repeat it: uncited writes, and mentions of the subject"),
    session.isOwner && checkbox("keep", "Keep the query and outcome of decisions that saw it"),
    h("div", "actions", h("button", "primary", "Preview"), h("span", "muted", "A preview changes nothing.")),
  );
  return [
    heading(
      "Erasure",
      "Remove something for good, with all that derives from it, and prove that it has gone.",
    ),
    card("What to erase", "It takes what matches every field you fill in", form),
    preview,
    session.isOwner && card("Past erasures", "", region(pastErasures).element),
  ];
}

function pastErasures() {
  /** @param {Erasure} erasure */
  const row = (erasure) =>
    h(
      "a",
      { class: "row", href: `#/erasure/${erasure.id}` },
      h(
        "div",
        "body",
        h(
          "p",
          "text",
          `${count(erasure.memories.length, "memory")} and ${count(erasure.decisions.length, "decision")}`,
        ),
        h(
          "div",
          "meta",
          h("code", "", erasure.id),
          h("span", "", `position ${erasure.position?.toLocaleString()}`),
        ),
      ),
      completeness(erasure),
    );
  return paged(
    async (/** @type {number | undefined} */ before) => {
      const found = await call("erasures", { before, limit: PAGE_SIZE });
      return {
        rows: found.map(row),
        next: found.length === PAGE_SIZE ? found[PAGE_SIZE - 1].position : null,
      };
    },
    empty("erasure", "Nothing has been erased", "Each erasure is listed here, with its certificate."),
  );
}

/** @type {Page} */
export async function erasurePage(visit) {
  if (isMemory(visit.id)) return erasuresPage(visit);
  let isComplete = true;
  const report = region(
    async () => {
      const erasure = await call("erasure", { id: visit.id });
      isComplete = erasure.complete;
      return erasureReport(visit.id, erasure);
    },
    h("div", "page"),
  );
  on("change", () => isComplete || report.reload(), visit.signal);
  return report.element;
}

/** @param {string} id @param {Erasure} erasure */
async function erasureReport(id, erasure) {
  const certificate = session.isOwner && !erasure.proposals.length ? await call("certificate", { id }) : null;
  const save = () =>
    download(`${id}.certificate.json`, JSON.stringify(certificate, null, 2) + "\n", "application/json");
  /** @param {string[]} ids */
  const links = (ids) => [
    ...ids.slice(0, IDS_SHOWN).map(idLink),
    ...(ids.length > IDS_SHOWN ? [`and ${ids.length - IDS_SHOWN} more`] : []),
  ];
  return [
    crumbs("erasure", id),
    heading(
      erasure.complete ? "Erasure complete" : "Erasure not yet complete",
      certificate
        ? "The certificate is signed, holds no personal data, and can be checked without the ledger."
        : "An owner can download its certificate.",
      certificate && action([icon("download"), "Download certificate"], save, "primary"),
    ),
    ...erasure.unfinished.map((why) => notice("warn", why)),
    h(
      "div",
      "stats",
      stat("Memories erased", erasure.memories.length.toLocaleString()),
      stat("Decisions' text erased", erasure.decisions.length.toLocaleString()),
      certificate && stat("Keys destroyed", certificate.destroyed_keys.length.toLocaleString()),
      stat("At position", erasure.position?.toLocaleString() ?? "None yet"),
    ),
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
            Memories: links(erasure.memories),
            Decisions: links(erasure.decisions),
            "Kept their text": links(erasure.kept_decisions),
            "Surviving sources": links(erasure.surviving_sources),
            "Signed with": certificate && h("code", "", certificate.public_key),
          }),
        ),
      ),
    ),
  ];
}
