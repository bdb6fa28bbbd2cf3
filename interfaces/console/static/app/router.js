// Shows the page that the address names. An address holds only ids: a browser's history outlives an erasure.

import { fill, h } from "./dom.js";
import { on } from "./live.js";
import { decisionPage } from "./pages/decision.js";
import { decisionsPage } from "./pages/decisions.js";
import { erasurePage, erasuresPage } from "./pages/erasure.js";
import { healthPage } from "./pages/health.js";
import { inboxPage } from "./pages/inbox.js";
import { lineagePage, lineageStartPage } from "./pages/lineage.js";
import { memoriesPage } from "./pages/memories.js";
import { memoryPage } from "./pages/memory.js";
import { subjectsPage } from "./pages/subjects.js";
import { settled } from "./parts/region.js";
import { empty } from "./parts/states.js";
import { currentAddress, forgetPlaces, returnOnce, trackScroll } from "./place.js";
import { session } from "./session.js";

/**
 * @typedef {object} Visit
 * @property {string} id
 * @property {AbortSignal} signal Fires when the page is left.
 */
/** @typedef {(visit: Visit) => import("./dom.js").Child} Page */

/** @type {Record<string, { title: string, all: Page, one?: Page, isOffered?: () => boolean }>} */
export const SECTIONS = {
  memories: { title: "Memories", all: memoriesPage, one: memoryPage },
  decisions: { title: "Decisions", all: decisionsPage, one: decisionPage },
  lineage: { title: "Lineage", all: lineageStartPage, one: lineagePage },
  subjects: { title: "Subjects", all: subjectsPage, isOffered: () => session.isPerson },
  inbox: { title: "Inbox", all: inboxPage },
  erasure: { title: "Erasure", all: erasuresPage, one: erasurePage },
  health: { title: "Health", all: healthPage },
};

/** @type {Page} */
const missingPage = () => empty("search", "There is no such page", "Choose one from the menu.");

/** @param {HTMLElement} main @param {(section: string) => void} onVisit */
export function route(main, onVisit) {
  let leaving = new AbortController();
  const show = async () => {
    leaving.abort();
    leaving = new AbortController();
    const { signal } = leaving;
    const [, name = "memories", id = ""] = currentAddress().split("/");
    const section = Object.hasOwn(SECTIONS, name) ? SECTIONS[name] : undefined;
    const page = (id ? section?.one : section?.all) ?? missingPage;
    document.title = [section?.title, "Mnemolog"].filter(Boolean).join(" · ");
    onVisit(name);
    fill(main, h("div", `page ${section ? name : ""}-page`, page({ id, signal })));
    scrollTo(0, 0);
    await returnOnce(settled(), signal);
  };
  window.addEventListener("hashchange", () => {
    document.querySelector("dialog")?.close();
    main.focus({ preventScroll: true });
    show();
  });
  // What was typed into a search may be just what was erased.
  on("erasure", () => forgetPlaces());
  trackScroll();
  show();
}
