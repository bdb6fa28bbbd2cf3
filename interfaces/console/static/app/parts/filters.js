// A search box with filters beneath it.

import { debounced, h, shortcuts, valuesOf } from "../dom.js";
import { input } from "./blocks.js";
import { icon } from "./icons.js";

const TYPING_MILLISECONDS = 200;

/**
 * @param {object} options
 * @param {string} options.label
 * @param {Record<string, string>} options.values What it starts with. The search box is `query`.
 * @param {HTMLElement[]} options.fields
 * @param {(values: Record<string, string>) => void} options.onChange
 * @param {AbortSignal} options.signal
 */
export function filters({ label, values, fields, onChange, signal }) {
  const search = input("query", { type: "search", placeholder: label, "aria-label": label });
  const changed = debounced(() => signal.aborted || onChange(valuesOf(form)), TYPING_MILLISECONDS);
  const form = h(
    "form",
    { class: "filters", role: "search", oninput: changed, onsubmit: (event) => event.preventDefault() },
    h("div", "search", icon("search"), search, h("kbd", "", "/")),
    fields,
  );
  for (const [name, value] of Object.entries(values)) {
    const control = form.elements.namedItem(name);
    if (control instanceof HTMLInputElement || control instanceof HTMLSelectElement) control.value = value;
  }
  shortcuts({ "/": () => search.focus() }, signal);
  return form;
}
