"""What a text says, as terms: its values, whom it opens with, and what it says has ended."""

import re
from collections.abc import Set
from functools import cached_property
from itertools import pairwise

from mnemolog.projections.search.analyzer import text_terms

_TERMS_IN_A_FACT = 10
# Search keeps these, since they can be names.
_EMPTY = frozenset(("a", "it", "can", "will", "who", "us"))
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)\s+(?=[^\sa-z])|[;\n。；]")
_CLAUSE_END = re.compile(r"[,;)] | [(]| (?:and|but|because|so|since) ")
_VALUE = re.compile(
    r"(?:(?<![.!?] )(?<!^)\b[A-ZÀ-ÞА-Я]|\b[A-Z]{2}|\b(?=[a-z]{0,20}\d))\w+|\d+|(?<![\w.])[\w.]{1,64}@[\w.]+"
    r"|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve|twenty|thirty|(?:dai|week|month|year|quarter)ly)\b"
)
# "Ana Ruiz", "Ticket 8841", but not "Prefers" or "Moved".
_OPENING = re.compile(
    r"(?!(?:[A-Z][a-z]{2,30}(?:ed|ing)|In|On|At|By|As|Since|From|Until|After|Before|With|Summary"
    r"|(?:Prefer|Like|Love|Want|Use|Need|Own)s|[A-Z][a-z]{2,30}s (?:to|at|in|on|with|for|an?|the))\b)"
    r"[A-ZÀ-ÞА-Я][\w-]*(?: [A-ZÀ-Þ#\d][\w-]*){0,3}"
)
# Roughly: plurals match too, unless they end the sentence.
_VERB = re.compile(r"(?:^[A-Z]|\b)[a-z]{2,30}(?:s|ed|ing)(?= )")
_LABEL = re.compile(r"\w+(?=: )")
_CHANGE = re.compile(
    r"\b(?:now|no longer|any ?more|instead|used to|from now|mov(?:ed|ing)|relocated|switch(?:ed|ing)"
    r"|chang(?:ed|ing)|(?:up|down)graded|updated|raised|lowered|(?:in|de)creased|reduced|postponed"
    r"|pushed|extended|renamed|replac(?:ed|es|ing)|reassigned|transferred|migrated|t(?:ook|aken) over"
    r"|cancell?ed|stopped|quit|left|dropped|sold|g[ai]ven? up|discontinued|ended|closed|resolved|fixed|lifted"
    r"|^new|is (?:the|our|their|his|her) new"
    r"|rescheduled|revoked|removed|retired|expired|promoted|correction|actually)\b",
    re.IGNORECASE,
)
_SPAN = r"(?:(?!\b(?:and|as|but|to|now|so|because|since)\b)(?:[^,;:().]|[,:.](?=\w))){1,60}"
_FORMER = re.compile(
    rf"\b(?:no longer|used to|instead of|rather than|in place of|replac(?:es|ing)|previously|formerly"
    rf"|(?:up|down|over) from|(?<=, )not|(?<=[(])was)\b{_SPAN}",
    re.IGNORECASE,
)
_FROM = re.compile(rf"\bfrom\b{_SPAN}", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:not|no|never|cannot|banned|forbidden)\b|n['’]t\b", re.IGNORECASE)


class Wording:
    """Each part is worked out when first asked for, since most served notes share nothing with a note."""

    def __init__(self, text: str) -> None:
        self.text = text.strip()
        self.in_order = [term for term in text_terms(text) if term not in _EMPTY]
        self.terms = frozenset(self.in_order)

    @cached_property
    def pairs(self) -> frozenset[tuple[str, str]]:
        """Neighbours within a clause."""
        return frozenset(pair for clause in self.clauses for pair in pairwise(clause.in_order))

    def clause_with(self, terms: Set[str]) -> "Wording":
        """The one that has the most of them."""
        return max(self.clauses, key=lambda clause: len(clause.terms & terms))

    @cached_property
    def clauses(self) -> list["Wording"]:
        return list(map(Wording, _CLAUSE_END.split(self.text)))

    @cached_property
    def values(self) -> frozenset[str]:
        """Names, numbers and codes."""
        return self.terms.intersection(text_terms(" ".join(_VALUE.findall(self.text))))

    @cached_property
    def opening(self) -> frozenset[str]:
        """The name that it starts with, which is usually whom or what it is about."""
        found = _OPENING.match(self.text)
        return self.terms.intersection(text_terms(found[0]) if found else ())

    @cached_property
    def point(self) -> frozenset[str]:
        """What it tells, as "phone" is of "Ana prefers to be contacted by phone"."""
        verbs = text_terms(" ".join(_VERB.findall(self.text)))
        return self.terms.difference(verbs, self.opening, self.former)

    @cached_property
    def speaker(self) -> str:
        label = _LABEL.match(self.text)
        return "".join(text_terms(label[0])) if label else ""

    @property
    def predicate(self) -> str:
        """Without the opening name, which would make all that is said of one person alike."""
        found = _OPENING.match(self.text)
        return (found and self.text[found.end() :].removeprefix("'s").lstrip(":, ")) or self.text

    @cached_property
    def announces_change(self) -> bool:
        return _CHANGE.search(self.text) is not None

    @cached_property
    def denies(self) -> bool:
        return _NEGATION.search(self.text) is not None

    @cached_property
    def former(self) -> frozenset[str]:
        """The terms that it gives only as what no longer holds."""
        rest = _FORMER.sub(" ", self.text)
        if self.announces_change:
            rest = _FROM.sub(" ", rest)
        return self.terms.difference(text_terms(rest))

    @cached_property
    def is_one_sentence(self) -> bool:
        return _SENTENCE_END.search(self.text) is None

    @property
    def is_fact(self) -> bool:
        """Short enough to say one thing."""
        return len(self.terms) <= _TERMS_IN_A_FACT and self.is_one_sentence


def sentences(text: str) -> list[Wording]:
    return [sentence for sentence in map(Wording, _SENTENCE_END.split(text)) if sentence.terms]
