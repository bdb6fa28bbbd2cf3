// Places nodes in columns, each to the right of all that it rests on.
// Cytoscape's own layouts either ignore direction or set a wide fan-out in one endless line; this wraps it.

/** @typedef {import("../api.js").Schemas["Lineage"]} Lineage */
/**
 * @typedef {object} Place
 * @property {number} x
 * @property {number} y
 * @property {number} column
 * @property {number} order In its column.
 * @property {number} left The x of its column's first node in a row.
 * @property {number} right That of the last.
 */

export const NODE = { width: 176, height: 62 };
const STEP = { x: NODE.width + 56, wrapped: NODE.width + 12, y: NODE.height + 18 };
const UNWRAPPED_ROWS = 12;

/** @param {Lineage} lineage */
export function layOut(lineage) {
  const { columns, sources } = inColumns(lineage);
  const mostRows = Math.max(UNWRAPPED_ROWS, Math.ceil(Math.sqrt(1.3 * lineage.nodes.length)));
  /** @type {Record<string, Place>} */
  const places = {};
  let x = 0;
  for (const [column, ids] of columns.entries()) {
    // Each goes level with its sources, as far as there is room, which keeps links from crossing.
    const level = (/** @type {string} */ id) =>
      mean((sources.get(id) ?? []).map((source) => places[source]?.y ?? 0));
    const wanted = ids.map((id) => ({ id, y: level(id) })).sort((a, b) => a.y - b.y);
    const wraps = Math.ceil(wanted.length / mostRows);
    const span = { column, left: x, right: x + (wraps - 1) * STEP.wrapped };
    if (wraps > 1) {
      const top = (-(Math.ceil(wanted.length / wraps) - 1) * STEP.y) / 2;
      wanted.forEach(
        ({ id }, at) =>
          (places[id] = {
            ...span,
            order: at,
            x: x + (at % wraps) * STEP.wrapped,
            y: top + Math.floor(at / wraps) * STEP.y,
          }),
      );
    } else {
      let floor = -Infinity;
      const spread = wanted.map(({ y }) => (floor = Math.max(y, floor + STEP.y)));
      const drift = mean(spread) - mean(wanted.map(({ y }) => y));
      wanted.forEach(({ id }, at) => (places[id] = { ...span, order: at, x, y: spread[at] - drift }));
    }
    x = span.right + STEP.x;
  }
  return places;
}

/**
 * A link bows to pass the columns between its ends: away from the middle, and more for each. At a wrapped column
 * it ends at the edge of its node's row, since one that ran on behind the neighbours would seem to join them.
 * @param {Place} from @param {Place} to
 */
export function route(from, to) {
  const passed = Math.abs(to.column - from.column) - 1;
  return {
    bow: passed > 0 ? (from.y + to.y > 0 ? 1 : -1) * STEP.y * Math.min(passed + 1.5, 4) : 0,
    isWrapped: from.x !== from.right || to.x !== to.left,
    // From the middle of each node.
    start: from.right - from.x + NODE.width / 2,
    end: to.left - to.x - NODE.width / 2,
  };
}

/** @param {Lineage} lineage */
function inColumns({ nodes, edges }) {
  /** @type {Map<string, string[]>} */
  const sources = new Map(nodes.map(({ id }) => [id, []]));
  /** @type {Map<string, string[]>} */
  const targets = new Map(nodes.map(({ id }) => [id, []]));
  for (const { source, target } of edges) {
    sources.get(target)?.push(source);
    targets.get(source)?.push(target);
  }
  /** @type {Map<string, number>} */
  const ranks = new Map();
  const unplaced = new Map([...sources].map(([id, { length }]) => [id, length]));
  /** @param {string} first */
  const placeFrom = (first) => {
    const ready = [first];
    for (const id of ready) {
      if (ranks.has(id)) continue;
      ranks.set(id, 1 + Math.max(-1, ...(sources.get(id) ?? []).map((source) => ranks.get(source) ?? -1)));
      for (const target of targets.get(id) ?? []) {
        unplaced.set(target, (unplaced.get(target) ?? 0) - 1);
        if (unplaced.get(target) === 0) ready.push(target);
      }
    }
  };
  const oldestFirst = nodes.toSorted((a, b) => a.position - b.position).map(({ id }) => id);
  oldestFirst.filter((id) => !sources.get(id)?.length).forEach(placeFrom);
  // What is left is in a cycle, as when a decision is served what was written under it. Age breaks that.
  oldestFirst.forEach(placeFrom);

  /** @type {string[][]} */
  const columns = [];
  for (const id of oldestFirst) {
    const next = (targets.get(id) ?? []).map((target) => ranks.get(target) ?? 0);
    // A root stands just before its first use, so that its link does not cross the whole graph.
    const rank = !sources.get(id)?.length && next.length ? Math.min(...next) - 1 : (ranks.get(id) ?? 0);
    (columns[rank] ??= []).push(id);
  }
  return { columns: columns.filter(Boolean), sources };
}

/** @param {number[]} numbers */
const mean = (numbers) => numbers.reduce((sum, number) => sum + number, 0) / (numbers.length || 1);
