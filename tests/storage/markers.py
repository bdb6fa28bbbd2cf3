"""Random histories in which every field that a user can fill holds a marker of its own."""

import random
import re
from collections import defaultdict
from contextlib import suppress

import mnemolog

# With no vowels, a marker's core survives lower-casing, stemming and an index's prefix compression.
_LETTERS = "bcdfghjkmnpqvwxz"
_CORE = slice(8, 18)
_RUNS = re.compile(f"[{_LETTERS}]{{10,}}".encode())


def found_in(markers, *contents):
    runs = b" ".join({run for content in contents for run in _RUNS.findall(content.lower())})
    return {word for word in markers if word[_CORE].encode() in runs}


class Person:
    """Writes about one subject, in a scope of their own, so that all of it must go or all must stay."""

    def __init__(self, ledger, seed):
        self.ledger, self.chance = ledger, random.Random(seed)
        self.fields = {}
        self.names = [self.mark("subject"), self.mark("alias"), self.mark("alias")]
        self.scope = self.mark("scope")
        self.agent_name = self.mark("actor's name")
        self.agent = ledger.as_token(ledger.add_actor(self.agent_name).token)
        ledger.set_aliases(self.names[0], [self.mark("replaced alias")])
        ledger.set_aliases(self.names[0], self.names[1:])
        self.memories, self.decisions = [], []

    def mark(self, field):
        word = "Qx" + "".join(self.chance.choices(_LETTERS, k=16)) + "ations"
        self.fields[word] = field
        return word

    def by_field(self, markers):
        grouped = defaultdict(list)
        for word in markers:
            grouped[self.fields[word]].append(word)
        return dict(grouped)

    def take(self, step, *, afresh):
        """On an old memory, a step may well be refused, or change nothing."""
        if afresh or not self.memories:
            step(self, self.note())
        else:
            with suppress(mnemolog.Conflict, mnemolog.Erased, mnemolog.Invalid):
                step(self, self.chance.choice(self.memories))

    def keep(self, memory):
        self.memories.append(memory)
        return memory

    def about(self):
        return {"subjects": [self.chance.choice(self.names)], "scope": self.scope}

    def note(self):
        mark = self.mark
        fields = {name: mark(name) for name in ("key", "source", "session", "end_condition", "request_id")}
        fields |= self.about() | {"scope": f"{self.scope}/{mark('inner scope')}", "tags": [mark("tag")]}
        metadata = {mark("metadata key"): [{"deep": mark("metadata value")}]}
        return self.keep(self.ledger.remember(f"Note {mark('text')}", metadata=metadata, **fields))

    def derive(self, memory):
        fields = {"derived_from": [memory.id], "quote": memory.text, "scope": self.scope}
        self.keep(self.agent.remember(self.mark("derivative"), kind="summary", **fields))

    def correct(self, memory):
        self.keep(self.ledger.correct(memory.id, self.mark("correction"), reason=self.mark("its reason")))

    def merge(self, memory):
        other = self.keep(self.ledger.remember(self.mark("text"), **self.about()))
        self.ledger.merge([memory.id, other.id], self.mark("merged text"), scope=self.scope)

    def end(self, memory):
        self.ledger.retract(memory.id, reason=self.mark("retraction's reason"))
        self.ledger.expire(self.note().id, reason=self.mark("expiry's reason"))

    def signal(self, memory):
        if memory.end_condition:
            self.ledger.signal(memory.end_condition, reason=self.mark("signal's reason"))

    def review(self, memory):
        if memory.source:
            self.ledger.source_changed(memory.source, reason=self.mark("source change's reason"))
        self.ledger.confirm(memory.id, reason=self.mark("confirmation's reason"))
        self.ledger.attest(memory.id, self.mark("attested against"))

    def propose(self, memory):
        for answer, what in ((self.ledger.reject, "rejected"), (None, "pending")):
            asked = self.agent.correct(memory.id, self.mark(f"{what} text"), reason=self.mark(f"{what} why"))
            if answer:
                answer(asked.id, reason=self.mark("rejection's reason"))

    def request(self, memory):
        for id in self.agent.expire(memory.id, reason=self.mark("request's reason")).proposals:
            self.ledger.approve(id, reason=self.mark("approval's reason"))

    def decide(self, memory):
        mark = self.mark
        query = f"{memory.text} {mark('query')}"
        seen = self.agent.context(query, session=mark("read's session"), **self.about())
        self.decisions.append(seen.decision)
        self.agent.context(
            mark("added query"), scope=f"{self.scope}/{mark('read scope')}", decision=seen.decision
        )
        self.agent.decide(seen.decision, mark("outcome"), metadata={"a": mark("outcome's metadata")})
        for served in seen.memories[:1]:
            self.agent.feedback(served.id, seen.decision, True, reason=mark("feedback's reason"))
            self.agent.remember(mark("uncited copy"), decision=seen.decision, scope=self.scope)

    def mention(self, _):
        self.ledger.remember(
            f"Met {self.chance.choice(self.names)} at {self.mark('mention')}", scope=self.scope
        )

    def import_(self, _):
        text = f"{self.mark('imported text')} filler " * self.chance.choice([1, 3000])
        self.ledger.import_records([{"text": text, "ref": self.mark("ref"), **self.about()}])

    def be_refused(self, memory):
        with suppress(mnemolog.NotFound):
            cited = [memory.id, "m_0123456789abcdef"]
            self.ledger.remember(
                self.mark("refused text"), tags=[self.mark("refused tag")], derived_from=cited
            )
        self.ledger.recall(self.mark("recall"))

    def hold(self, memory):
        hold = self.ledger.place_hold(self.mark("hold's reason"), subject=self.names[1])
        with suppress(mnemolog.Conflict):
            self.ledger.erase(subject=self.names[0], request_id=self.mark("refused erasure's request_id"))
        self.ledger.lift_hold(hold.id)

    def configure(self, _):
        scope, consumer = self.mark("setting's scope"), self.mark("consumer's name")
        self.ledger.set_policy(scope, gated=["report"])
        self.ledger.set_retention("source", 7, scope=scope)
        self.ledger.grant(self.agent_name, read=[self.mark("grant's scope")])
        self.ledger.add_consumer(consumer)
        self.ledger.remove_policy(scope)
        self.ledger.remove_retention("source", scope=scope)
        self.ledger.grant(self.agent_name, read=[""])
        self.ledger.remove_consumer(consumer)

    STEPS = (
        *(derive, correct, merge, end, signal, review, propose, request, decide),
        *(mention, import_, be_refused, hold, configure),
    )
    # These are never stored in the clear, or go as soon as they are replaced, lifted or removed.
    FLEETING = frozenset(
        {
            *("ref", "refused text", "refused tag", "recall", "refused erasure's request_id"),
            *("replaced alias", "hold's reason", "setting's scope", "grant's scope", "consumer's name"),
        }
    )
