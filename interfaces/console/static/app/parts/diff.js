// Shows what would go and what would come.

import { h } from "../dom.js";

/** @param {string} diff Lines that start with "- ", "+ " or two spaces. */
export function diffView(diff) {
  const lines = diff ? diff.split("\n").map((line) => ({ sign: line[0], text: line.slice(2) })) : [];
  /** @param {number} at The line that replaces this one, or that it replaces, if they are one for one. */
  const counterpart = (at) => {
    const start = lines[at].sign === "-" ? at : at - 1;
    const signs = [-1, 0, 1, 2].map((offset) => lines[start + offset]?.sign ?? " ").join("");
    return /^[^-]-\+[^+]$/.test(signs) ? lines[start === at ? at + 1 : start].text : undefined;
  };
  return h(
    "div",
    "diff",
    lines.map(({ sign, text }, at) =>
      h(sign === "-" ? "del" : sign === "+" ? "ins" : "div", "", marked(text, counterpart(at))),
    ),
  );
}

/** Marks the words between what two lines share at their start and at their end. @param {string} text @param {string} [other] */
function marked(text, other) {
  if (other === undefined) return text;
  const [words, others] = [text, other].map((line) => line.split(/(\s+)/));
  const most = Math.min(words.length, others.length);
  let [start, end] = [0, 0];
  while (start < most && words[start] === others[start]) start++;
  while (start + end < most && words.at(-1 - end) === others.at(-1 - end)) end++;
  if (start + end === 0) return text;
  const stop = words.length - end;
  return [
    words.slice(0, start).join(""),
    h("mark", "", words.slice(start, stop).join("")),
    words.slice(stop).join(""),
  ];
}
