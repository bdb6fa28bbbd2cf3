// The graph around a memory or a decision, from sources through derivatives to decisions.

import { call } from "../api.js";
import { fill, h } from "../dom.js";
import { addressOf } from "../ids.js";
import { badge, card, crumbs, details, heading, notice, remark, time } from "../parts/blocks.js";
import { decisionRow } from "../parts/decision.js";
import { input } from "../parts/fields.js";
import { filters } from "../parts/filters.js";
import { list } from "../parts/list.js";
import { excerpt, memoryRow } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { kept } from "../place.js";
import { redraw } from "../redraw.js";
import { count, shortened } from "../words.js";

/** @import { Schemas } from "../api.js" */
/** @import { Graph, View } from "../graph/graph.js" */
/** @import { Page } from "../router.js" */

const MOST_NODES = 2000;
const SUGGESTED = 8;

/** @type {Page} */
export function lineageStartPage({ signal }) {
  const { form, chosen } = filters("Search memories and decisions", [], signal, () =>
    [memories, decisions].forEach((each) => each.restart()),
  );
  /** @param {HTMLAnchorElement} row @param {string} id */
  const toGraph = (row, id) => Object.assign(row, { href: `#/lineage/${id}` });
  const shared = {
    step: SUGGESTED,
    ifNone: () => remark(chosen.value.query ? "Nothing matches." : "None yet. Search for a starting point."),
  };
  const memories = list({
    ...shared,
    name: "memories",
    fetch: (limit) => startingMemories(chosen.value.query, limit),
    row: (memory) => toGraph(memoryRow(memory), memory.id),
  });
  const decisions = list({
    ...shared,
    name: "decisions",
    fetch: async (limit) => (await call("decisions", { matching: chosen.value.query, limit })).decisions,
    row: (decision) => toGraph(decisionRow(decision), decision.id),
  });
  return [
    heading("Lineage", "Choose a memory or a decision, to see all that led to it and all that it led to."),
    form,
    h(
      "div",
      "columns",
      card("Memories", "Matches, or changes that reached others", memories.element),
      card("Decisions", "Newest first", decisions.element),
    ),
  ];
}

/** @param {string | undefined} query @param {number} limit */
async function startingMemories(query, limit) {
  if (query)
    return call("recall", { query, limit, status: ["active", "needs_review", "superseded", "retracted"] });
  const { groups } = await call("review_queue", { limit, per_group: 1 });
  return groups.map((group) => group.origin ?? group.items[0].memory);
}

/** @type {Page} */
export function lineagePage({ id, signal }) {
  /** @type {Graph | undefined} */
  let graph;
  const sought = kept("find", "");
  const view = kept("view", /** @type {View} */ ({ chosen: id }));
  const inspector = h("div", { class: "inspector", "aria-live": "polite" });
  const canvas = h("div", {
    class: "canvas",
    tabindex: 0,
    role: "application",
    "aria-label": "Lineage graph. Arrow keys move between nodes, and Enter opens one.",
  });
  const matches = h("output", "muted");
  const find = () => {
    const found = graph?.find(finder.value) ?? 0;
    fill(matches, finder.value && count(found, "match", "matches"));
  };
  const finder = input("find", {
    type: "search",
    value: sought.value,
    placeholder: "Find in the graph",
    "aria-label": "Find in the graph",
    oninput: () => {
      sought.value = finder.value;
      find();
    },
    onkeydown: (event) => event.key === "Enter" && graph?.goToNextMatch(),
  });
  /** @param {string} label @param {string} title @param {() => void} onclick */
  const tool = (label, title, onclick) => h("button", { title, "aria-label": title, onclick }, label);
  const tools = h(
    "div",
    "actions",
    tool("−", "Zoom out", () => graph?.zoomBy(1 / 1.5)),
    tool("+", "Zoom in", () => graph?.zoomBy(1.5)),
    tool("Fit", "Fit the whole graph", () => graph?.fit()),
  );
  const fetch = async () => {
    const [lineage, { Graph }] = await Promise.all([
      call("lineage", { id, limit: MOST_NODES }),
      import("../graph/graph.js"),
    ]);
    if (signal.aborted) return null;
    graph ??= new Graph(canvas, view, signal, {
      onSelect: (node) => redraw(inspector, () => inspect(node, id)),
      onOpen: (opened) => (location.hash = addressOf(opened)),
    });
    return lineage;
  };
  /** @param {Schemas["Lineage"]} lineage */
  const draw = (lineage) => {
    const { nodes, edges, truncated } = lineage;
    const decisions = nodes.filter((node) => node.type === "decision").length;
    graph?.show(lineage);
    if (finder.value) find();
    return [
      crumbs("lineage", id),
      heading(
        shortened(nodes.find((node) => node.id === id)?.label ?? "Lineage", 90),
        `${count(nodes.length - decisions, "memory")}, ${count(decisions, "decision")} and ${count(edges.length, "link")}. Influence runs from left to right.`,
      ),
      truncated &&
        notice(
          "warn",
          `These are the nearest ${count(nodes.length, "node")}. Centre on one at the edge to go further.`,
        ),
      h("div", "card graph", h("div", "toolbar", finder, matches, tools), canvas, legend(nodes), inspector),
    ];
  };
  return region(fetch, (lineage) => lineage && draw(lineage), h("div", "page")).element;
}

/** @param {Schemas["Node"][]} nodes */
function legend(nodes) {
  /** @type {Map<string, number>} */
  const totals = new Map();
  for (const { status } of nodes) totals.set(status, (totals.get(status) ?? 0) + 1);
  const lines = {
    cited: "cited or served",
    inferred: "inferred",
    possible: "possible",
    replaced: "replaced by",
  };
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
