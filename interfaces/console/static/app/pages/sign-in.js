import { signIn, whySignedOut } from "../api.js";
import { fill, h } from "../dom.js";
import { notice } from "../parts/blocks.js";
import { field } from "../parts/fields.js";
import { messageOf } from "../parts/states.js";

/** @param {() => void} onSignedIn */
export function signInPage(onSignedIn) {
  // It has no name, so no submission of the form could carry it.
  const token = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    placeholder: "mnl_…",
  });
  const why = whySignedOut();
  const problem = h("div", { role: "alert" }, why && notice("warn", `You were signed out: ${why}.`));
  /** @param {SubmitEvent} event */
  const onsubmit = (event) => {
    event.preventDefault();
    signIn(token.value.trim()).then(onSignedIn, (error) => fill(problem, notice("bad", messageOf(error))));
  };
  return h(
    "main",
    "alone",
    h(
      "form",
      { class: "card sign-in", onsubmit },
      h("img", { src: "logo.svg", alt: "" }),
      h("h1", "", "Sign in to Mnemolog"),
      h("p", "muted", "See what your agents knew, what they did with it, and put it right."),
      field("Token", token),
      problem,
      h("button", "primary", "Sign in"),
      h(
        "small",
        "muted",
        "The server prints the owner's token at its first start, and ",
        h("code", "", "mnemolog rotate-token NAME"),
        " issues a new one. It stays in this tab.",
      ),
    ),
  );
}
