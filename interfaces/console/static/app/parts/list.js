// Rows, lists that grow on request, and choosing one row to see beside its list.

import { h, reveal } from "../dom.js";
import { kept } from "../place.js";
import { region } from "./region.js";
import { action } from "./states.js";

/** @import { Child, Props } from "../dom.js" */

const STEP = 50;

/** @param {Child[]} content */
export const rows = (...content) => h("div", "rows", ...content);

/** @param {Child[]} content */
export const framedRows = (...content) => h("div", "rows framed", ...content);

/** @param {Child[]} content */
export const body = (...content) => h("div", "body", ...content);

/** @param {string | Props} link An address, or a link's attributes. @param {Child[]} content */
export const linkRow = (link, ...content) =>
  h("a", { class: "row", ...(typeof link === "string" ? { href: link } : link) }, ...content);

/** How much of a list is shown. @param {string} name Tells it from the page's other lists. */
export function extent(name, step = STEP) {
  const limit = kept(`extent of ${name}`, step);
  return {
    get limit() {
      return limit.value;
    },
    reset: () => (limit.value = step),
    /** The button that shows more, if there is more. @param {number} total @param {() => unknown} reload */
    more(total, reload) {
      const grow = () => {
        limit.value += step;
        return reload();
      };
      const button = action("Show more", grow, "more");
      button.dataset.key = `more ${name}`;
      return total > limit.value && button;
    },
  };
}

/**
 * @template Item
 * @param {object} options
 * @param {string} options.name
 * @param {(limit: number) => Promise<Item[]>} options.fetch
 * @param {(item: Item) => Child} options.row
 * @param {() => Child} options.ifNone
 * @param {(items: Item[]) => void} [options.onShow]
 * @param {number} [options.step]
 * @param {HTMLElement} [element]
 */
export function list({ name, fetch, row, ifNone, onShow, step }, element) {
  const shown = extent(name, step);
  /** @type {import("./region.js").Region} */
  const part = region(
    () => fetch(shown.limit + 1),
    (found) => {
      const items = found.slice(0, shown.limit);
      onShow?.(items);
      if (!items.length) return ifNone();
      return [rows(...items.map(row)), shown.more(found.length, part.reload)];
    },
    element,
  );
  /** For another search. */
  const restart = () => {
    shown.reset();
    return part.reload();
  };
  return { ...part, restart };
}

/** @param {string} label Of the pane. @param {() => unknown} onPick */
export function picker(label, onPick) {
  const chosen = kept("selected", "");
  const [items, pane] = [h("div", "card"), h("aside", { class: "preview", "aria-label": label })];
  /** @param {string} key Returns its row. */
  const mark = (key) => {
    chosen.value = key;
    const all = [...items.querySelectorAll("button")];
    for (const each of all) each.ariaCurrent = each.dataset.key === key ? "true" : null;
    return all.find((each) => each.ariaCurrent);
  };
  /** @param {string} key @param {Child} content */
  const row = (key, content) => {
    const onclick = async () => {
      mark(key);
      await onPick();
      reveal(pane);
    };
    return h(
      "button",
      { class: "row", "data-key": key, "aria-current": key === chosen.value && "true", onclick },
      content,
    );
  };
  return { chosen, items, pane, mark, row };
}
