// Moves a view back in time: by position with a slider, or to a date and time.

import { call } from "../api.js";
import { debounced, fill, h } from "../dom.js";
import { on } from "../live.js";
import { moment, withZone } from "../words.js";
import { input } from "./blocks.js";
import { icon } from "./icons.js";

/** @typedef {number | string | undefined} AsOf A position, a time, or undefined for now. */

const DRAGGING_MILLISECONDS = 120;

/** @param {number} last The ledger's position. @param {AsOf} asOf @param {AbortSignal} signal @param {(asOf: AsOf) => void} onMove */
export function timeControl(last, asOf, signal, onMove) {
  const label = h("output");
  /** @type {HTMLInputElement} */
  const slider = h("input", {
    type: "range",
    min: 0,
    max: last,
    "aria-label": "Ledger position",
    oninput: () => move(slider.valueAsNumber < last ? slider.valueAsNumber : undefined),
  });
  const date = input("asOf", {
    type: "datetime-local",
    "aria-label": "Known at",
    onchange: () => move(withZone(date.value)),
  });
  const now = h("button", { onclick: () => move(undefined) }, "Back to now");
  const element = h("div", "time-control", icon("clock"), label, slider, date, now);

  const show = () => {
    element.classList.toggle("is-past", asOf !== undefined);
    now.disabled = asOf === undefined;
    slider.max = String(last);
    slider.valueAsNumber = typeof asOf === "number" ? asOf : last;
    if (typeof asOf !== "string") date.value = "";
    if (asOf === undefined) fill(label, h("b", "", "Now"), `position ${last.toLocaleString()}`);
    else if (typeof asOf === "string") fill(label, h("b", "", "As known on"), moment(asOf));
    else
      fill(label, h("b", "", "As known at"), `position ${asOf.toLocaleString()} of ${last.toLocaleString()}`);
  };
  const settle = debounced(() => onMove(asOf), DRAGGING_MILLISECONDS);
  /** @param {AsOf} to */
  const move = (to) => {
    asOf = to;
    show();
    settle();
  };
  const extend = async () => {
    const page = await call("feed", { after: "now" }).catch(() => null);
    if (!page || Number(page.next) === last) return;
    last = Number(page.next);
    if (document.activeElement !== date) show();
  };
  on("change", extend, signal);
  show();
  return element;
}
