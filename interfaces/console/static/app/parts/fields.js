// The controls of forms, and reading what they hold.

import { call } from "../api.js";
import { debounced, fill, h } from "../dom.js";
import { kept } from "../place.js";
import { session } from "../session.js";

/** @import { Child, Props } from "../dom.js" */

const SUGGESTING_MILLISECONDS = 150;
const MOST_SUGGESTED = 20;
const SCOPES_FETCHED = 1000;

/** @param {string} label @param {Child} control */
export const field = (label, control) => h("label", "field", h("span", "", label), control);

/** With no autocompletion, which would keep what was typed past an erasure. @param {string} name @param {Props} [props] */
export const input = (name, props) =>
  h("input", { name, autocomplete: "off", spellcheck: "false", ...props });

/** @param {string} name @param {Record<string, string>} options Labels by value. */
export const select = (name, options) =>
  h(
    "select",
    { name },
    Object.entries(options).map(([value, label]) => h("option", { value }, label)),
  );

/** @param {string} name @param {Child} label */
export const checkbox = (name, label, checked = false) =>
  h("label", "check", h("input", { type: "checkbox", name, checked }), label);

/** Two controls, because a `datetime-local` one gives nothing for a date alone. @param {string} label @param {string} name */
export const momentField = (label, name) =>
  h(
    "div",
    "moment",
    field(label, input(name, { type: "date", min: "1000-01-01", max: "9998-12-31" })),
    input(`${name}Time`, { type: "time", "aria-label": "Time of day" }),
  );

/**
 * What a `momentField` holds, read in the browser's zone.
 * @param {Record<string, string>} values @param {string} name
 * @param {"start" | "end"} ofDay What a date with no time stands for.
 */
export function momentIn(values, name, ofDay = "start") {
  const time = values[`${name}Time`] ?? (ofDay === "start" ? "00:00" : "23:59:59.999");
  return values[name] ? new Date(`${values[name]}T${time}`).toISOString() : undefined;
}

/** A form's fields that are not blank. @param {HTMLFormElement} form @returns {Record<string, string>} */
export function valuesOf(form) {
  const entries = [...new FormData(form)].map(([name, value]) => [name, String(value).trim()]);
  return Object.fromEntries(entries.filter(([, value]) => value));
}

/** Why a form cannot be used as it is, if it cannot. @param {HTMLFormElement} form */
export function problemIn(form) {
  for (const control of form.elements) {
    if (!(control instanceof HTMLInputElement || control instanceof HTMLTextAreaElement)) continue;
    const label = control.labels?.[0]?.firstChild?.textContent ?? control.ariaLabel;
    const time = control.type === "date" && control.closest(".moment")?.lastElementChild;
    const isNeeded = control.required || (time instanceof HTMLInputElement && time.value);
    if (time && !control.validity.valid) return `${label}: give a whole date, with a year of four digits.`;
    if (isNeeded && !control.value.trim()) return `${label}: this cannot be blank.`;
    if (!control.validity.valid) return `${label}: ${control.validationMessage}`;
  }
}

/** Fills a form as it was left, and keeps what is typed while that is valid. @param {HTMLFormElement} form @param {string} name */
export function keptForm(form, name) {
  const values = kept(name, valuesOf(form));
  for (const control of form.elements) {
    if (!(control instanceof HTMLInputElement || control instanceof HTMLSelectElement)) continue;
    if (control instanceof HTMLInputElement && control.type === "checkbox")
      control.checked = control.name in values.value;
    else control.value = values.value[control.name] ?? "";
  }
  form.addEventListener("input", () => problemIn(form) || (values.value = valuesOf(form)), { capture: true });
  return values;
}

/** @param {string} label @param {string} name @param {(typed: string) => Promise<string[]>} suggest @param {Props} [props] */
function suggesting(label, name, suggest, props) {
  const options = h("datalist", { id: `${name}-suggestions` });
  const update = debounced(async () => {
    const typed = control.value;
    const found = await suggest(typed.trim()).catch(() => []);
    if (typed === control.value)
      fill(
        options,
        found.slice(0, MOST_SUGGESTED).map((value) => h("option", { value })),
      );
  }, SUGGESTING_MILLISECONDS);
  const control = input(name, {
    list: options.id,
    onfocus: update,
    oninput: update,
    onblur: () => fill(options),
    ...props,
  });
  return h("div", "field", field(label, control), options);
}

/** @param {Props} [props] */
export function scopeField(props) {
  /** @param {string} typed */
  const suggest = async (typed) => {
    const parent = typed.split("/").slice(0, -1).join("/") || undefined;
    const { memories } = await call("page", {
      scope: parent,
      one_per_scope: true,
      newest_first: true,
      limit: SCOPES_FETCHED,
    });
    const paths = memories.flatMap(
      ({ scope }) => scope?.split("/").map((_, at, all) => all.slice(0, at + 1).join("/")) ?? [],
    );
    return [...new Set(paths)].filter((path) => path.toLowerCase().includes(typed.toLowerCase())).sort();
  };
  return suggesting("Scope", "scope", suggest, props);
}

/** @param {Props} [props] */
export function subjectField(props) {
  /** @param {string} typed */
  const suggest = async (typed) =>
    session.isPerson
      ? (await call("subjects", { search: typed || undefined, limit: MOST_SUGGESTED })).map(
          ({ subject }) => subject,
        )
      : [];
  return suggesting("Subject", "subject", suggest, props);
}
