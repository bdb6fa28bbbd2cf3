"""The signs that two statements give one attribute of one thing different values.

A sign is above zero where it speaks for a change, and below where it speaks against.
"""

from mnemolog.processors.inference.changes.comparing import Comparison

Signs = dict[str, float]
# Words that lead up to what a change resulted in.
_RESULTS = frozenset(["to", "into", "now", "instead", "with", "until", "as", "forward", "days"])


def signs_of(each: Comparison) -> Signs:
    return _of_values(each) | _of_things(each) | _of_topics(each) | _of_change(each) | _of_manner(each)


def _of_values(each: Comparison) -> Signs:
    new, old, rivals = each.new, each.old, each.rivals
    was_named = any(
        value.parts <= each.pair.old.terms for value in set(new.former_values) - set(old.former_values)
    )
    names = [(a, b) for a, b in each.differing if a.kind == b.kind == "name"]
    return {
        "values_are_rivals": bool(rivals),
        "values_of_one_kind": any(a.kind == b.kind != "name" for a, b in rivals),
        "values_of_one_attribute": each.is_telling,
        "values_are_addresses_or_plans": any(a.kind == b.kind in ("address", "tier") for a, b in rivals),
        "values_are_states": any(a.kind == "status" for a, _ in rivals),
        "values_are_full_names": any(len(a.parts) == len(b.parts) == 2 for a, b in names),
        "old_value_named": was_named,
        "same_attribute": not each.is_telling and bool(new.attributes & old.attributes),
        "values_unrelated": -(bool(new.values and old.values) and not each.differing),
        "only_new_has_a_value": -(bool(new.values) and not old.values),
        "attribute_on_one_side": -(not rivals and bool(new.attributes) != bool(old.attributes)),
        "several_values_differ": -(len({b.kind for _, b in rivals if not b.is_telling}) > 1),
        "other_old_value_named": -(bool(new.former_values) and not was_named),
    }


def _of_things(each: Comparison) -> Signs:
    new, old, pair = each.new, each.old, each.pair
    new_subject, old_subject = pair.missing_in_old(new.subject), pair.missing_in_new(old.subject)
    new_names, old_names = new.names - pair.old.terms - pair.given, old.names - pair.new.terms - pair.given
    return {
        "same_name": min(pair.weight(new.names & pair.old.terms | old.names & pair.new.terms), 1),
        "same_subject": bool(new.subject - new_subject or old.subject - old_subject),
        "name_only_in_new": -bool(new_names),
        "name_only_in_old": -bool(old_names),
        "subject_only_in_new": -bool(new_subject),
        "subject_only_in_old": -bool(old_subject),
        "subjects_differ": -bool((new_subject or new_names) and (old_subject or old_names)),
    }


def _of_topics(each: Comparison) -> Signs:
    new, old, pair = each.new, each.old, each.pair
    new_rest, old_rest = pair.missing_in_old(new.topic), pair.missing_in_new(old.topic)
    shared = (new.topic - new_rest) | (old.topic - old_rest)
    is_related = each.is_telling or shared or new.attributes & old.attributes or new.names & pair.old.terms
    return {
        "shared_terms": min(pair.weight(shared), 3) / 2,
        "new_topic_covered": pair.share(new.topic, shared),
        "only_values_differ": bool(each.differing and is_related) and not (new_rest or old_rest),
        "nothing_shared": -(not is_related),
        "topics_differ_unannounced": -(bool(new_rest and old_rest) and not pair.new.tells_of_change),
        "much_else_said": 0 if each.is_telling else -min(len(new_rest) + len(old_rest), 8) / 4,
    }


def _of_change(each: Comparison) -> Signs:
    new, old, pair = each.new, each.old, each.pair
    is_change = "change" in new.roles
    has_result = new.values or "altering" in new.roles or not _RESULTS.isdisjoint(new.words)
    return {
        "says_change": is_change,
        "says_change_nearby": not is_change and pair.new.tells_of_change and bool(each.differing),
        "hints_at_change": not is_change and "novelty" in new.roles,
        "says_change_of_no_value": -(is_change and not has_result),
        "says_only_now": -(not each.differing and "now" in new.words and not old.topic & new.topic),
    }


def _of_manner(each: Comparison) -> Signs:
    new, old = each.new, each.old
    is_only_one = any(a.kind == b.kind in ("address", "tier") for a, b in each.rivals)
    is_only_one |= "new" in new.words and bool(new.attributes & old.attributes - {"place"})
    return {
        "single_valued": "single" in new.roles & old.roles,
        "both_prefer": "preferring" in new.roles & old.roles,
        "many_valued": -("several" in new.roles | old.roles and not is_only_one),
        "old_is_event": -old.is_event,
        "both_are_events": -(new.is_event and old.is_event),
        "long_note": -min(max(each.pair.new.clause_count - 2, 0) / 3, 2),
    }
