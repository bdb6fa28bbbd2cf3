"""Generated accounts for sources.py: four facts, a summary, a change to one fact, and a fresh summary."""

import random
from collections.abc import Iterator

from mnemolog.processors.inference.judging import Note

# For each attribute: its values, ways to state one, and ways to change it.
_ATTRIBUTES = {
    "address": (
        ["4 Elm St", "9 Oak Ave", "12 Elm Road, Leeds", "77 Harbor Lane", "9 Pine St, Leeds"],
        ["{who} lives at {new}.", "{who}'s address is {new}", "Ships to {new}."],
        ["{who} moved to {new}.", "{who} moved from {old} to {new}.", "New address: {new}"],
    ),
    "plan": (
        ["Basic", "Pro", "gold", "silver", "Enterprise"],
        ["{who} is on the {new} plan.", "Plan: {new}", "{who} subscribes to {new}."],
        ["{who} upgraded to the {new} plan.", "Switched them to {new}.", "{who} is now on {new}."],
    ),
    "contact": (
        ["Sam Lee", "Joy Park", "Sam Ortiz", "Dana"],
        ["{who}'s main contact is {new}.", "Contact person: {new}", "{new} handles the account for {who}."],
        ["{new} is the new contact for {who}.", "{new} replaced {old} as main contact."],
    ),
    "channel": (
        ["email", "phone", "text message"],
        ["{who} prefers {new}.", "Prefers to be contacted by {new}."],
        ["{who} now prefers {new}.", "Asked for {new} instead of {old}."],
    ),
}
_SUMMARIES = (
    "{who} lives at {address}, is on the {plan} plan, prefers {channel}, and the main contact is {contact}.",
    "Summary for {who}: address {address}; plan {plan}; contact {contact}; prefers {channel}.",
    "{who} ({plan} plan) is based at {address}. Reach {contact} by {channel}.",
)


def account(seed: int) -> Iterator[tuple[Note, list[Note], set[str], str]]:
    """Each note, with what its writer was served, its sources and its sort."""
    pick = random.Random(seed).choice
    who = pick(["Ana Ruiz", "Acme Ltd", "Ben"])
    subjects = pick([(), (who.lower(),)])

    def note(id: str, text: str, kind: str = "report") -> Note:
        return Note(id, text, kind, subjects)

    values = {name: pick(each[0]) for name, each in _ATTRIBUTES.items()}
    served = [note(name, pick(_ATTRIBUTES[name][1]).format(who=who, new=values[name])) for name in values]
    served += [note("invoice", f"{who} asked about a late invoice."), note("praise", f"{who} praised us.")]
    summary = note("summary", pick(_SUMMARIES).format(who=who, **values), pick(["summary", "report"]))
    yield summary, served, set(values), "summary"

    served = served + pick([[], [summary]])
    choices, _, changes = _ATTRIBUTES[changed := pick(list(values))]
    old = values[changed]
    values[changed] = pick([value for value in choices if value != old])
    change = note("change", pick(changes).format(who=who, old=old, new=values[changed]))
    yield change, served, set(), "change"

    fresh = note("fresh", pick(_SUMMARIES).format(who=who, **values))
    yield fresh, [*served, change], set(values) - {changed} | {"change"}, "summary"
