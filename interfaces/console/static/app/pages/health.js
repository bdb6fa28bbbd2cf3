// Where the ledger stands: positions, lag, the chain, and who may do what.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, card, facts, heading, notice, remark, stat, table, time, toneOf } from "../parts/blocks.js";
import { idLink } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { action, messageOf } from "../parts/states.js";
import { weeklyCheck } from "../parts/weekly-check.js";
import { session } from "../session.js";
import { capitalized, count } from "../words.js";

/** @import { Actor, Schemas } from "../api.js" */

/** @type {import("../router.js").Page} */
export function healthPage({ signal }) {
  // Lag changes with no event, so these follow the clock.
  const lag = region(lagFigure, ([value, note]) => stat("Lag", value, note), h("div"), "tick");
  const standing = region(fetchStatus, (status) => figures(status, lag.element), h("div", "page"), "tick");
  const findings = h("div", "page");
  const others = region(
    async () => ({
      all: session.isOwner ? await call("actors") : [await call("whoami")],
      consumers: session.isOwner && (await call("consumers")),
      holds: session.isOfficer && (await call("holds")),
    }),
    ({ all, consumers, holds }) => [
      session.isOwner
        ? card("Actors", all.length, actors(all))
        : card("Your grants", "An owner also sees the chain and every actor", actors(all)),
      h("div", "columns", consumers && consumersCard(consumers), holds && holdsCard(holds)),
    ],
    h("div", "page"),
  );
  return [
    heading("Health", `The space “${session.space}”, as it stands.`),
    standing.element,
    h("div", "columns", session.isOwner && chain(), weeklyCheck(findings, signal)),
    findings,
    others.element,
  ];
}

/** Without the figures that differ at every call. */
async function fetchStatus() {
  const { position, backend, search, memories, unjudged, unjudged_before_upgrade, projections, stop } =
    await call("status");
  return { position, backend, search, memories, unjudged, older: unjudged_before_upgrade, projections, stop };
}

/** @param {Awaited<ReturnType<typeof fetchStatus>>} status @param {HTMLElement} lag */
function figures({ position, backend, search, memories, unjudged, older, projections, stop }, lag) {
  const views = projections.map(({ name, actor, position, lag }) => [
    name,
    actor,
    position.toLocaleString(),
    lag ? badge(`${count(lag, "memory")} behind`, "warn") : badge("up to date", "good"),
  ]);
  return [
    stop && notice("bad", stop),
    h(
      "div",
      "stats",
      stat("Position", position.toLocaleString(), "Events in the log"),
      lag,
      stat(
        "Unjudged",
        unjudged ? unjudged.toLocaleString() : "None",
        "Memories that the stream processors have yet to read",
      ),
      stat(
        "Back end",
        capitalized(backend),
        backend === "cluster" ? "Kafka, Faust and PostgreSQL" : "SQLite",
      ),
      stat(
        "Search",
        capitalized(search.mode),
        capitalized(search.reason ?? `${count(search.waiting, "memory")} yet to be embedded`),
      ),
    ),
    older > 0 &&
      notice(
        "info",
        `${count(older, "memory")} from before the upgrade will be judged once an owner runs `,
        h("code", "", "mnemolog process"),
        ".",
      ),
    byStatus(memories),
    views.length > 0 && card("Projections", "", table(["Name", "Kept by", "Position", "Lag"], views)),
  ];
}

const lagFigure = () =>
  call("lag").then(
    ({ records }) =>
      records
        ? [count(records, "record"), "In Kafka, and not yet folded"]
        : ["None", "Every write has been folded"],
    (error) => ["Unknown", messageOf(error)],
  );

/** @param {Record<string, number>} counts */
function byStatus(counts) {
  const entries = Object.entries(counts);
  const segments = entries.map(([status, number]) => {
    const segment = h("i", toneOf(status));
    segment.style.flexGrow = String(number);
    return segment;
  });
  const legend = entries.map(([status, number]) =>
    h("span", "", badge(status), " ", number.toLocaleString()),
  );
  return card(
    "Memories by status",
    "Those that you may read",
    h("div", "stack", h("div", "bar", segments), h("div", "legend", entries.length ? legend : "None yet.")),
  );
}

function chain() {
  const verdict = h(
    "div",
    { role: "status" },
    h(
      "p",
      "muted",
      "Verifying folds the whole log afresh, and compares its hash chain, the vault and the projections with what is stored.",
    ),
  );
  const verify = async () => {
    const { ok, position, head, problems, set_aside } = await call("verify");
    fill(
      verdict,
      h(
        "div",
        "page",
        ok
          ? notice("good", `The chain of ${count(position, "event")} verifies.`)
          : problems.map((problem) => notice("bad", problem)),
        facts({ Head: h("code", "", head), "Records set aside": set_aside.join(", ") }),
      ),
    );
  };
  return card("Chain", action("Verify now", verify), h("div", "stack", verdict));
}

/** @param {Actor[]} all */
function actors(all) {
  /** @param {string[]} grant */
  const scopes = (grant) =>
    grant.includes("")
      ? "Everything"
      : grant.length
        ? grant.map((scope) => h("code", "chip", scope))
        : "Nothing";
  return table(
    ["Name", "Role", "Reads", "Writes", "State"],
    all.map((actor) => [
      h("b", "", actor.name),
      actor.role,
      scopes(actor.read),
      scopes(actor.write),
      actor.paused ? badge("paused", "warn") : badge(actor.has_token ? "active" : "no token"),
    ]),
  );
}

/** @param {Schemas["Consumer"][]} consumers */
function consumersCard(consumers) {
  const rows = consumers.map(({ name, through, unacknowledged: waiting }) => [
    name,
    through.toLocaleString(),
    waiting.length
      ? [badge(`${count(waiting.length, "erasure")} behind`, "warn"), " ", idLink(waiting[0])]
      : badge("up to date", "good"),
  ]);
  return card(
    "Consumers",
    "",
    rows.length
      ? table(["Name", "Position", "State"], rows)
      : remark("None is registered, so no erasure waits for one."),
    consumers.some(({ unacknowledged }) => unacknowledged.length) &&
      remark(
        "Once its copy is erased, run ",
        h("code", "", "mnemolog acknowledge NAME ERASURE"),
        ". If it is gone for good, run ",
        h("code", "", "mnemolog remove-consumer NAME"),
        ".",
      ),
  );
}

/** @param {Schemas["Hold"][]} holds */
function holdsCard(holds) {
  const rows = holds.map((hold) => [
    hold.reason ?? hold.id,
    hold.placed_by,
    time(hold.placed_at),
    h("code", "", `mnemolog lift-hold ${hold.id}`),
  ]);
  return card(
    "Legal holds",
    "",
    rows.length ? table(["Reason", "Placed by", "Since", "To end it"], rows) : remark("None is in force."),
  );
}
