// Builds elements. A string always becomes a text node, so nothing that a user wrote can become markup.

/** @typedef {Node | string | number | null | undefined | false} Leaf */
/** @typedef {Leaf | Leaf[] | (Leaf | Leaf[])[]} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Props */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Props | string} [props] Attributes and `on…` listeners, or just class names.
 * @param {Child[]} children
 */
export function h(tag, props = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(typeof props === "string" ? { class: props || null } : props)) {
    if (typeof value === "function") element.addEventListener(name.replace(/^on/, ""), value);
    else if (value === true) element.setAttribute(name, "");
    else if (value !== false && value != null) element.setAttribute(name, String(value));
  }
  return fill(element, ...children);
}

/**
 * @template {Element} Parent
 * @param {Parent} parent
 * @param {Child[]} children They replace what it held. Those that are null or false are left out.
 */
export function fill(parent, ...children) {
  const content = document.createDocumentFragment();
  for (const child of children.flat(2)) {
    if (child != null && child !== false) content.append(child instanceof Node ? child : String(child));
  }
  parent.replaceChildren(content);
  return parent;
}

/** @param {string} name @param {string} content @param {string} type */
export function download(name, content, type) {
  const href = URL.createObjectURL(new Blob([content], { type }));
  h("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 10_000);
}

/** Scrolls to a side pane, if the window is so narrow that it is below instead. @param {HTMLElement} pane */
export function reveal(pane) {
  if (getComputedStyle(pane).position === "static") pane.scrollIntoView({ block: "nearest" });
}

/** @param {() => void} action @param {number} milliseconds @returns {() => void} */
export function debounced(action, milliseconds) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = window.setTimeout(action, milliseconds);
  };
}

/**
 * Single-key shortcuts, except while someone types or a dialog is open.
 * @param {Record<string, (event: KeyboardEvent) => void>} actions By `KeyboardEvent.key`.
 * @param {AbortSignal} signal
 */
export function shortcuts(actions, signal) {
  /** @param {KeyboardEvent} event */
  const onKey = (event) => {
    const isTyping = event.target instanceof Element && event.target.matches("input, textarea, select");
    const isChord = event.ctrlKey || event.metaKey || event.altKey;
    if (isTyping || isChord || document.querySelector("dialog[open]") || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key](event);
  };
  document.addEventListener("keydown", onKey, { signal });
}
