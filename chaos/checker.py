"""Compares what the clients were told with what the ledger holds. It imports nothing of the ledger's."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from itertools import pairwise
from typing import NamedTuple

from chaos.history import Answer, Call, History, Item, Observation, Seen

_EXPECTED_CODES = {None, "unavailable", "outcome_unknown", "erased"}


class Violation(NamedTuple):
    rule: str
    detail: str


def check(
    history: History, observations: Iterable[Observation], stored_marks: Collection[str]
) -> list[Violation]:
    """`stored_marks` are those found in the store's own bytes, at the end."""
    by_space = {observation.space: observation for observation in observations}
    unobserved = {write.call.space for write in history.writes.values()} - by_space.keys()
    violations = [Violation("lost", f"the space {space} was not observed") for space in unobserved]
    for observation in by_space.values():
        violations += _Space(history, observation, stored_marks).violations()
    return violations


class _Space:
    def __init__(self, history: History, observation: Observation, stored_marks: Collection[str]) -> None:
        self.history, self.observation = history, observation
        self.stored_marks = stored_marks
        self.writes = [write for write in history.writes.values() if write.call.space == observation.space]
        self.reads = [read for read in history.reads if read.space == observation.space]
        self.final = {memory.id: memory for memory in observation.settled}
        self.replaced = {each.id: each.supersedes for each in observation.settled if each.supersedes}
        self.replaced_by = {old: new for new, old in self.replaced.items()}
        self.writer_of = {item.mark: write for write in self.writes for item in write.call.items}
        self.accepted: dict[str, Item] = {}
        self.erasures: list[tuple[Call, Answer]] = []
        for write in self.writes:
            if (answer := write.acceptance) and write.call.kind == "erase":
                self.erasures.append((write.call, answer))
            elif answer:
                self.accepted.update(zip(answer.ids, write.call.items, strict=False))
        self.erased_at = self._erased_at()

    def violations(self) -> Iterator[Violation]:
        yield from self._answers_agree()
        yield from self._accepted_writes_are_there()
        yield from self._nothing_is_doubled()
        yield from self._nothing_else_is_there()
        yield from self._findings_are_made_once()
        yield from self._keys_have_one_value()
        yield from self._erased_content_is_gone()
        yield from self._a_rebuild_changes_nothing()

    def _erased_at(self) -> dict[str, float]:
        """For each memory that an erasure had to take, when a client was first told that it was done."""
        by_subject, by_source = defaultdict(list), defaultdict(list)
        for id, item in self.accepted.items():
            by_subject[item.subject].append(id)
            by_source[item.cites].append(id)
        erased_at: dict[str, float] = {}
        for call, answer in sorted(self.erasures, key=lambda erasure: erasure[1].at):
            taken = [*answer.ids, *(self._versions_of(call.target, answer) if call.target else [])]
            if call.subject:
                left = self._overtook(call, answer)
                taken += [
                    id for id in by_subject[call.subject] if self._precedes(id, answer) and id not in left
                ]
            while taken:
                if (id := taken.pop()) not in erased_at:
                    erased_at[id] = answer.at
                    taken += by_source[id]
        return erased_at

    def _overtook(self, call: Call, erasure: Answer) -> set[str]:
        """What a subject's erasure lists for a person, and may have been written after its first try."""
        answers = {
            id: self.writer_of[self.accepted[id].mark].acceptance
            for id in erasure.undecided
            if id in self.accepted
        }
        return {id for id, answer in answers.items() if answer and answer.at > call.made_at}

    def _versions_of(self, id: str, erasure: Answer) -> list[str]:
        """The memory, and each that it replaced or was replaced by before the erasure."""
        versions = [id]
        for links in (self.replaced, self.replaced_by):
            other = id
            while (other := links.get(other, id)) not in versions and self._precedes(other, erasure):
                versions.append(other)
        return versions

    def _precedes(self, id: str, erasure: Answer) -> bool:
        return id in self.final and self.final[id].position < (erasure.position or 0)

    def _is_erased(self, id: str | None) -> bool:
        return id in self.final and self.final[id].status == "erased"

    def _was_asked_to_go(self, id: str) -> bool:
        item = self.accepted[id]
        if self._is_erased(item.cites):
            return True
        return any(
            self._precedes(id, answer)
            and (item.subject == call.subject if call.subject else item.key == call.key)
            for call, answer in self.erasures
        )

    def _answers_agree(self) -> Iterator[Violation]:
        for write in self.writes:
            call, first = write.call, write.acceptance
            if write.fate == "unknown":
                yield Violation("unsettled", f"no retry settled {call.id}")
            if first and call.items and len(set(first.ids)) != len(call.items):
                yield Violation("lost", f"{call.id} was answered with the wrong number of memories")
            for before, after in pairwise(each for each in write.answers if each.verdict == "accepted"):
                if (before.ids, before.position) != (after.ids, after.position):
                    yield Violation("doubled", f"a retry of {call.id} was accepted as another write")
            survives = first and call.items and not any(map(self._is_erased, first.ids))
            if survives and any(answer.code == "erased" for answer in write.answers):
                yield Violation("doubled", f"a retry of {call.id} was told that it is erased, and it is not")
            for answer in write.answers:
                # Of two corrections of one version, one must lose.
                lost_a_race = answer.code == "conflict" and call.kind == "correct" and not first
                if answer.code not in _EXPECTED_CODES and not lost_a_race:
                    yield Violation("unexpected error", f"{call.id} got {answer.code}: {answer.message}")
        for read in self.reads:
            if read.code not in _EXPECTED_CODES:
                yield Violation("unexpected error", f"a read of {read.space} got {read.code}")

    def _accepted_writes_are_there(self) -> Iterator[Violation]:
        for id, item in self.accepted.items():
            memory = self.final.get(id)
            if memory is None:
                yield Violation("lost", f"{item.mark} was accepted as {id}, which is not there")
            elif memory.status == "erased":
                if not self._was_asked_to_go(id):
                    yield Violation("lost", f"{item.mark} is erased, though no erasure asked for it")
            elif (memory.mark, memory.key) != (item.mark, item.key):
                yield Violation("lost", f"{item.mark} was accepted as {id}, which holds something else")
        for memory in self._seen_earlier():
            if memory.id not in self.final or self.final[memory.id].position != memory.position:
                yield Violation("lost", f"{memory.id} was read at position {memory.position}, and has gone")

    def _seen_earlier(self) -> Iterator[Seen]:
        yield from self.observation.unsettled
        for read in self.reads:
            yield from read.memories

    def _nothing_is_doubled(self) -> Iterator[Violation]:
        ids_by_mark = defaultdict(set)
        for memory in (*self._seen_earlier(), *self.observation.settled):
            if memory.mark:
                ids_by_mark[memory.mark].add(memory.id)
        for id, item in self.accepted.items():
            ids_by_mark[item.mark].add(id)
        for mark, ids in ids_by_mark.items():
            if len(ids) > 1:
                yield Violation("doubled", f"{mark} was written as each of {sorted(ids)}")
        for position in _repeated(memory.position for memory in self.observation.settled):
            yield Violation("doubled", f"two memories have position {position}")

    def _nothing_else_is_there(self) -> Iterator[Violation]:
        for mark in {memory.mark for memory in (*self._seen_earlier(), *self.observation.settled)}:
            if mark and (write := self.writer_of.get(mark)) is None:
                yield Violation("refused but written", f"nobody wrote {mark} in {self.observation.space}")
            elif mark and write and write.fate == "refused":
                said = write.answers[-1].message
                yield Violation("refused but written", f"{mark} is there, though its writer was told: {said}")
        # A memory with no text cannot be traced to its write, but each needs one that could have made it.
        blank = [id for id, memory in self.final.items() if not memory.mark and id not in self.accepted]
        possible = sum(len(write.call.items) for write in self.writes if write.fate in ("erased", "unknown"))
        if len(blank) > possible:
            yield Violation("refused but written", f"at most {possible} of these were written: {blank[:20]}")

    def _findings_are_made_once(self) -> Iterator[Violation]:
        for id, item in self.accepted.items():
            if item.outdates in self.final and id not in self.final[item.outdates].outdated_by:
                yield Violation("lost", f"no finding says that {id} outdates {item.outdates}")
        for memory in self.final.values():
            for other in _repeated(memory.outdated_by):
                yield Violation("doubled", f"two findings say that {other} outdates {memory.id}")

    def _keys_have_one_value(self) -> Iterator[Violation]:
        snapshots = [read.memories for read in self.reads]
        for snapshot in (*snapshots, self.observation.unsettled, self.observation.settled):
            for key in _repeated(each.key for each in snapshot if each.key and each.status == "active"):
                yield Violation("two current values", f"the key {key} had several in one read")
        versions = defaultdict(list)
        for memory in sorted(self.final.values(), key=lambda memory: memory.position):
            if memory.key:
                versions[memory.key].append(memory)
        for key, line in versions.items():
            if any(new.supersedes != old.id or old.status != "superseded" for old, new in pairwise(line)):
                yield Violation("two current values", f"the versions of the key {key} are not one line")
            if line[-1].status != "active":
                yield Violation("lost", f"the last value of the key {key} is {line[-1].status}")
        corrected = [
            write.call.target for write in self.writes if write.call.kind == "correct" and write.acceptance
        ]
        for target in _repeated(corrected):
            yield Violation("two current values", f"two corrections of {target} were accepted")
        for target in corrected:
            if target in self.final and self.final[target].status == "active":
                yield Violation("two current values", f"{target} still holds beside its correction")

    def _erased_content_is_gone(self) -> Iterator[Violation]:
        for read in self.reads:
            for memory in read.memories:
                if memory.mark and read.started > self.erased_at.get(memory.id, read.started):
                    yield Violation("erased content returned", f"{memory.mark} was read after its erasure")
        surviving = {memory.mark for memory in self.final.values() if memory.mark}
        # A batch is told that it is erased if any one of its records is.
        denied = {
            item.mark
            for write in self.writes
            if write.fate == "erased" and all(each.mark in surviving for each in write.call.items)
            for item in write.call.items
        }
        for id, memory in self.final.items():
            if memory.mark and (id in self.erased_at or memory.mark in denied):
                yield Violation("erased content returned", f"{memory.mark} is there after its erasure")
        for mark in self.writer_of.keys() - surviving:
            if mark in self.stored_marks:
                yield Violation("erased content returned", f"{mark} is no memory, but the store has its text")
        # Otherwise a search of the store that could find nothing would pass.
        if missed := [mark for mark in surviving if mark not in self.stored_marks]:
            yield Violation("lost", f"the search of the store missed {len(missed)} surviving memories")

    def _a_rebuild_changes_nothing(self) -> Iterator[Violation]:
        observation = self.observation
        for problem in observation.problems:
            yield Violation("rebuild differs", f"verify says of {observation.space}: {problem}")
        for view, digest in observation.views.items():
            if observation.rebuilt_views.get(view) != digest:
                yield Violation("rebuild differs", f"a rebuild of {observation.space} changed its {view}")


def _repeated(values: Iterable[object]) -> list[object]:
    return [value for value, count in Counter(values).items() if count > 1]
