// What waits for a person: a list that updates live, and the selected item beside it.

import { call, memoriesById, waiting } from "../api.js";
import { fill, h, shortcuts } from "../dom.js";
import { heading } from "../parts/blocks.js";
import { itemOf } from "../parts/inbox-items.js";
import { picker, rows } from "../parts/list.js";
import { region } from "../parts/region.js";
import { action, empty } from "../parts/states.js";
import { count } from "../words.js";

/** @import { Entry, Item, Verb } from "../parts/inbox-items.js" */

const SHOWN = { waiting: 200, groups: 50, perGroup: 20 };
// Longer than a double click, so that its second half cannot answer the item that comes next.
const PAUSE_MILLISECONDS = 700;

async function fetchInbox() {
  const [pending, queue] = await Promise.all([
    waiting(SHOWN.waiting),
    call("review_queue", { limit: SHOWN.groups, per_group: SHOWN.perGroup }),
  ]);
  const findingsLast = queue.groups.toSorted(
    (a, b) => Number(a.status === "active") - Number(b.status === "active"),
  );
  /** @type {Entry[]} */
  const entries = [
    ...pending.items.map((item) => ({ waiting: item })),
    ...findingsLast.flatMap(({ items, status, cause, origin, source }) =>
      items.map((flagged) => ({ flagged, group: { status, cause, origin, source } })),
    ),
  ];
  return { entries, proposals: pending.total, flagged: queue.total };
}

/** @type {import("../router.js").Page} */
export function inboxPage({ signal }) {
  /** @type {Entry[]} */
  let entries = [];
  /** @type {Item[]} */
  let items = [];
  /** @type {Map<string, HTMLButtonElement>} */
  let buttons = new Map();
  let [isFirstDraw, isChosenByHand] = [true, true];
  const totals = h("span", { "aria-live": "polite" });
  const { chosen, items: listing, pane, mark, row } = picker("Selected item", () => show(true));
  const placeOfChosen = () => items.findIndex(({ id }) => id === chosen.value);
  const list = region(fetchInbox, drawList, listing);
  const detail = region(fetchChosen, drawChosen, pane);

  /** @param {Awaited<ReturnType<typeof fetchInbox>>} inbox */
  function drawList({ proposals, flagged, ...inbox }) {
    entries = inbox.entries;
    items = entries.map(itemOf);
    fill(
      totals,
      `${count(proposals, "proposal")} to answer, and ${count(flagged, "memory")} to review.`,
      proposals + flagged > items.length && ` ${items.length} are listed, and the rest follow as you answer.`,
    );
    // If someone else answers the selected item, none takes its place: a key must not act on what was not read.
    if (isFirstDraw) chosen.value ||= items[0]?.id ?? "";
    else if (placeOfChosen() < 0) chosen.value = "";
    if (isFirstDraw) show(true);
    else detail.refresh();
    isFirstDraw = false;
    if (!items.length) {
      return empty(
        "done",
        "Nothing waits for you",
        "Agents' proposals, and memories whose sources change, appear here as they come.",
      );
    }
    return rows(
      items.map((item, at) => [
        item.section !== items[at - 1]?.section && h("h2", "group", item.section),
        row(item.id, item.summary),
      ]),
    );
  }

  async function fetchChosen() {
    const at = placeOfChosen();
    return { entry: entries[at], isEmpty: !items.length, cited: await memoriesById(items[at]?.cited ?? []) };
  }

  /** @param {Awaited<ReturnType<typeof fetchChosen>>} chosen */
  function drawChosen({ entry, isEmpty, cited }) {
    const item = entry && itemOf(entry);
    buttons = new Map(item?.verbs.map((verb) => [verb.key, buttonFor(item, verb)]));
    isChosenByHand = false;
    if (item)
      return item.card(Object.values(cited), buttons.size > 0 && h("div", "actions", [...buttons.values()]));
    return (
      !isEmpty &&
      h(
        "div",
        "card",
        empty("inbox", "Nothing is selected", "Choose an item, or press ", h("kbd", "", "j"), "."),
      )
    );
  }

  /** @param {Item} item @param {Verb} verb */
  function buttonFor(item, { key, label, perform, isAtOnce }) {
    const answer = async () => {
      // The card may still be that of the item before, while the chosen one loads.
      if (item.id !== chosen.value) return;
      const place = placeOfChosen();
      if (!(await perform())) return;
      await list.refresh();
      if (!chosen.value && !signal.aborted) moveTo(place, false);
    };
    const button = action(
      [label, h("kbd", { "aria-hidden": "true" }, key)],
      answer,
      "ac".includes(key) ? "primary" : "",
    );
    // Enter and Space repeat too, so the focus must not pass to the next item's button.
    button.dataset.key = `${key} ${item.id}`;
    if (isAtOnce && !isChosenByHand) {
      button.ariaDisabled = "true";
      setTimeout(() => (button.ariaDisabled = null), PAUSE_MILLISECONDS);
    }
    return button;
  }

  /** @param {boolean} byHand */
  async function show(byHand) {
    isChosenByHand = byHand;
    await detail.reload();
    isChosenByHand = false;
  }

  /** @param {number} place @param {boolean} byHand */
  function moveTo(place, byHand) {
    mark(items[Math.max(0, Math.min(place, items.length - 1))]?.id ?? "")?.focus();
    show(byHand);
  }

  /** @param {number} by */
  const step = (by) => () => moveTo(placeOfChosen() + by, true);
  /** @param {KeyboardEvent} event A key that is held down answers one item, not all of them. */
  const press = (event) => event.repeat || buttons.get(event.key)?.click();
  const answers = Object.fromEntries([..."acenr"].map((key) => [key, press]));
  shortcuts({ j: step(1), k: step(-1), ArrowDown: step(1), ArrowUp: step(-1), ...answers }, signal);
  return [
    heading("Inbox", totals, h("span", "muted keys", h("kbd", "", "j"), h("kbd", "", "k"), "to move")),
    h("div", "split even", listing, pane),
  ];
}
