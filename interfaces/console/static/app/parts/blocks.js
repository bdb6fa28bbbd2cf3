// What pages are made of.

import { h } from "../dom.js";
import { capitalized, inWords, moment } from "../words.js";
import { icon } from "./icons.js";

/** @import { Child } from "../dom.js" */
/** @typedef {"good" | "warn" | "bad" | "wait" | "info" | "past"} Tone */

/** @type {Record<string, Tone>} */
const TONES = {
  active: "good",
  scheduled: "info",
  pending: "wait",
  needs_review: "warn",
  needs_confirmation: "warn",
  superseded: "bad",
  retracted: "bad",
  rejected: "bad",
  affected: "warn",
  reviewed: "info",
  unaffected: "good",
  complete: "good",
  incomplete: "warn",
};

/** @param {string} status */
export const toneOf = (status) => TONES[status] ?? "past";

/** @param {string} status */
export const badge = (status, tone = toneOf(status)) =>
  h("span", `badge ${tone}`, capitalized(inWords(status)));

/** @param {Child} title @param {Child} about @param {Child[]} actions */
export const heading = (title, about, ...actions) =>
  h(
    "div",
    "heading",
    h("div", "", h("h1", "", title), h("div", "muted", about)),
    h("div", "actions", ...actions),
  );

/** @param {string} section @param {string} id */
export const crumbs = (section, id) =>
  h("div", "crumbs", h("a", { href: `#/${section}` }, capitalized(section)), "/", h("code", "", id));

/** @param {string} title @param {Child} aside @param {Child[]} content */
export const card = (title, aside, ...content) =>
  h(
    "section",
    { class: "card", "aria-label": title },
    h("header", "", h("h2", "", title), h("span", "muted", aside)),
    ...content,
  );

/** @param {Tone} tone @param {Child[]} content */
export const notice = (tone, ...content) =>
  h(
    "div",
    `notice ${tone}`,
    icon(tone === "good" ? "done" : tone === "info" ? "clock" : "alert"),
    h("div", "", ...content),
  );

/** Names and values, without those that have none. @param {Record<string, Child>} values */
export function facts(values) {
  const known = Object.entries(values).filter(([, value]) => (Array.isArray(value) ? value.length : value));
  return h(
    "dl",
    "facts",
    known.map(([name, value]) => [h("dt", "", name), h("dd", "", value)]),
  );
}

/** Small print, each part isolated so that right-to-left text cannot reorder the rest. @param {Child[]} parts */
export const details = (...parts) =>
  h(
    "div",
    "meta",
    parts.filter(Boolean).map((part) => h("span", "", part)),
  );

/** @param {string | null | undefined} value @param {string} [which] Says what it is the time of. */
export const time = (value, which) =>
  value ? h("time", { datetime: value, title: value }, which && `${which} `, moment(value)) : null;

/** @param {string} label @param {Child} value @param {Child} [note] */
export const stat = (label, value, note) =>
  h("div", "stat", h("span", "muted", label), h("b", "", value), h("small", "muted", note));

/** @param {string[]} columns @param {Child[][]} rows */
export function table(columns, rows) {
  const head = h(
    "tr",
    "",
    columns.map((column) => h("th", { scope: "col" }, column)),
  );
  const body = rows.map((cells) =>
    h(
      "tr",
      "",
      cells.map((cell) => h("td", "", cell)),
    ),
  );
  return h("div", "table", h("table", "", h("thead", "", head), h("tbody", "", body)));
}

/** @param {Child[]} content */
export const stack = (...content) => h("div", "stack", ...content);

/** A card's few words, where it has nothing else. @param {Child[]} content */
export const remark = (...content) => h("p", "stack muted", h("span", "", ...content));
