// Views of which one is open at a time.

import { fill, h } from "../dom.js";
import { kept } from "../place.js";

/** @param {string} label @param {Record<string, () => HTMLElement>} views Each is made when it is opened. */
export function tabs(label, views) {
  const open = kept(`tab of ${label}`, Object.keys(views)[0]);
  const panel = h("div");
  /** @param {string} name */
  const show = (name) => {
    open.value = name;
    for (const button of buttons) button.ariaPressed = String(button.textContent === name);
    fill(panel, views[name]());
  };
  const buttons = Object.keys(views).map((name) => h("button", { onclick: () => show(name) }, name));
  show(open.value);
  return h("section", { class: "card", "aria-label": label }, h("div", "tabs", buttons), panel);
}
