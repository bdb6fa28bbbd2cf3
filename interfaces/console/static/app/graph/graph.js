// A lineage on a canvas, with panning, zooming, finding, and moving by keyboard.

import cytoscape from "../../vendor/cytoscape/cytoscape.esm.min.mjs";
import { debounced } from "../dom.js";
import { toneOf } from "../parts/blocks.js";
import { shortened } from "../words.js";
import { bow, layOut, NODE } from "./layout.js";
import { stylesheet } from "./style.js";

/** @import { NodeSingular } from "cytoscape" */

const LARGE_FROM_ELEMENTS = 400;
const LABEL_LENGTH = 64;
const PADDING = 32;
const SETTLING_MILLISECONDS = 80;
const ZOOM = { least: 0.002, labelled: 0.45, readable: 0.8, fitted: 1.15, most: 2.5 };

export class Graph {
  #cy;
  #onSelect;
  /** @type {NodeSingular} */
  #current;
  /** @type {NodeSingular[]} */
  #matches = [];

  /**
   * @param {HTMLElement} container
   * @param {import("./layout.js").Lineage} lineage
   * @param {AbortSignal} signal Disposes of it.
   * @param {{ onSelect: (id: string) => void, onOpen: (id: string) => void }} listeners
   */
  constructor(container, lineage, signal, { onSelect, onOpen }) {
    const isLarge = lineage.nodes.length + lineage.edges.length >= LARGE_FROM_ELEMENTS;
    const cy = cytoscape({
      elements: elementsOf(lineage, isLarge),
      layout: { name: "preset", fit: false },
      style: stylesheet(isLarge),
      styleEnabled: true,
      textureOnViewport: isLarge,
      minZoom: ZOOM.least,
      maxZoom: ZOOM.most,
      autoungrabify: true,
      autounselectify: true,
      boxSelectionEnabled: false,
    });
    this.#cy = cy;
    this.#onSelect = onSelect;
    this.#current = cy.getElementById(lineage.id);

    cy.on("tap", "node", (event) => this.#choose(event.target));
    cy.on("dbltap", "node", (event) => onOpen(event.target.id()));
    if (isLarge)
      cy.on(
        "viewport resize",
        debounced(() => signal.aborted || this.#detailWhatIsInView(), SETTLING_MILLISECONDS),
      );
    container.addEventListener("keydown", (event) => {
      if (event.key === "Enter") return onOpen(this.#current.id());
      if (!event.key.startsWith("Arrow") || event.altKey) return;
      event.preventDefault();
      this.#goTo(this.#beside(event.key));
    });
    document.addEventListener("themechange", () => cy.style(stylesheet(isLarge)), { signal });

    // The container has no size until it is on the page.
    const placed = new ResizeObserver(() => {
      if (!container.clientWidth) return;
      placed.disconnect();
      cy.mount(container);
      this.fit();
      cy.one("render", () => (container.dataset.drawn = String(cy.nodes().length)));
    });
    placed.observe(container);
    signal.addEventListener("abort", () => {
      placed.disconnect();
      cy.destroy();
    });
    this.#choose(this.#current);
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
      node.addClass("chosen").connectedEdges().addClass("near");
    });
    this.#current = node;
    this.#onSelect(node.id());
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

  /** Left and right follow a link; up and down stay in the column. @param {string} key */
  #beside(key) {
    const here = this.#current.position();
    /** @param {NodeSingular} node */
    const offset = (node) => ({ x: node.position().x - here.x, y: node.position().y - here.y });
    /** @param {NodeSingular} node */
    const distance = (node) => Math.hypot(offset(node).x, offset(node).y);
    const direction = key === "ArrowUp" ? -1 : 1;
    const candidates =
      key === "ArrowLeft"
        ? this.#current.incomers().nodes()
        : key === "ArrowRight"
          ? this.#current.outgoers().nodes()
          : this.#cy
              .nodes()
              .filter((node) => offset(node).x === 0 && Math.sign(offset(node).y) === direction);
    return candidates
      .toArray()
      .sort((a, b) => distance(a) - distance(b))
      .at(0);
  }
}

/** @param {import("./layout.js").Lineage} lineage @param {boolean} isLarge */
function elementsOf(lineage, isLarge) {
  const places = layOut(lineage);
  const placeOf = (/** @type {string} */ id) => places.get(id) ?? { x: 0, y: 0 };
  return {
    nodes: lineage.nodes.map(({ id, label, type, status, actor, possible }) => ({
      data: {
        id,
        label: shortened(label ?? "Erased", LABEL_LENGTH),
        words: `${id} ${label ?? ""} ${actor} ${status}`.toLowerCase(),
      },
      position: placeOf(id),
      classes: `${type} ${toneOf(status)} ${isLarge ? "" : "detailed"} ${possible ? "possible" : ""}`,
    })),
    edges: lineage.edges.map(({ source, target, type, possible }) => ({
      data: { source, target, bow: bow(placeOf(source), placeOf(target)) },
      classes: `${type} ${possible ? "possible" : ""}`,
    })),
  };
}
