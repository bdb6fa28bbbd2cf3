// A lineage on a canvas, with panning, zooming, finding, and moving by keyboard.

import cytoscape from "../../vendor/cytoscape/cytoscape.esm.min.mjs";
import { debounced } from "../dom.js";
import { toneOf } from "../parts/blocks.js";
import { shortened } from "../words.js";
import { layOut, NODE, route } from "./layout.js";
import { stylesheet } from "./style.js";

/** @import { NodeSingular } from "cytoscape" */
/** @typedef {import("./layout.js").Lineage} Lineage */
/** @typedef {{ chosen: string, zoom?: number, pan?: { x: number, y: number } }} View */

const LARGE_FROM_ELEMENTS = 400;
const LABEL_LENGTH = 64;
const PADDING = 32;
const SETTLING_MILLISECONDS = 80;
const ZOOM = { least: 0.002, labelled: 0.45, readable: 0.8, fitted: 1.15, most: 2.5 };

export class Graph {
  #cy;
  #view;
  #onSelect;
  #isLarge = false;
  /** @type {NodeSingular[]} */
  #matches = [];

  /**
   * @param {HTMLElement} container
   * @param {{ value: View }} view Where it starts, and is noted as it moves.
   * @param {AbortSignal} signal Disposes of it.
   * @param {{ onSelect: (node: Lineage["nodes"][number]) => void, onOpen: (id: string) => void }} listeners
   */
  constructor(container, view, signal, { onSelect, onOpen }) {
    const cy = cytoscape({
      container,
      layout: { name: "preset", fit: false },
      textureOnViewport: true,
      minZoom: ZOOM.least,
      maxZoom: ZOOM.most,
      autoungrabify: true,
      autounselectify: true,
      boxSelectionEnabled: false,
    });
    this.#cy = cy;
    this.#view = view;
    this.#onSelect = onSelect;

    cy.on("tap", "node", (event) => this.#choose(event.target));
    cy.on("dbltap", "node", (event) => onOpen(event.target.id()));
    container.addEventListener("keydown", (event) => {
      if (event.key === "Enter") return onOpen(this.#current.id());
      if (!event.key.startsWith("Arrow") || event.altKey) return;
      event.preventDefault();
      this.#goTo(this.#beside(event.key));
    });
    document.addEventListener("themechange", () => cy.style(stylesheet(this.#isLarge)), { signal });

    const settle = () => {
      if (signal.aborted) return;
      view.value = { ...view.value, zoom: cy.zoom(), pan: { ...cy.pan() } };
      this.#detailWhatIsInView();
    };
    // The container has no size until it is on the page.
    const placed = new ResizeObserver(() => {
      if (!container.clientWidth) return;
      placed.disconnect();
      const { zoom, pan } = view.value;
      cy.resize();
      cy.on("render", () => (container.dataset.drawn = String(cy.nodes().length)));
      cy.on("viewport resize", debounced(settle, SETTLING_MILLISECONDS));
      if (zoom && pan) cy.viewport({ zoom, pan });
      else this.fit();
    });
    placed.observe(container);
    signal.addEventListener("abort", () => {
      placed.disconnect();
      cy.destroy();
    });
  }

  get #current() {
    return /** @type {NodeSingular} */ (this.#cy.getElementById(this.#view.value.chosen));
  }

  /** In place of what it showed, from the same point of view. @param {Lineage} lineage */
  show(lineage) {
    const cy = this.#cy;
    this.#isLarge = lineage.nodes.length + lineage.edges.length >= LARGE_FROM_ELEMENTS;
    cy.elements().remove();
    cy.style(stylesheet(this.#isLarge));
    cy.add(elementsOf(lineage, this.#isLarge));
    this.#choose(this.#current.length ? this.#current : cy.getElementById(lineage.id));
    this.#detailWhatIsInView();
  }

  fit() {
    this.#cy.fit(undefined, PADDING);
    if (this.#cy.zoom() > ZOOM.fitted) this.#cy.zoom(ZOOM.fitted).center();
  }

  /** @param {number} factor */
  zoomBy(factor) {
    const cy = this.#cy;
    cy.zoom({ level: cy.zoom() * factor, renderedPosition: { x: cy.width() / 2, y: cy.height() / 2 } });
  }

  /** Fades all that does not hold the text, and returns how many nodes do. @param {string} text */
  find(text) {
    const wanted = text.trim().toLowerCase();
    const found = this.#cy.nodes().filter((node) => node.data("words").includes(wanted));
    this.#cy.batch(() => {
      this.#cy.nodes().difference(found).addClass("faded");
      found.removeClass("faded");
    });
    this.#matches = wanted ? found.nodes().toArray() : [];
    return found.length;
  }

  goToNextMatch() {
    const at = this.#matches.findIndex((node) => node.same(this.#current));
    this.#goTo(this.#matches[(at + 1) % this.#matches.length]);
  }

  /** Setting text is most of the cost of a node, so a large graph labels only those that can be read. */
  #detailWhatIsInView() {
    if (!this.#isLarge) return;
    const cy = this.#cy;
    const { x1, x2, y1, y2 } = cy.extent();
    const readable = cy.nodes().filter((node) => {
      const { x, y } = node.position();
      const isInView =
        x > x1 - NODE.width && x < x2 + NODE.width && y > y1 - NODE.height && y < y2 + NODE.height;
      return isInView && cy.zoom() >= ZOOM.labelled;
    });
    cy.batch(() => {
      cy.nodes(".detailed").difference(readable).removeClass("detailed");
      readable.addClass("detailed");
    });
  }

  /** @param {NodeSingular} node */
  #choose(node) {
    this.#cy.batch(() => {
      this.#current.removeClass("chosen").connectedEdges().removeClass("near");
      this.#cy.nodes(".linked").removeClass("linked");
      node.neighborhood().nodes().addClass("linked");
      node.addClass("chosen").connectedEdges().addClass("near");
    });
    this.#view.value = { ...this.#view.value, chosen: node.id() };
    this.#onSelect(node.data("node"));
  }

  /** Chooses a node, and brings it into view at a size that can be read. @param {NodeSingular} [node] */
  #goTo(node) {
    if (!node) return;
    this.#choose(node);
    const [view, box] = [this.#cy.extent(), node.boundingBox()];
    const isInView = box.x1 > view.x1 && box.x2 < view.x2 && box.y1 > view.y1 && box.y2 < view.y2;
    if (this.#cy.zoom() < ZOOM.readable) this.#cy.zoom(ZOOM.readable).center(node);
    else if (!isInView) this.#cy.center(node);
  }

  /**
   * Up and down go through a column, wrapped or not. Left and right go to the next column, by a link if there is
   * one. So every node can be reached.
   * @param {string} key
   */
  #beside(key) {
    const current = this.#current;
    const by = key === "ArrowUp" || key === "ArrowLeft" ? -1 : 1;
    const isVertical = key === "ArrowUp" || key === "ArrowDown";
    const column = this.#cy
      .nodes()
      .toArray()
      .filter((node) => node.data("column") === current.data("column") + (isVertical ? 0 : by));
    if (isVertical) return column.find((node) => node.data("order") === current.data("order") + by);
    const neighbours = current.neighborhood();
    const linked = column.filter((node) => neighbours.has(node));
    /** @param {NodeSingular} node */
    const distance = (node) =>
      Math.hypot(node.position().x - current.position().x, node.position().y - current.position().y);
    return (linked.length ? linked : column).sort((a, b) => distance(a) - distance(b)).at(0);
  }
}

/** @param {Lineage} lineage @param {boolean} isLarge */
function elementsOf(lineage, isLarge) {
  const places = layOut(lineage);
  return {
    nodes: lineage.nodes.map((node) => {
      const { id, label, type, status, actor, possible } = node;
      const { x, y, column, order, left, right } = places[id];
      return {
        data: {
          ...{ id, node, column, order },
          label: shortened(label ?? "Erased", LABEL_LENGTH),
          words: `${id} ${label ?? ""} ${actor} ${status}`.toLowerCase(),
        },
        position: { x, y },
        classes: `${type} ${toneOf(status)} ${isLarge ? "" : "detailed"} ${left < right ? "wrapped" : ""} ${possible ? "possible" : ""}`,
      };
    }),
    edges: lineage.edges.map(({ source, target, type, possible }) => {
      const { isWrapped, ...way } = route(places[source], places[target]);
      return {
        data: { source, target, ...way },
        classes: `${type} ${possible ? "possible" : ""} ${isWrapped ? "wrapped" : ""}`,
      };
    }),
  };
}
