// What a decision was served, beside what it would be served now or had things been otherwise.

import { call } from "../api.js";
import { h } from "../dom.js";
import { addressOf } from "../ids.js";
import { kept } from "../place.js";
import { count } from "../words.js";
import { badge, details, remark, stack, toneOf } from "./blocks.js";
import { diffView } from "./diff.js";
import { field } from "./fields.js";
import { body, linkRow } from "./list.js";
import { cause, excerpt } from "./memory.js";
import { region } from "./region.js";
import { action } from "./states.js";

/** @import { Memory, Schemas } from "../api.js" */

/** @param {Schemas["Replay"]} replay */
export function thenAndNow(replay) {
  const { memories, changed } = replay;
  if (!memories.length) return remark("It was served no memory.");
  const pairs = memories.map((_, at) => thenAndNowRow(replay, at));
  return [
    h(
      "div",
      "then-now",
      h("h3", "group", `Then: ${count(memories.length, "memory")} served`),
      h("h3", "group", `Now: ${changed.length ? changed.length.toLocaleString() : "none"} changed`),
    ),
    pairs.filter((pair) => pair.matches(".changed")),
    pairs.filter((pair) => !pair.matches(".changed")),
  ];
}

/** @param {Schemas["Replay"]} replay @param {number} at */
export function thenAndNowRow({ memories, now, replacements, changed }, at) {
  const [then, today] = [memories[at], now[at]];
  const [replacement, isChanged] = [replacements[then.id], changed.includes(then.id)];
  const served = linkRow(
    { class: replacement ? "row replaced" : "row", href: addressOf(then.id) },
    body(
      excerpt(then.text, replacement?.text),
      details(then.kind, then.actor, then.source, then.text !== null && then.standing.certainty),
    ),
  );
  const fate = replacement
    ? linkRow(
        addressOf(replacement.id),
        body(
          excerpt(replacement.text, then.text),
          details(
            `${today.cause === "outdated" ? "a later note" : "corrected"} by ${replacement.actor}`,
            replacement.source,
            replacement.reason && h("q", "", replacement.reason),
          ),
        ),
        badge(replacement.status),
      )
    : h("div", "row", h("div", "body muted", isChanged ? cause(today) : "Unchanged"), badge(today.status));
  return h("div", `then-now ${isChanged ? `changed ${toneOf(today.status)}` : ""}`, served, fate);
}

/** @param {string} supposing @param {Schemas["ReplayNow"]} replay */
export function blockDiff(supposing, { added, removed, diff }) {
  const change = `${count(added.length, "memory")} would be added and ${removed.length.toLocaleString()} dropped`;
  return h(
    "div",
    "stack block",
    h("p", "muted", `${supposing}: ${change}. This records nothing.`),
    diff && diffView(diff),
  );
}

/** Lets a person reword or leave out what was served, or what was at fault behind it. @param {string} decision */
export function whatIf(decision) {
  // By id, other words, or none to leave it out.
  const edits = kept("what if", /** @type {Record<string, string>} */ ({}));
  const replay = async () => {
    const all = Object.entries(edits.value);
    const without = all.filter(([, text]) => !text.trim()).map(([id]) => id);
    const corrected = Object.fromEntries(all.filter(([, text]) => text.trim()));
    return all.length ? call("replay_if", { decision, corrected, without }) : null;
  };
  const result = region(
    replay,
    (found) => found && blockDiff("At its own moment, with these changes", found),
    h("div"),
    "erasure",
  );
  /** @param {Memory} memory */
  const editor = ({ id, text, kind }) => {
    const oninput = () => {
      const others = Object.entries(edits.value).filter(([other]) => other !== id);
      edits.value = Object.fromEntries(words.value === text ? others : [...others, [id, words.value]]);
    };
    /** @type {HTMLTextAreaElement} */
    const words = h("textarea", { name: id, rows: 2, oninput }, edits.value[id] ?? text);
    return field(`${kind} ${id}`, words);
  };
  const candidates = async () => {
    const [{ memories }, { findings }] = await Promise.all([
      call("replay", { decision }),
      call("diagnose", { decision }),
    ]);
    const atFault = findings.filter(({ fault }) => fault.endsWith("_wrong")).map(({ memory }) => memory);
    return [...new Map([...atFault, ...memories].map((memory) => [memory.id, memory])).values()].filter(
      ({ text }) => text !== null,
    );
  };
  const form = region(
    candidates,
    (memories) =>
      memories.length
        ? stack(
            h(
              "p",
              "muted",
              "Reword a memory, or empty it to leave it out, and see what the agent would have been told.",
            ),
            memories.map(editor),
            h("div", "actions", action("Replay", result.reload, "primary")),
          )
        : remark("It was served no memory."),
    h("div"),
    "erasure",
  );
  return h("div", "", form.element, result.element);
}
