// A person's place on each page: filters, forms, tabs, selections and scroll.
// What was typed stays in the tab's session storage, since an address or a history entry outlives an erasure.

import { debounced } from "./dom.js";

const PREFIX = "mnemolog.place ";
const SCROLLING_MILLISECONDS = 150;

// A page that is still loading is at its top, which must not replace the place to return to.
let isReturning = false;

export const currentAddress = () => location.hash || "#/memories";

/**
 * A value that belongs to an address, and is there again on coming back or reloading.
 * @template Value
 * @param {string} name @param {Value} initial
 * @returns {{ value: Value }}
 */
export function kept(name, initial, address = currentAddress()) {
  const key = `${PREFIX}${address} ${name}`;
  /** @type {Value} */
  let value = JSON.parse(sessionStorage.getItem(key) ?? "null") ?? initial;
  return {
    get value() {
      return value;
    },
    set value(next) {
      value = next;
      sessionStorage.setItem(key, JSON.stringify(next));
    },
  };
}

/** Attributes for a link that opens a page at a place. @param {string} href @param {Record<string, unknown>} place */
export function leadingTo(href, place) {
  const onclick = () => {
    forgetPlaces(`${href} `);
    for (const [name, value] of Object.entries(place)) kept(name, value, href).value = value;
  };
  return { href, onclick };
}

export function forgetPlaces(address = "") {
  for (const key of Object.keys(sessionStorage)) {
    if (key.startsWith(PREFIX + address)) sessionStorage.removeItem(key);
  }
}

/** Notes in the history entry how far the page is scrolled, and which link has the focus. */
export function trackScroll() {
  history.scrollRestoration = "manual";
  const note = () => {
    const link = document.activeElement?.closest("main a")?.getAttribute("href");
    if (!isReturning) history.replaceState({ top: scrollY, link }, "");
  };
  addEventListener("scroll", debounced(note, SCROLLING_MILLISECONDS));
  addEventListener("click", note, { capture: true });
}

/**
 * Once a page has been drawn, goes to the place that its history entry has, if it is one that is returned to.
 * @param {Promise<unknown>} drawn @param {AbortSignal} leaving
 */
export async function returnOnce(drawn, leaving) {
  const place = history.state;
  isReturning = Boolean(place);
  await drawn;
  if (leaving.aborted) return;
  if (place) returnTo(place);
  isReturning = false;
}

/** @param {{ top: number, link?: string }} place As `trackScroll` noted it. */
function returnTo({ top, link }) {
  const links = [...(document.querySelector("main")?.querySelectorAll("a") ?? [])];
  links.find(({ hash }) => hash === link)?.focus({ preventScroll: true });
  // In a narrow window the list scrolls by itself.
  document.querySelector("button.row[aria-current]")?.scrollIntoView({ block: "nearest" });
  scrollTo(0, top);
}
