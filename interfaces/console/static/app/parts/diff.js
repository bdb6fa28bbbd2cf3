// Shows what would go and what would come.

import { h } from "../dom.js";

// Two lines this long cannot be compared by eye, so they are shown as one.
const MERGED_FROM_LENGTH = 280;

/** @param {string} diff Lines that start with "- ", "+ " or two spaces. */
export function diffView(diff) {
  const lines = diff ? diff.split("\n").map((line) => ({ sign: line[0], text: line.slice(2) })) : [];
  /** @param {number} at The line that replaces this one, or that it replaces, if they are one for one. */
  const counterpart = (at) => {
    const start = lines[at].sign === "-" ? at : at - 1;
    const signs = [-1, 0, 1, 2].map((offset) => lines[start + offset]?.sign ?? " ").join("");
    return /^[^-]-\+[^+]$/.test(signs) ? lines[start === at ? at + 1 : start].text : undefined;
  };
  /** @param {{ sign: string, text: string }} line @param {number} at */
  const draw = ({ sign, text }, at) => {
    const tag = sign === "-" ? "del" : sign === "+" ? "ins" : "div";
    const other = counterpart(at);
    const [start, own, end] = other === undefined ? ["", text, ""] : apart(text, other);
    if (other === undefined || !(start + end)) return h(tag, "", text);
    if ((start + end).length < MERGED_FROM_LENGTH) return h(tag, "", start, h("mark", "", own), end);
    const added = apart(other, text)[1];
    return (
      sign === "-" &&
      h("div", "", start, h("del", "", h("mark", "", own)), h("ins", "", h("mark", "", added)), end)
    );
  };
  const view = h("div", "diff", lines.map(draw));
  // In a long text, what differs may be below the fold.
  requestAnimationFrame(() => {
    const first = view.querySelector("mark") ?? view.querySelector("del, ins");
    const depth = (first?.getBoundingClientRect().top ?? 0) - view.getBoundingClientRect().top;
    if (!view.scrollTop && depth > view.clientHeight / 2) view.scrollTop = depth - view.clientHeight / 3;
  });
  return view;
}

/** @param {string | null} before @param {string | null | undefined} after */
export function replacement(before, after) {
  /** @param {string} sign @param {string | null | undefined} text */
  const lines = (sign, text) => text?.split("\n").map((line) => `${sign} ${line}`) ?? [];
  return diffView([...lines("-", before), ...lines("+", after)].join("\n"));
}

/** What it shares with another line at its start, its own words, and what it shares at its end. @param {string} text @param {string} other */
function apart(text, other) {
  const [words, others] = [text, other].map((line) => line.split(/(\s+)/));
  const most = Math.min(words.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && words[start] === others[start]) start++;
  while (start + end < most && words.at(-1 - end) === others.at(-1 - end)) end++;
  const stop = words.length - end;
  return [words.slice(0, start), words.slice(start, stop), words.slice(stop)].map((part) => part.join(""));
}
