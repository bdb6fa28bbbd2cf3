"""The signs that two statements give one attribute of one thing different values."""

from dataclasses import dataclass
from itertools import pairwise

from mnemolog.processors.inference.changes.conflicts import Pair
from mnemolog.processors.inference.changes.statements import Statement
from mnemolog.processors.inference.changes.values import Value

Signs = dict[str, float]
# Words that lead up to what a change resulted in.
_RESULTS = frozenset(["to", "into", "now", "instead", "with", "until", "as", "forward", "days"])


@dataclass(frozen=True, slots=True)
class Comparison:
    pair: Pair
    new: Statement
    old: Statement
    # The values of a sort, new and old, in which they differ.
    differing: list[tuple[Value, Value]]
    # They have a value in common, and differ in none.
    is_agreement: bool

    @classmethod
    def of(cls, pair: Pair, new: Statement, old: Statement) -> "Comparison":
        fresh = [
            a for a in new.values if not any(map(a.agrees_with, old.values)) and not a.parts <= old.names
        ]
        gone = [b for b in old.values if not any(map(b.agrees_with, new.values)) and not b.parts <= new.names]
        differing = [(a, b) for a in fresh for b in gone if a.rivals(b)]
        differing = differing or [(a, b) for a in fresh for b in gone if a.resembles(b)]
        is_shared = any(a.agrees_with(b) for a in new.values for b in old.values)
        return cls(pair, new, old, differing, is_shared and not differing)

    def signs(self) -> Signs:
        """Each is above zero where it speaks for a change, and below where it speaks against."""
        return self._of_values() | self._of_things() | self._of_topics() | self._of_wording()

    @property
    def is_telling(self) -> bool:
        return any(a.is_telling and b.is_telling and a.rivals(b) for a, b in self.differing)

    def _of_values(self) -> Signs:
        new, old = self.new, self.old
        rivals = [(a, b) for a, b in self.differing if a.rivals(b)]
        was_named = any(value.parts <= self.pair.old.terms for value in new.former_values)
        return {
            "values_are_rivals": bool(rivals),
            "values_of_one_kind": any(a.kind == b.kind != "name" for a, b in rivals),
            "values_of_one_attribute": self.is_telling,
            "values_are_states": any(a.kind == "status" for a, _ in rivals),
            "values_are_full_names": any(
                a.kind == b.kind == "name" and len(a.parts) == len(b.parts) == 2 for a, b in self.differing
            ),
            "old_value_named": was_named,
            "same_attribute": not self.is_telling and bool(new.attributes & old.attributes),
            "values_unrelated": -(bool(new.values and old.values) and not self.differing),
            "only_old_has_a_value": -(bool(old.values) and not new.values),
            "only_new_has_a_value": -(bool(new.values) and not old.values),
            "attribute_on_one_side": -(not rivals and bool(new.attributes) != bool(old.attributes)),
            "several_values_differ": -(len({b.kind for _, b in rivals if not b.is_telling}) > 1),
            "other_old_value_named": -(bool(new.former_values) and not was_named),
        }

    def _of_things(self) -> Signs:
        new, old, pair = self.new, self.old, self.pair
        new_subject, old_subject = new.subject - pair.old.terms, old.subject - pair.new.terms
        new_names, old_names = (
            new.names - pair.old.terms - pair.given,
            old.names - pair.new.terms - pair.given,
        )
        return {
            "same_name": bool(new.names & pair.old.terms or old.names & pair.new.terms),
            "same_subject": bool(new.subject & pair.old.terms or old.subject & pair.new.terms),
            "name_only_in_new": -bool(new_names),
            "name_only_in_old": -bool(old_names),
            "self_and_other": -bool((new.is_about_self and old_names) or (old.is_about_self and new_names)),
            "subject_only_in_new": -bool(new_subject),
            "subject_only_in_old": -bool(old_subject),
            "subjects_differ": -bool((new_subject or new_names) and (old_subject or old_names)),
        }

    def _of_topics(self) -> Signs:
        new, old, pair = self.new, self.old, self.pair
        shared = (new.topic & pair.old.terms) | (old.topic & pair.new.terms)
        new_rest, old_rest = new.topic - pair.old.terms, old.topic - pair.new.terms
        is_related = (
            self.is_telling or shared or new.attributes & old.attributes or new.names & pair.old.terms
        )
        return {
            "shared_terms": min(pair.weight(shared), 3) / 2,
            "old_topic_covered": pair.share(old.topic, pair.new.terms),
            "new_topic_covered": pair.share(new.topic, pair.old.terms),
            "only_values_differ": bool(self.differing and is_related) and not (new_rest or old_rest),
            "nothing_shared": -(not is_related),
            "topics_differ": -bool(new_rest and old_rest),
            "much_else_said": -min(len(new_rest) + len(old_rest), 8) / 4 * (not self.is_telling),
        }

    def _of_wording(self) -> Signs:
        new, old = self.new, self.old
        is_change = "change" in new.roles
        either = new.roles | old.roles
        return {
            "says_change": is_change,
            "says_change_of_value": is_change and bool(self.differing),
            "says_change_nearby": not is_change and self.pair.new.tells_of_change and bool(self.differing),
            "hints_at_change": not is_change and "novelty" in new.roles and bool(self.differing),
            "says_change_of_same_subject": is_change
            and bool(new.subject)
            and new.subject <= self.pair.old.terms
            and old.subject <= self.pair.new.terms,
            "says_change_of_no_value": -(is_change and not new.values and _RESULTS.isdisjoint(new.words)),
            "says_only_now": -(not self.differing and "now" in new.words and not old.topic & new.topic),
            "single_valued": "single" in new.roles and "single" in old.roles,
            "both_prefer": "preferring" in new.roles & old.roles,
            "says_a_new": -(("a", "new") in pairwise(new.words)),
            "both_are_events": -(new.is_event and old.is_event),
            "many_valued": -("several" in either),
            "old_is_event": -old.is_event,
            "long_notes": -min(max(self.pair.new.clause_count - 2, 0) / 3, 2),
        }
