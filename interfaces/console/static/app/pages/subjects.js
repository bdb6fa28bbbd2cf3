// Whom the ledger knows, and the profile of each. The name is kept out of the address.

import { call } from "../api.js";
import { h } from "../dom.js";
import { card, details, heading, remark, stack } from "../parts/blocks.js";
import { filters } from "../parts/filters.js";
import { icon } from "../parts/icons.js";
import { body, list, picker, rows } from "../parts/list.js";
import { memoryRow } from "../parts/memory.js";
import { region } from "../parts/region.js";
import { empty } from "../parts/states.js";
import { leadingTo } from "../place.js";
import { mayErase } from "../session.js";
import { count } from "../words.js";

/** @import { Schemas } from "../api.js" */

const SCOPES_NAMED = 3;

/** @type {import("../router.js").Page} */
export function subjectsPage({ signal }) {
  const { form, chosen } = filters("Search names and aliases", [], signal, () => results.restart());
  const selection = picker("Selected subject", () => profile.reload());
  const fetchProfile = async () => {
    const subject = selection.chosen.value;
    if (!subject) return null;
    const [known, { text, memories, withheld }] = await Promise.all([
      call("subjects", { search: subject }),
      call("profile", { subject, dry_run: true }),
    ]);
    // Once erased, the name leaves the screen too.
    const names = known.flatMap((each) => [each.subject, ...each.aliases]);
    return memories.length || withheld.length || names.includes(subject)
      ? { subject, text, memories, withheld }
      : null;
  };
  const profile = region(fetchProfile, (found) => found && profileOf(found), selection.pane);
  /** @param {Schemas["KnownSubject"]} known */
  const row = ({ subject, aliases, memories, scopes }) =>
    selection.row(
      subject,
      body(
        h("p", "text", subject),
        details(
          aliases.length > 0 && `also ${aliases.join(", ")}`,
          count(memories, "version"),
          ...(scopes.length > SCOPES_NAMED ? [count(scopes.length, "scope")] : scopes),
        ),
      ),
    );
  const results = list(
    {
      name: "subjects",
      fetch: (limit) => call("subjects", { search: chosen.value.query, limit }),
      row,
      ifNone: () =>
        empty(
          "subjects",
          "No subject is known by that name",
          "A memory names its subjects when it is written.",
        ),
    },
    selection.items,
  );
  return [
    heading("Subjects", "The people whom memories are about, and what an agent would be told of each."),
    form,
    h("div", "split even", selection.items, selection.pane),
  ];
}

/** @param {{ subject: string } & Pick<Schemas["Context"], "text" | "memories" | "withheld">} profile */
function profileOf({ subject, text, memories, withheld }) {
  return card(
    "Profile",
    "Looking records nothing",
    stack(
      h("h3", "text", subject),
      h(
        "div",
        "actions",
        h(
          "a",
          { class: "button", ...leadingTo("#/memories", { filters: { subject, status: "any" } }) },
          icon("memories"),
          "Every version",
        ),
        mayErase() &&
          h(
            "a",
            { class: "button", ...leadingTo("#/erasure", { form: { subject } }) },
            icon("erasure"),
            "Erase…",
          ),
      ),
      h("details", "", h("summary", "muted", "As an agent is served it"), h("pre", "served", text)),
    ),
    rows(
      h("h3", "group", "What holds now"),
      memories.map((memory) => memoryRow(memory)),
    ),
    withheld.length > 0 && remark("Some is withheld, or did not fit. “Every version” lists it all."),
  );
}
