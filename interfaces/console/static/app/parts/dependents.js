// What rests on a memory, and who was told it.

import { call, itemsById } from "../api.js";
import { download, h } from "../dom.js";
import { count } from "../words.js";
import { card, details, remark, time } from "./blocks.js";
import { itemRow } from "./decision.js";
import { icon } from "./icons.js";
import { body, extent, rows } from "./list.js";
import { idLink } from "./memory.js";
import { region } from "./region.js";
import { action } from "./states.js";

/** @import { Schemas } from "../api.js" */
/** @import { Region } from "./region.js" */

const STEP = 15;

/** @param {string} id */
export function dependents(id) {
  const shown = extent("dependents", STEP);
  const fetch = async () => {
    const { memories, inferred, decisions, possible, possible_decisions } = await call("impact", { id });
    const uncertain = [...possible, ...possible_decisions];
    const ids = [...memories, ...decisions.toReversed(), ...uncertain];
    const totals = [count(memories.length, "memory"), count(decisions.length, "decision")];
    if (uncertain.length) totals.push(`${uncertain.length.toLocaleString()} possible`);
    const items = Object.values(await itemsById(ids.slice(0, shown.limit))).map((item) => ({
      item,
      link: uncertain.includes(item.id) ? "possibly" : inferred.includes(item.id) && "inferred",
    }));
    return { items, totals, total: ids.length };
  };
  /** @type {Region} */
  const part = region(fetch, ({ items, totals, total }) =>
    card(
      "What rests on it",
      totals.join(", "),
      total
        ? rows(items.map(({ item, link }) => itemRow(item, link && h("em", "", link))))
        : remark("No memory derives from it, and no decision was served it."),
      shown.more(total, part.reload),
    ),
  );
  return part.element;
}

/** The decisions that it reached, by customer. @param {string} id */
export function audiences(id) {
  const shown = extent("audiences", STEP);
  const save = async () =>
    download(`${id}.csv`, (await call("impact", { id, csv: true })).csv ?? "", "text/csv");
  /** @param {Schemas["Audience"] & { by: string }} audience */
  const row = ({ by, name, decisions, possible_decisions: possible, last_at }) =>
    h(
      "div",
      "row",
      body(
        h("p", "text", name),
        details(
          by,
          count(decisions.length, "decision"),
          possible.length > 0 && `${possible.length} possible`,
          time(last_at, "last"),
        ),
        details(...decisions.slice(-3).map(idLink), decisions.length > 3 && "and earlier ones, in the CSV"),
      ),
    );
  const fetch = async () => {
    const { by_subject, by_scope } = await call("impact", { id });
    const all = [
      ...by_subject.map((each) => ({ ...each, by: "subject" })),
      ...by_scope.map((each) => ({ ...each, by: "scope" })),
    ];
    const named = all.filter(({ name }) => name);
    return { some: named.slice(0, shown.limit), total: named.length };
  };
  /** @type {Region} */
  const part = region(
    fetch,
    ({ some, total }) =>
      total > 0 &&
      card(
        "Who was told",
        action([icon("download"), "CSV"], save),
        rows(some.map(row)),
        shown.more(total, part.reload),
      ),
  );
  return part.element;
}
