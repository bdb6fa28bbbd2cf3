// A part of a page that loads, and then keeps itself up to date.

import { ApiError } from "../api.js";
import { fill, h } from "../dom.js";
import { countOf, inTurn, on } from "../live.js";
import { redraw } from "../redraw.js";
import { session } from "../session.js";
import { failure } from "./states.js";

/** @import { Child } from "../dom.js" */
/** @typedef {{ element: HTMLElement, reload: () => Promise<unknown>, refresh: () => Promise<unknown>, loaded: Promise<unknown> }} Region */

/** @type {WeakMap<Element, () => void>} */
const catchUps = new WeakMap();
/** @type {Set<Promise<unknown>>} */
const loading = new Set();

for (const happening of /** @type {const} */ (["change", "erasure", "tick"])) {
  on(happening, () => document.querySelectorAll("[data-live]").forEach((each) => catchUps.get(each)?.()));
}

/** Resolves once all that a person is waiting for has been drawn. */
export async function settled() {
  while (loading.size) await Promise.all(loading);
}

/**
 * It is drawn again only when its data differ, and drops an answer that is late. Make a form or another region
 * outside `draw`, and place it there: it then keeps its state.
 * @template Data
 * @param {() => Promise<Data>} fetch Its result must be plain JSON.
 * @param {(data: Data) => Child} draw
 * @param {HTMLElement} element
 * @param {"change" | "erasure" | "tick"} follows
 * @returns {Region} `reload` is for when a person asks: it shows that it is busy, and always draws.
 */
export function region(fetch, draw, element = h("div"), follows = "change") {
  let [latest, fetchedAt, drawn] = [0, 0, ""];
  /** @type {Promise<unknown>} */
  let asked;
  const load = async () => {
    const turn = ++latest;
    fetchedAt = countOf(follows);
    try {
      const data = await fetch();
      if (turn !== latest) return;
      const version = JSON.stringify([data, session]);
      if (version !== drawn) redraw(element, () => draw(data));
      drawn = version;
    } catch (error) {
      if (turn !== latest) return;
      const isAway = error instanceof ApiError && error.code === "unavailable";
      if (isAway) fetchedAt = NaN;
      // What is there stays while the server is away, which the sidebar shows. The next tick tries again.
      if (isAway && !element.ariaBusy) return;
      drawn = "";
      redraw(element, () => failure(error, reload));
    }
    element.ariaBusy = null;
  };
  const reload = () => {
    element.ariaBusy = "true";
    // The same data may now be drawn differently, as when a list shows its last row.
    drawn = "";
    /** @type {Promise<unknown>} */
    const work = load().finally(() => loading.delete(work));
    loading.add(work);
    return (asked = work);
  };
  const refresh = inTurn(() => asked.then(load));
  element.dataset.live = "";
  catchUps.set(element, () => fetchedAt === countOf(follows) || refresh());
  fill(
    element,
    h("div", { class: "skeleton", role: "progressbar", "aria-label": "Loading" }, h("i"), h("i"), h("i")),
  );
  return { element, reload, refresh, loaded: reload() };
}
