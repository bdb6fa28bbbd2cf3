// Moves a view back in time: by position with a slider, or to a date and time.

import { call } from "../api.js";
import { debounced, fill, h } from "../dom.js";
import { on } from "../live.js";
import { kept } from "../place.js";
import { moment } from "../words.js";
import { notice } from "./blocks.js";
import { keptForm, momentField, momentIn, problemIn } from "./fields.js";
import { icon } from "./icons.js";

const DRAGGING_MILLISECONDS = 120;

/** @param {AbortSignal} signal @param {() => void} onMove */
export function timeControl(signal, onMove) {
  let last = 0;
  const position = kept("position", /** @type {number | null} */ (null));
  /** A position, a time, or undefined for now. */
  const asOf = () => position.value ?? momentIn(typed.value, "known", "end");
  const label = h("output");
  const problem = h("div", { role: "alert" });
  /** @type {HTMLInputElement} */
  const slider = h("input", {
    type: "range",
    min: 0,
    "aria-label": "Ledger position",
    oninput: () => slide(slider.valueAsNumber < last ? slider.valueAsNumber : null),
  });
  const date = h("form", { oninput: () => move(null) }, momentField("Known at", "known"));
  const typed = keptForm(date, "known at");
  const now = h("button", { onclick: () => slide(null) }, "Back to now");
  const element = h(
    "div",
    { class: "time-control", hidden: true },
    icon("clock"),
    label,
    slider,
    date,
    now,
    problem,
  );

  const show = () => {
    const at = asOf();
    element.hidden = !last;
    element.classList.toggle("is-past", at !== undefined);
    now.disabled = at === undefined;
    slider.max = String(last);
    slider.valueAsNumber = position.value ?? last;
    if (at === undefined) fill(label, h("b", "", "Now"), `position ${last.toLocaleString()}`);
    else if (typeof at === "string") fill(label, h("b", "", "As known on"), moment(at));
    else
      fill(label, h("b", "", "As known at"), `position ${at.toLocaleString()} of ${last.toLocaleString()}`);
  };
  const settle = debounced(() => {
    const fault = problemIn(date);
    fill(problem, fault && notice("bad", fault));
    if (!fault) onMove();
  }, DRAGGING_MILLISECONDS);
  /** @param {number | null} to */
  const move = (to) => {
    position.value = to;
    show();
    settle();
  };
  /** @param {number | null} to */
  const slide = (to) => {
    date.reset();
    typed.value = {};
    move(to);
  };
  const extend = async () => {
    last = Number((await call("feed", { after: "now" }).catch(() => null))?.next ?? last);
    show();
  };
  on("change", extend, signal);
  extend();
  return { element, asOf };
}
