// A form in a modal dialog.

import { ApiError, memoriesById } from "../api.js";
import { fill, h } from "../dom.js";
import { announce, on } from "../live.js";
import { holdFocus } from "../redraw.js";
import { notice } from "./blocks.js";
import { problemIn, valuesOf } from "./fields.js";
import { messageOf, toast } from "./states.js";

// Not `randomUUID`, which a page served over plain HTTP lacks.
const newRequestId = () => `console-${crypto.getRandomValues(new BigUint64Array(2)).join("-")}`;

/**
 * Stays open, with what was typed, until `submit` succeeds or it is cancelled, or what it shows is erased.
 * @template Result
 * @param {object} options
 * @param {string} options.title
 * @param {import("../dom.js").Child} options.content
 * @param {import("../dom.js").Child} [options.footer] It stays in view beside the buttons, however long the rest is.
 * @param {string[]} [options.shows] The memories whose text is in `content`. It may grow.
 * @param {string} options.verb
 * @param {boolean} [options.isDestructive]
 * @param {(values: Record<string, string>, requestId: string) => Promise<Result>} options.submit
 * @returns {Promise<Result | undefined>} Undefined if it was cancelled.
 */
export function ask({ title, content, footer, shows = [], verb, isDestructive, submit }) {
  /** @type {Result | undefined} */
  let result;
  let requestId = newRequestId();
  const problem = h("div", { role: "alert" });
  const confirm = h("button", isDestructive ? "danger" : "primary", verb);
  // The second half of the double click that opened the dialog may land here.
  confirm.addEventListener("click", (event) => event.detail > 1 && event.preventDefault());
  const restoreFocus = holdFocus();
  const cancel = h("button", { type: "button", onclick: () => dialog.close() }, "Cancel");

  /** @param {SubmitEvent} event */
  const onsubmit = async (event) => {
    event.preventDefault();
    if (confirm.disabled) return;
    const fault = problemIn(form);
    if (fault) return void fill(problem, notice("bad", fault));
    confirm.disabled = cancel.disabled = true;
    try {
      result = await submit(valuesOf(form), requestId);
      announce("change");
      dialog.close();
    } catch (error) {
      // If the write may have landed, trying again must be the same request.
      const mayHaveLanded =
        error instanceof ApiError && ["unavailable", "outcome_unknown"].includes(error.code);
      if (!mayHaveLanded) requestId = newRequestId();
      fill(problem, notice("bad", messageOf(error)));
    }
    confirm.disabled = cancel.disabled = false;
  };
  /** @param {KeyboardEvent} event */
  const onkeydown = (event) =>
    event.key === "Enter" && (event.ctrlKey || event.metaKey) && form.requestSubmit();

  /** @type {HTMLFormElement} */
  const form = h(
    "form",
    { onsubmit, onkeydown, novalidate: true },
    h("h2", "", title),
    content,
    h("footer", "", footer, problem, h("div", "actions", cancel, confirm)),
  );
  const dialog = h("dialog", { "aria-label": title }, form);
  dialog.addEventListener("cancel", (event) => confirm.disabled && event.preventDefault());
  const whileOpen = new AbortController();
  const closeIfErased = async () => {
    // With no answer, the next erasure or connection asks again.
    const now = await memoriesById(shows).catch(() => ({}));
    if (!dialog.open || !Object.values(now).some(({ status }) => status === "erased")) return;
    dialog.close();
    toast("A memory that the dialog showed has been erased.", "bad");
  };
  on("erasure", closeIfErased, whileOpen.signal);
  on("connected", closeIfErased, whileOpen.signal);
  document.body.append(dialog);
  dialog.showModal();
  return new Promise((resolve) =>
    dialog.addEventListener("close", () => {
      whileOpen.abort();
      dialog.remove();
      restoreFocus();
      resolve(result);
    }),
  );
}
