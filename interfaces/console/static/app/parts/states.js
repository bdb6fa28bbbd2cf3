// Loading, empty, failed and done.

import { ApiError } from "../api.js";
import { h } from "../dom.js";
import { capitalized } from "../words.js";
import { icon } from "./icons.js";

/** @import { Child } from "../dom.js" */

const TOAST_MILLISECONDS = 5000;
/** @type {Record<string, string>} */
const FAILURES = {
  forbidden: "Your grants do not cover this",
  not_found: "Not found",
  invalid: "That cannot be asked",
  erased: "This has been erased",
  unavailable: "The ledger is not answering",
};

/** @param {unknown} error */
export function messageOf(error) {
  if (error instanceof ApiError) return capitalized(error.message).replace(/\.?$/, ".");
  reportError(error);
  return "The console met a fault of its own. The browser's log has the details.";
}

/** @param {string} picture @param {string} title @param {Child[]} advice */
export const empty = (picture, title, ...advice) =>
  h("div", "empty", icon(picture), h("h3", "", title), h("p", "", ...advice));

/** @param {unknown} error @param {() => void} retry */
export function failure(error, retry) {
  const title = (error instanceof ApiError && FAILURES[error.code]) || "Something went wrong";
  const element = empty("alert", title, messageOf(error));
  element.role = "alert";
  element.append(h("button", { onclick: retry }, "Try again"));
  return element;
}

/** @param {string} message @param {"good" | "bad"} tone */
export function toast(message, tone = "good") {
  const element = h("div", `toast ${tone}`, icon(tone === "good" ? "done" : "alert"), message);
  document.getElementById("toasts")?.replaceChildren(element);
  setTimeout(() => element.remove(), tone === "good" ? TOAST_MILLISECONDS : 2 * TOAST_MILLISECONDS);
}

/**
 * A button that cannot be pressed again while it works, and says so if it fails.
 * @param {Child} label @param {() => unknown} work
 */
export function action(label, work, classes = "") {
  const onclick = async () => {
    if (button.ariaDisabled) return;
    // Unlike `disabled`, this leaves the focus where it is.
    button.ariaDisabled = "true";
    try {
      await work();
    } catch (error) {
      toast(messageOf(error), "bad");
    }
    button.ariaDisabled = null;
  };
  const button = h("button", { type: "button", class: classes, onclick }, label);
  return button;
}
