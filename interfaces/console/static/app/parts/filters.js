// A search box with filters beneath it.

import { debounced, fill, h, shortcuts } from "../dom.js";
import { addressOf, isId } from "../ids.js";
import { notice } from "./blocks.js";
import { input, keptForm, problemIn } from "./fields.js";
import { icon } from "./icons.js";

const TYPING_MILLISECONDS = 200;

/**
 * @param {string} label Of the search box, whose value is `query`. An id that is put there opens its item.
 * @param {HTMLElement[]} fields
 * @param {AbortSignal} signal
 * @param {() => void} onChange
 */
export function filters(label, fields, signal, onChange) {
  const search = input("query", { type: "search", placeholder: label, "aria-label": label });
  const problem = h("div", { role: "alert" });
  const oninput = debounced(() => {
    if (signal.aborted) return;
    const { query, ...others } = chosen.value;
    if (isId(query ?? "")) {
      chosen.value = others;
      location.hash = addressOf(query);
      return;
    }
    const fault = problemIn(form);
    fill(problem, fault && notice("bad", fault));
    if (!fault) onChange();
  }, TYPING_MILLISECONDS);
  /** @type {HTMLFormElement} */
  const form = h(
    "form",
    // Half a date raises no input event.
    {
      class: "filters",
      role: "search",
      oninput,
      onsubmit: (event) => event.preventDefault(),
      onfocusout: () => problemIn(form) && oninput(),
    },
    h("div", "search", icon("search"), search, h("kbd", "", "/")),
    fields,
    problem,
  );
  const chosen = keptForm(form, "filters");
  shortcuts({ "/": () => search.focus() }, signal);
  return { form, chosen };
}
