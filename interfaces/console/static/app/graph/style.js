// How the graph is drawn, in the colours of the page's theme.

import { h } from "../dom.js";
import { NODE } from "./layout.js";

/** @import { EdgeSingular } from "cytoscape" */

const TONES = ["good", "warn", "bad", "wait", "info", "past"];

/** A canvas cannot use CSS variables, so an element resolves each. @param {string} name */
function colour(name) {
  const probe = document.body.appendChild(h("i"));
  probe.style.color = `var(--${name})`;
  const { color } = getComputedStyle(probe);
  probe.remove();
  return color;
}

/** @param {boolean} isLarge Curves and arrowheads cost more than they show among hundreds of links. */
export function stylesheet(isLarge) {
  const rules = {
    node: {
      ...NODE,
      shape: isLarge ? "rectangle" : "round-rectangle",
      color: colour("ink"),
      "font-family": getComputedStyle(document.body).fontFamily,
      "font-size": 12.5,
      "line-height": 1.25,
      "text-valign": "center",
      "text-wrap": "wrap",
      "text-max-width": NODE.width - 20,
      "border-width": 1.5,
    },
    "node.decision": { shape: "cut-rectangle", "font-weight": 600, "border-width": 2.5 },
    // From afar there is no text to read, so the status takes the whole node.
    ...Object.fromEntries(
      TONES.map((tone) => [
        `node.${tone}`,
        { "background-color": colour(`${tone}-bright`), "border-color": colour(tone) },
      ]),
    ),
    ...Object.fromEntries(
      TONES.map((tone) => [`node.detailed.${tone}`, { "background-color": colour(`${tone}-soft`) }]),
    ),
    "node.detailed": { label: "data(label)" },
    "node.possible": { "border-style": "dashed" },
    // In a wrapped column, a link does not reach its node.
    "node.linked.wrapped": { "border-color": colour("accent"), "border-width": 3 },
    "node.chosen": { "outline-width": 3, "outline-offset": 3, "outline-color": colour("accent") },
    edge: {
      width: 1.5,
      "curve-style": isLarge ? "haystack" : "bezier",
      "haystack-radius": 0,
      "line-color": colour("link"),
      "target-arrow-color": colour("link"),
      "target-arrow-shape": isLarge ? "none" : "triangle",
      "source-endpoint": "90deg",
      "target-endpoint": "270deg",
    },
    "edge[bow != 0]": isLarge
      ? {}
      : {
          "curve-style": "unbundled-bezier",
          "control-point-distances": "data(bow)",
          "source-endpoint": "outside-to-node",
          "target-endpoint": "outside-to-node",
        },
    "edge.wrapped": {
      "curve-style": "straight",
      "source-endpoint": (/** @type {EdgeSingular} */ edge) => `${edge.data("start")}px 0px`,
      "target-endpoint": (/** @type {EdgeSingular} */ edge) => `${edge.data("end")}px 0px`,
    },
    "edge.inferred": {
      "line-style": "dashed",
      "line-dash-pattern": [12, 4],
      "line-color": colour("wait"),
      "target-arrow-color": colour("wait"),
    },
    "edge.possible": { "line-style": "dashed" },
    "edge.superseded": { "line-style": "dotted", width: 2 },
    "edge.near": {
      width: isLarge ? 4 : 1.5,
      "line-color": colour("accent"),
      "target-arrow-color": colour("accent"),
      "z-index": 1,
    },
    ".faded": { opacity: 0.18 },
  };
  return /** @type {import("cytoscape").StylesheetJson} */ (
    Object.entries(rules).map(([selector, style]) => ({ selector, style }))
  );
}
