// Where the ledger stands: positions, lag, the chain, and who may do what.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { inTurn, on } from "../live.js";
import { badge, card, facts, heading, notice, stat, table, time, toneOf } from "../parts/blocks.js";
import { action, messageOf, region } from "../parts/states.js";
import { weeklyCheck } from "../parts/weekly-check.js";
import { session } from "../session.js";
import { capitalized, count } from "../words.js";

/** @import { Actor, Schemas } from "../api.js" */

/** @type {import("../router.js").Page} */
export async function healthPage({ signal }) {
  // Apart from the rest, which must not wait for a broker that is away.
  const lag = region(lagFigure, h("div", "live"));
  const standing = region(
    async () => {
      const status = await call("status");
      return [figures(status, lag.element), byStatus(status.memories)];
    },
    h("div", "page live"),
  );
  on("change", inTurn(standing.reload), signal);
  on("tick", inTurn(lag.reload), signal);
  const findings = h("div", "page");
  const others = region(
    async () => {
      if (!session.isOwner)
        return card(
          "Your grants",
          "An owner also sees the chain and every actor",
          actors([await call("whoami")]),
        );
      const [all, consumers, holds] = await Promise.all([call("actors"), call("consumers"), call("holds")]);
      return [
        card("Actors", all.length, actors(all)),
        h("div", "columns", consumersCard(consumers), holdsCard(holds)),
      ];
    },
    h("div", "page"),
  );
  return [
    heading("Health", `The space “${session.space}”, as it stands.`),
    standing.element,
    h("div", "columns", session.isOwner && chain(), weeklyCheck(findings)),
    findings,
    others.element,
  ];
}

/** @param {Schemas["LedgerStatus"]} status @param {HTMLElement} lag */
function figures({ position, backend, search }, lag) {
  return h(
    "div",
    "stats",
    stat("Position", position.toLocaleString(), "Events in the log"),
    lag,
    stat("Back end", capitalized(backend), backend === "cluster" ? "Kafka, Faust and PostgreSQL" : "SQLite"),
    stat(
      "Search",
      capitalized(search.mode),
      capitalized(search.reason ?? `${count(search.waiting, "memory")} yet to be embedded`),
    ),
  );
}

const lagFigure = () =>
  call("lag").then(
    ({ records }) =>
      stat(
        "Lag",
        records ? count(records, "record") : "None",
        records ? "In Kafka, and not yet folded" : "Every write has been folded",
      ),
    (error) => stat("Lag", "Unknown", messageOf(error)),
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
  const rows = consumers.map(({ name, through, unacknowledged: { length } }) => [
    name,
    through.toLocaleString(),
    length ? badge(`${count(length, "erasure")} behind`, "warn") : badge("up to date", "good"),
  ]);
  return card(
    "Consumers",
    "",
    rows.length
      ? table(["Name", "Position", "State"], rows)
      : h("p", "stack muted", "None is registered, so no erasure waits for one."),
  );
}

/** @param {Schemas["Hold"][]} holds */
function holdsCard(holds) {
  const rows = holds.map((hold) => [hold.reason ?? hold.id, hold.placed_by, time(hold.placed_at)]);
  return card(
    "Legal holds",
    "",
    rows.length ? table(["Reason", "Placed by", "Since"], rows) : h("p", "stack muted", "None is in force."),
  );
}
