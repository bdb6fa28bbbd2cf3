// What waits for a person: a list that updates live, and the selected item beside it.

import { call } from "../api.js";
import { fill, h, reveal, shortcuts } from "../dom.js";
import { announce, inTurn, on } from "../live.js";
import { heading } from "../parts/blocks.js";
import { flaggedItem, waitingItem } from "../parts/inbox-items.js";
import { action, empty } from "../parts/states.js";
import { count } from "../words.js";

/** @import { Item } from "../parts/inbox-items.js" */

const SHOWN = { waiting: 200, groups: 20, perGroup: 20 };

/** @type {Item | undefined} */
let selected;

async function fetchItems() {
  const [pending, queue] = await Promise.all([
    call("pending", { limit: SHOWN.waiting }),
    call("review_queue", { limit: SHOWN.groups, per_group: SHOWN.perGroup }),
  ]);
  const flagged = queue.groups.flatMap((group) => group.items.map((item) => flaggedItem(item, group)));
  return {
    items: [...pending.items.map(waitingItem), ...flagged],
    waiting: pending.total,
    flagged: queue.total,
  };
}

/** @type {import("../router.js").Page} */
export async function inboxPage({ signal, isRedraw }) {
  let inbox = await fetchItems();
  if (signal.aborted) return null;
  /** @type {Map<string, HTMLButtonElement>} */
  let buttons = new Map();
  /** @type {Map<string, HTMLElement>} */
  let rows = new Map();
  const refresh = inTurn(update);
  const totals = h("span", { "aria-live": "polite" });
  const list = h("div", "card");
  const detail = h("aside", { class: "preview", "aria-label": "Selected item" });

  /** @param {Item | undefined} item */
  function select(item) {
    selected = item;
    for (const [id, row] of rows) row.ariaCurrent = id === item?.id ? "true" : null;
    buttons = new Map(
      item?.verbs.map(({ key, label, style, perform }) => {
        const button = action(
          [label, h("kbd", { "aria-hidden": "true" }, key)],
          () => answer(item, perform),
          style,
        );
        return [key, button];
      }),
    );
    const hint =
      inbox.items.length > 0 &&
      h(
        "div",
        "card",
        empty("inbox", "Nothing is selected", "Choose an item, or press ", h("kbd", "", "j"), "."),
      );
    fill(detail, item ? item.detail(h("div", "actions", [...buttons.values()])) : hint);
  }

  /** @param {Item} item @param {() => Promise<unknown>} perform */
  async function answer(item, perform) {
    const place = inbox.items.findIndex(({ id }) => id === item.id);
    if (!(await perform())) return;
    await refresh();
    if (!selected && !signal.aborted) moveTo(place);
    announce("change");
  }

  /** @param {number} place */
  function moveTo(place) {
    select(inbox.items[Math.max(0, Math.min(place, inbox.items.length - 1))]);
    rows.get(selected?.id ?? "")?.focus();
  }

  function draw() {
    const hadFocus = list.contains(document.activeElement);
    const { items, waiting, flagged } = inbox;
    rows = new Map(
      items.map((item) => [
        item.id,
        h(
          "button",
          {
            class: "row",
            onclick: () => {
              select(item);
              reveal(detail);
            },
          },
          item.summary,
        ),
      ]),
    );
    const entries = items.map((item, at) => [
      item.section !== items[at - 1]?.section && h("h2", "group", item.section),
      rows.get(item.id),
    ]);
    fill(
      list,
      items.length
        ? h("div", "rows", entries)
        : empty(
            "done",
            "Nothing waits for you",
            "Agents' proposals, and memories whose sources change, appear here as they come.",
          ),
    );
    fill(
      totals,
      `${count(waiting, "proposal")} to answer, and ${count(flagged, "memory")} to review.`,
      waiting + flagged > items.length && ` ${items.length} are listed, and the rest follow as you answer.`,
    );
    // If someone else answers the selected item, none takes its place: a key must not act on what was not read.
    select(items.find(({ id }) => id === selected?.id));
    if (hadFocus) rows.get(selected?.id ?? "")?.focus({ preventScroll: true });
  }

  async function update() {
    const fetched = await fetchItems();
    const versions = [inbox, fetched].map(({ items, waiting, flagged }) =>
      [waiting, flagged, items.map((item) => item.version)].join(),
    );
    if (signal.aborted || versions[0] === versions[1]) return;
    inbox = fetched;
    draw();
  }

  /** @param {number} by */
  const step = (by) => () => moveTo(inbox.items.findIndex(({ id }) => id === selected?.id) + by);
  /** @param {KeyboardEvent} event A key that is held down answers one item, not all of them. */
  const press = (event) => event.repeat || buttons.get(event.key)?.click();
  shortcuts(
    {
      j: step(1),
      k: step(-1),
      ArrowDown: step(1),
      ArrowUp: step(-1),
      a: press,
      r: press,
      e: press,
      c: press,
    },
    signal,
  );
  // A refresh that fails leaves the list as it is. The sidebar shows a lost connection.
  const keepUp = () => refresh().catch(() => {});
  on("change", keepUp, signal);
  on("tick", keepUp, signal);

  if (!isRedraw) selected = inbox.items[0];
  draw();
  return [
    heading("Inbox", totals, h("span", "muted keys", h("kbd", "", "j"), h("kbd", "", "k"), "to move")),
    h("div", "split even", list, detail),
  ];
}
