// The graph around a memory or a decision, from sources through derivatives to decisions.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { badge, card, crumbs, details, heading, input, notice, time } from "../parts/blocks.js";
import { decisionRow } from "../parts/decision.js";
import { filters } from "../parts/filters.js";
import { addressOf, excerpt, memoryRow } from "../parts/memory.js";
import { empty, region } from "../parts/states.js";
import { count, shortened } from "../words.js";

/** @import { Schemas } from "../api.js" */
/** @import { Page } from "../router.js" */

const MOST_NODES = 2000;
const SUGGESTED = 8;

/** @type {Page} */
export async function lineageStartPage({ signal }) {
  let query = "";
  const results = region(() => startingPoints(query));
  return [
    heading("Lineage", "Choose a memory or a decision, to see all that led to it and all that it led to."),
    filters({
      label: "Search memories and decisions",
      values: {},
      fields: [],
      signal,
      onChange: (values) => {
        query = values.query ?? "";
        results.reload();
      },
    }),
    results.element,
  ];
}

/** @param {string} query */
async function startingPoints(query) {
  const limit = SUGGESTED;
  const [{ decisions }, memories] = await Promise.all([
    call("decisions", { matching: query || undefined, limit }),
    query
      ? call("recall", { query, limit, status: ["active", "needs_review", "superseded", "retracted"] })
      : call("review_queue", { limit, per_group: 1 }).then(({ groups }) =>
          groups.map((group) => group.origin ?? group.items[0].memory),
        ),
  ]);
  if (!decisions.length && !memories.length) {
    return h(
      "div",
      "card",
      query
        ? empty("search", "Nothing matches", "Try other words.")
        : empty(
            "lineage",
            "Search for a starting point",
            "Decisions, and corrections that reached other memories, are suggested here once there are some.",
          ),
    );
  }
  /** @param {HTMLAnchorElement} row @param {string} id */
  const toGraph = (row, id) => Object.assign(row, { href: `#/lineage/${id}` });
  return h(
    "div",
    "columns",
    memories.length > 0 &&
      card(
        query ? "Memories" : "Changes that reached other memories",
        "",
        h(
          "div",
          "rows",
          memories.map((memory) => toGraph(memoryRow(memory), memory.id)),
        ),
      ),
    decisions.length > 0 &&
      card(
        query ? "Decisions" : "Latest decisions",
        "",
        h(
          "div",
          "rows",
          decisions.map((decision) => toGraph(decisionRow(decision), decision.id)),
        ),
      ),
  );
}

/** @type {Page} */
export async function lineagePage({ id, signal }) {
  const [lineage, { Graph }] = await Promise.all([
    call("lineage", { id, limit: MOST_NODES }),
    import("../graph/graph.js"),
  ]);
  if (signal.aborted) return null;
  const { nodes, edges } = lineage;
  const byId = new Map(nodes.map((node) => [node.id, node]));
  const inspector = h("div", { class: "inspector", "aria-live": "polite" });
  const canvas = h("div", {
    class: "canvas",
    tabindex: 0,
    role: "application",
    "aria-label": "Lineage graph. Arrow keys move between nodes, and Enter opens one.",
  });
  const graph = new Graph(canvas, lineage, signal, {
    onSelect: (selected) => fill(inspector, inspect(byId.get(selected) ?? nodes[0], id)),
    onOpen: (opened) => (location.hash = addressOf(opened)),
  });
  const matches = h("output", "muted");
  const finder = input("find", {
    type: "search",
    placeholder: "Find in the graph",
    "aria-label": "Find in the graph",
    oninput: () => {
      const found = graph.find(finder.value);
      fill(matches, finder.value && count(found, "match", "matches"));
    },
    onkeydown: (event) => event.key === "Enter" && graph.goToNextMatch(),
  });
  /** @param {string} label @param {string} title @param {() => void} onclick */
  const tool = (label, title, onclick) => h("button", { title, "aria-label": title, onclick }, label);
  const decisions = nodes.filter((node) => node.type === "decision").length;
  return [
    crumbs("lineage", id),
    heading(
      shortened(byId.get(id)?.label ?? "Lineage", 90),
      `${count(nodes.length - decisions, "memory")}, ${count(decisions, "decision")} and ${count(edges.length, "link")}. Influence runs from left to right.`,
    ),
    lineage.truncated &&
      notice(
        "warn",
        `These are the nearest ${count(nodes.length, "node")}. Centre on one at the edge to go further.`,
      ),
    h(
      "div",
      "card graph",
      h(
        "div",
        "toolbar",
        finder,
        matches,
        h(
          "div",
          "actions",
          tool("−", "Zoom out", () => graph.zoomBy(1 / 1.5)),
          tool("+", "Zoom in", () => graph.zoomBy(1.5)),
          tool("Fit", "Fit the whole graph", () => graph.fit()),
        ),
      ),
      canvas,
      legend(nodes),
      inspector,
    ),
  ];
}

/** @param {Schemas["Node"][]} nodes */
function legend(nodes) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const { status } of nodes) totals.set(status, (totals.get(status) ?? 0) + 1);
  const lines = { cited: "cited or served", possible: "possible", replaced: "replaced by" };
  return h(
    "div",
    "legend",
    [...totals].map(([status, total]) => h("span", "", badge(status), " ", total.toLocaleString())),
    h(
      "span",
      "lines",
      Object.entries(lines).map(([style, label]) => h("span", "", h("i", `line ${style}`), label)),
    ),
  );
}

/** @param {Schemas["Node"]} node @param {string} centre */
function inspect(node, centre) {
  return [
    h(
      "div",
      "body",
      excerpt(node.label),
      details(
        badge(node.status),
        node.kind ?? "decision",
        node.actor,
        node.scope,
        node.source,
        time(node.at),
        node.possible && "reached only by a possible link",
      ),
    ),
    h(
      "div",
      "actions",
      node.id !== centre && h("a", { class: "button", href: `#/lineage/${node.id}` }, "Centre here"),
      h("a", { class: "button primary", href: addressOf(node.id) }, `Open ${node.type}`),
    ),
  ];
}
