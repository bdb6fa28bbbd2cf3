"""The checker passes a real history, and catches each kind of fault when one is planted in it."""

import ast
import copy
import importlib.util
import inspect
from dataclasses import dataclass
from pathlib import Path

import pytest

import mnemolog
from chaos import checker, client
from chaos.history import Answer, Call, History, Item, Observation, Read, Seen, mark
from chaos.observing import marks_in, observe
from chaos.running import Fault, Result

SPACE = "default"
NAMES = [
    "old",
    "new",
    "note",
    "secret",
    "derived",
    "loser",
    "unsent",
    "first",
    "second",
    "fix",
    "v1",
    "v2",
    "v3",
    "lives",
    "moved",
]
MARKS = {name: mark(1, number) for number, name in enumerate(NAMES)}


@dataclass
class Evidence:
    history: History
    observation: Observation
    stored: set[str]
    ids: dict[str, str]

    def memory(self, name):
        return next(memory for memory in self.observation.settled if memory.id == self.ids[name])

    def stranger(self, name):
        """One more memory, with the text of that write."""
        return Seen(id="m_planted", mark=MARKS.get(name), key=None, status="active", position=1000)

    def add(self, memory):
        self.observation.settled.append(memory)
        self.stored.add(memory.mark)

    def read(self, *memories, started=float("inf")):
        self.history.add(Read(space=SPACE, started=started, memories=list(memories)))

    def broken_rules(self):
        return {violation.rule for violation in checker.check(self.history, [self.observation], self.stored)}


@pytest.fixture(scope="module")
def real(tmp_path_factory):
    folder, history, ids = tmp_path_factory.mktemp("ledger"), History(), {}

    def call(name, kind="remember", target=None, **fields):
        return Call(id=name, space=SPACE, kind=kind, items=[Item(mark=MARKS[name], **fields)], target=target)

    with mnemolog.open(folder, embedder="none") as ledger:

        def write(call):
            ids[call.id] = next(iter(client.write(ledger, call, history.add).ids), None)

        write(call("old", key="hot-0"))
        write(call("new", key="hot-0"))
        write(call("note", subject="person1"))
        write(call("fix", "correct", ids["note"], subject="person1"))
        write(call("loser", "correct", ids["note"], subject="person1"))
        write(call("secret", subject="person2"))
        write(call("derived", cites=ids["secret"]))
        client.read(SPACE, ledger.memories, history.add)
        write(Call(id="erasure", space=SPACE, kind="erase", subject="person2"))
        for version in ("v1", "v2", "v3"):
            write(call(version, key="hot-1"))
        write(Call(id="by id", space=SPACE, kind="erase", target=ids["v2"], key="hot-1"))
        write(call("lives", customer="customers/1"))
        write(call("moved", customer="customers/1", outdates=ids["lives"]))
        # One call that never arrived, and one whose answer never did.
        history.add(call("unsent"))
        batch = Call(
            id="batch", space=SPACE, kind="batch", items=[Item(mark=MARKS[n]) for n in ("first", "second")]
        )
        history.add(batch)
        ids["first"] = client.write(ledger, batch, lambda entry: None).ids[0]
        observation = observe(ledger, history.unsettled(SPACE), history.add)
    return Evidence(history, observation, marks_in(path.read_bytes() for path in folder.iterdir()), ids)


@pytest.fixture
def evidence(real):
    return copy.deepcopy(real)


def test_a_true_history_passes(evidence):
    assert evidence.broken_rules() == set()
    fates = {name: write.fate for name, write in evidence.history.writes.items()}
    assert {name for name in fates if fates[name] != "accepted"} == {"loser"}
    assert len(evidence.observation.settled) == len(evidence.observation.unsettled) + 1


def an_accepted_write_is_missing(e):
    e.observation.settled.remove(e.memory("fix"))


def an_accepted_write_has_other_text(e):
    e.memory("fix").mark = None


def an_erasure_took_too_much(e):
    e.memory("fix").mark, e.memory("fix").status = None, "erased"
    e.stored.remove(MARKS["fix"])


def a_memory_was_read_and_then_went(e):
    e.read(e.stranger(None))


def a_space_was_not_looked_at(e):
    e.observation.space = "another"


def a_batch_was_answered_in_part(e):
    e.history.writes["batch"].acceptance.ids.pop()


def a_retry_is_told_that_a_surviving_write_is_erased(e):
    e.history.add(Answer(call="fix", at=0, verdict="refused", code="erased"))


def a_text_that_nobody_wrote_is_there(e):
    e.add(e.stranger(None).model_copy(update={"mark": mark(9, 9)}))


def an_erasure_overlooked_a_later_version(e):
    e.history.writes["by id"].acceptance.ids.remove(e.ids["v3"])
    e.memory("v3").mark, e.memory("v3").key, e.memory("v3").status = MARKS["v3"], "hot-1", "active"
    e.stored.add(MARKS["v3"])


def an_earlier_version_is_read_after_its_erasure(e):
    e.history.writes["by id"].acceptance.ids.remove(e.ids["v1"])
    e.read(e.memory("v1").model_copy(update={"mark": MARKS["v1"]}))


def a_finding_is_missing(e):
    e.memory("lives").outdated_by.clear()


def a_finding_was_made_twice(e):
    e.memory("lives").outdated_by *= 2


def a_key_lost_its_value(e):
    e.memory("new").status = "superseded"


def the_search_of_the_store_is_blind(e):
    e.stored.clear()


def an_accepted_write_is_there_twice(e):
    e.add(e.stranger("fix"))


def an_unknown_write_was_there_twice(e):
    e.observation.unsettled.append(e.stranger("first"))


def a_retry_made_a_second_memory(e):
    e.history.add(Answer(call="fix", at=0, verdict="accepted", ids=["m_planted"]))


def two_memories_share_a_position(e):
    max(e.observation.settled, key=lambda memory: memory.position).position = e.memory("fix").position


def a_refused_write_is_there(e):
    e.add(e.stranger("loser"))


def a_refused_write_was_read(e):
    e.read(e.stranger("loser"))


def a_write_told_unavailable_is_there(e):
    e.history.writes["fix"].answers = [Answer(call="fix", at=0, verdict="refused", code="unavailable")]


def a_refused_write_hides_under_a_tombstone(e):
    e.observation.settled.append(e.stranger(None).model_copy(update={"status": "erased"}))


def a_retry_settles_nothing(e):
    e.history.writes["batch"].answers = [Answer(call="batch", at=0, verdict="refused", code="unavailable")]


def a_retry_is_refused_as_another_write(e):
    e.history.add(Answer(call="fix", at=0, verdict="refused", code="conflict"))


def a_read_finds_damage(e):
    e.history.add(Read(space=SPACE, started=0, code="corrupt"))


def a_key_ends_with_two_values(e):
    e.memory("old").status = "active"


def a_key_had_two_values_for_a_moment(e):
    e.read(e.memory("old").model_copy(update={"status": "active"}), e.memory("new"))


def a_keys_versions_fork(e):
    e.memory("new").supersedes = None


def a_corrected_memory_still_holds(e):
    e.memory("note").status = "active"


def both_racing_corrections_won(e):
    e.add(e.stranger("loser"))
    e.history.writes["loser"].answers = [Answer(call="loser", at=0, verdict="accepted", ids=["m_planted"])]


def erased_text_is_read_later(e):
    e.read(e.memory("secret").model_copy(update={"mark": MARKS["secret"]}))


def erased_text_is_there_at_the_end(e):
    e.memory("secret").mark = MARKS["secret"]


def an_erasure_overlooked_a_derivative(e):
    e.history.writes["erasure"].acceptance.ids.remove(e.ids["derived"])
    e.memory("derived").mark, e.memory("derived").status = MARKS["derived"], "active"


def an_erasure_overlooked_its_subject(e):
    e.history.writes["erasure"].acceptance.ids.clear()
    e.memory("secret").mark, e.memory("secret").status = MARKS["secret"], "active"


def an_erasure_only_listed_what_was_there_before_it(e):
    an_erasure_overlooked_its_subject(e)
    e.history.writes["erasure"].acceptance.undecided = [e.ids["secret"]]
    e.memory("derived").mark, e.memory("derived").status = MARKS["derived"], "active"
    e.stored |= {MARKS["secret"], MARKS["derived"]}


def a_whole_batch_survives_though_its_retry_was_told_erased(e):
    e.history.writes["batch"].answers = [Answer(call="batch", at=0, verdict="refused", code="erased")]


def erased_text_stays_in_the_store(e):
    e.stored.add(MARKS["secret"])


def a_rebuild_gives_another_head(e):
    e.observation.rebuilt_views["chain head"] = "other"


def a_rebuild_gives_another_view(e):
    e.observation.rebuilt_views["memories"] = "other"


def verify_finds_a_problem(e):
    e.observation.problems.append("the chain differs")


PLANTED = {
    "lost": [
        an_accepted_write_is_missing,
        an_accepted_write_has_other_text,
        an_erasure_took_too_much,
        a_memory_was_read_and_then_went,
        a_key_lost_its_value,
        a_finding_is_missing,
        a_space_was_not_looked_at,
        a_batch_was_answered_in_part,
        the_search_of_the_store_is_blind,
    ],
    "doubled": [
        an_accepted_write_is_there_twice,
        an_unknown_write_was_there_twice,
        a_retry_made_a_second_memory,
        two_memories_share_a_position,
        a_finding_was_made_twice,
        a_retry_is_told_that_a_surviving_write_is_erased,
    ],
    "refused but written": [
        a_refused_write_is_there,
        a_refused_write_was_read,
        a_text_that_nobody_wrote_is_there,
        a_write_told_unavailable_is_there,
        a_refused_write_hides_under_a_tombstone,
    ],
    "unsettled": [a_retry_settles_nothing],
    "unexpected error": [a_retry_is_refused_as_another_write, a_read_finds_damage],
    "two current values": [
        a_key_ends_with_two_values,
        a_key_had_two_values_for_a_moment,
        a_keys_versions_fork,
        a_corrected_memory_still_holds,
        both_racing_corrections_won,
    ],
    "erased content returned": [
        erased_text_is_read_later,
        erased_text_is_there_at_the_end,
        an_erasure_overlooked_a_derivative,
        an_erasure_overlooked_its_subject,
        an_erasure_only_listed_what_was_there_before_it,
        a_whole_batch_survives_though_its_retry_was_told_erased,
        erased_text_stays_in_the_store,
        an_erasure_overlooked_a_later_version,
        an_earlier_version_is_read_after_its_erasure,
    ],
    "rebuild differs": [a_rebuild_gives_another_head, a_rebuild_gives_another_view, verify_finds_a_problem],
}


@pytest.mark.parametrize(("rule", "plant"), [(rule, plant) for rule in PLANTED for plant in PLANTED[rule]])
def test_a_planted_fault_is_caught(evidence, rule, plant):
    plant(evidence)
    assert rule in evidence.broken_rules()


def test_every_check_is_tripped_by_some_planted_fault(real):
    tripped = set()
    copied = importlib.util.module_from_spec(checker.__spec__)
    checker.__spec__.loader.exec_module(copied)
    copied.Violation = lambda *_: tripped.add(inspect.currentframe().f_back.f_lineno)
    for plant in (plant for plants in PLANTED.values() for plant in plants):
        plant(planted := copy.deepcopy(real))
        copied.check(planted.history, [planted.observation], planted.stored)
    calls = [node for node in ast.walk(ast.parse(inspect.getsource(checker))) if isinstance(node, ast.Call)]
    assert tripped == {call.lineno for call in calls if ast.unparse(call.func) == "Violation"}


def test_damage_to_a_real_store_reaches_the_checker(tmp_path):
    history = History()
    with mnemolog.open(tmp_path, embedder="none") as ledger:
        for number in range(4):
            item = Item(mark=mark(1, number), key=f"hot-{number}", subject="person1")
            client.write(ledger, Call(id=item.mark, space=SPACE, kind="remember", items=[item]), history.add)
        with ledger._backend.database.writing() as connection:
            connection.exec_driver_sql("UPDATE contents SET body = replace(body, 'mk1x0z', 'mk9x9z')")
            connection.exec_driver_sql("DELETE FROM changes WHERE position = 4")
        observation = observe(ledger, [], history.add)
    changed = {
        view for view, digest in observation.views.items() if observation.rebuilt_views[view] != digest
    }
    assert changed == {"memories", "past keys", "search results", "feed"}
    found = checker.check(history, [observation], marks_in(path.read_bytes() for path in tmp_path.iterdir()))
    assert {violation.rule for violation in found} >= {"lost", "refused but written", "rebuild differs"}


def test_late_retries_of_a_batch_and_of_an_erasure_are_no_violation(tmp_path):
    history = History()

    def call(id, kind, *subjects, **fields):
        items = [Item(mark=mark(id, number), subject=each) for number, each in enumerate(subjects)]
        return Call(id=str(id), space=SPACE, kind=kind, items=items, **fields)

    with mnemolog.open(tmp_path, embedder="none") as ledger:
        batch, erasure = call(1, "batch", "person1", "person2"), call(2, "erase", subject="person1")
        for unanswered in (batch, erasure):
            history.add(unanswered)
            client.write(ledger, unanswered, lambda entry: None)
        client.write(ledger, call(3, "remember", "person1"), history.add)
        observation = observe(ledger, history.unsettled(SPACE), history.add)
    assert [write.fate for write in history.writes.values()] == ["erased", "accepted", "accepted"]
    assert [each.mark for each in observation.settled] == [None, mark(1, 1), mark(3, 0)]
    stored = marks_in(path.read_bytes() for path in tmp_path.iterdir())
    assert checker.check(history, [observation], stored) == []


def test_writes_that_are_slow_to_resume_fail_a_run():
    result = Result("", History(), [Fault("quick", "", 30), Fault("slow", "", 31)])
    result.check_resumed_within(30)
    assert [violation.rule for violation in result.violations] == ["slow to resume"]


def test_a_read_that_began_before_an_erasure_was_answered_may_have_the_text(evidence):
    evidence.read(evidence.memory("secret").model_copy(update={"mark": MARKS["secret"]}), started=0)
    assert evidence.broken_rules() == set()


@pytest.mark.parametrize("module", ["checker.py", "history.py"])
def test_the_checker_shares_no_code_with_the_ledger(module):
    nodes = list(ast.walk(ast.parse(Path(checker.__file__).with_name(module).read_text())))
    imported = {node.module for node in nodes if isinstance(node, ast.ImportFrom)}
    imported |= {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    assert {name for name in imported if name.startswith(("mnemolog", "chaos"))} <= {"chaos.history"}
