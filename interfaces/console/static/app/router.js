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
import { empty, region } from "./parts/states.js";

/**
 * @typedef {object} Visit
 * @property {string} id
 * @property {AbortSignal} signal Fires when the page is left.
 * @property {boolean} isRedraw Nobody asked for it: the page is shown again because something was erased.
 */
/** @typedef {(visit: Visit) => Promise<import("./dom.js").Child>} Page */

/** @type {Record<string, { title: string, all: Page, one?: Page }>} */
export const SECTIONS = {
  memories: { title: "Memories", all: memoriesPage, one: memoryPage },
  decisions: { title: "Decisions", all: decisionsPage, one: decisionPage },
  lineage: { title: "Lineage", all: lineageStartPage, one: lineagePage },
  inbox: { title: "Inbox", all: inboxPage },
  erasure: { title: "Erasure", all: erasuresPage, one: erasurePage },
  health: { title: "Health", all: healthPage },
};

/** @type {Page} */
const missingPage = async () => empty("search", "There is no such page", "Choose one from the menu.");

/** @param {HTMLElement} main @param {(section: string) => void} onVisit */
export function route(main, onVisit) {
  let leaving = new AbortController();
  const show = (isRedraw = false) => {
    leaving.abort();
    leaving = new AbortController();
    const { signal } = leaving;
    const [, name = "memories", id = ""] = location.hash.split("/");
    const section = Object.hasOwn(SECTIONS, name) ? SECTIONS[name] : undefined;
    const page = (id ? section?.one : section?.all) ?? missingPage;
    document.title = [section?.title, "Mnemolog"].filter(Boolean).join(" · ");
    onVisit(name);
    fill(
      main,
      region(() => page({ id, signal, isRedraw }), h("div", `page ${section ? name : ""}-page`)).element,
    );
  };
  window.addEventListener("hashchange", () => {
    document.querySelector("dialog")?.close();
    show();
    main.focus({ preventScroll: true });
    window.scrollTo(0, 0);
  });
  // What has been erased must not stay on a screen that was left open.
  on("erasure", () => show(true));
  show();
}
