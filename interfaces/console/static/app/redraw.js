// Replaces what an element holds, and leaves the focus and the scroll where they were.

import { fill } from "./dom.js";

const CONTROLS = "a, button, input, select, textarea, summary, [tabindex]";
const SCROLLERS = ".diff, .text, .table, .tabs";

/** What makes an element the same one after a redraw. @param {Element} element */
const identity = (element) =>
  ["data-key", "href", "name"].map((name) => element.getAttribute(name)).find(Boolean) ?? element.textContent;

/** Returns a way to find an element, or its like, later. @param {Element} element @param {string} selector */
function bookmark(element, selector) {
  const wanted = identity(element);
  const alike = () => [...document.querySelectorAll(selector)].filter((each) => identity(each) === wanted);
  const rank = alike().indexOf(element);
  return () => (element.isConnected ? element : (alike()[rank] ?? alike().at(-1)));
}

/** Returns what gives the focus back, if it has been lost by then. */
export function holdFocus() {
  const focused = document.activeElement;
  const find = focused?.matches(CONTROLS) ? bookmark(focused, CONTROLS) : () => null;
  return () => {
    const again = document.activeElement === document.body && find();
    if (again instanceof HTMLElement) again.focus({ preventScroll: true });
  };
}

/** So that rows which arrive above do not push away the one being read. @param {Element} parent */
function holdRow(parent) {
  const rows = scrollY > 0 ? [...parent.querySelectorAll(".row")] : [];
  const row = rows.find((each) => each.getBoundingClientRect().bottom > 0);
  const top = row?.getBoundingClientRect().top ?? Infinity;
  if (!row || top > innerHeight) return () => {};
  const find = bookmark(row, ".row");
  return () => scrollBy(0, (find()?.getBoundingClientRect().top ?? top) - top);
}

/** @param {Element} parent */
function holdInnerScroll(parent) {
  const scrolled = [...parent.querySelectorAll(SCROLLERS)]
    .filter(({ scrollTop, scrollLeft }) => scrollTop || scrollLeft)
    .map((each) => ({ find: bookmark(each, SCROLLERS), top: each.scrollTop, left: each.scrollLeft }));
  return () => scrolled.forEach(({ find, top, left }) => find()?.scrollTo(left, top));
}

/** @param {Element} parent @param {() => import("./dom.js").Child} draw It may reuse what `parent` holds. */
export function redraw(parent, draw) {
  const restorers = [holdFocus(), holdRow(parent), holdInnerScroll(parent)];
  fill(parent, draw());
  for (const restore of restorers) restore();
}
