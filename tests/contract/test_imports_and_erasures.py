"""Erased text stays out, at whichever moment of an import the erasure lands."""

from functools import partial

import pytest

import mnemolog
from tests.contract.support import code_of, ids, texts

pytestmark = pytest.mark.direct

LEEDS, YORK = {"text": "Ada lives in Leeds"}, {"text": "Ada lives in York"}


def imported(ledger, record, origin, progress=None, **provenance):
    described = [{"place": "line 1", "origin": origin, **provenance}]
    return ledger.import_records([record], provenance=described, progress=progress)


def erase_all(ledger):
    assert ledger.erase(ids=ids(ledger.memories())).complete


def test_an_erasure_between_an_entrys_versions_keeps_the_later_ones_out(ledger):
    report = imported(ledger, YORK, "1", lambda done, total: erase_all(ledger), earlier=[LEEDS])
    assert (texts(ledger.memories()), report.erased) == ([], 1)
    assert [imported(ledger, each, each["text"]).erased for each in (LEEDS, YORK)] == [1, 1]


@pytest.mark.parametrize("was_remembered", [False, True])
def test_what_an_interrupted_import_wrote_stays_out_once_it_is_erased(ledger, was_remembered):
    def interrupt(done, total):
        raise KeyboardInterrupt

    if was_remembered:  # The import's own write is then an echo.
        ledger.remember(**LEEDS)
    with pytest.raises(KeyboardInterrupt):
        imported(ledger, LEEDS, "1", interrupt, unique_id="a1")
    erase_all(ledger)
    assert (imported(ledger, LEEDS, "7").erased, imported(ledger, YORK, "8", unique_id="a1").erased) == (1, 1)
    assert (texts(ledger.memories()), ledger.verify().ok) == ([], True)


@pytest.mark.parametrize(
    ("record", "origin", "provenance"),
    [
        pytest.param(LEEDS, "7", {}, id="the same text under another id"),
        pytest.param(YORK, "1", {}, id="other text under the same id"),
        pytest.param(LEEDS | {"scope": "moved"}, "7", {"own_scope": ""}, id="below another scope"),
        pytest.param(YORK | {"scope": "moved"}, "7", {"unique_id": "a1"}, id="by an id that is unique"),
    ],
)
def test_an_erasure_between_an_imports_plan_and_its_write_is_not_undone(
    ledger, before_next_write, record, origin, provenance
):
    imported(ledger, LEEDS | {"key": "home"}, "1", unique_id="a1")
    record = record | {"key": "home"}
    before_next_write(lambda: erase_all(ledger))
    with pytest.raises(mnemolog.Erased, match=r"line 1: .* import again"):
        imported(ledger, record, origin, **provenance)
    assert imported(ledger, record, origin, **provenance).erased == 1
    assert (texts(ledger.memories()), ledger.verify().ok) == ([], True)


def test_what_was_both_imported_and_erased_since_a_plan_stays_out(ledger, before_next_write):
    before_next_write(lambda: (imported(ledger, LEEDS, "theirs"), erase_all(ledger)))
    assert code_of(imported, ledger, LEEDS, "ours") == "erased"
    assert texts(ledger.memories()) == []


@pytest.mark.parametrize("is_erased", [True, False])
@pytest.mark.parametrize("record", [LEEDS, YORK], ids=["by its text", "by its id"])
def test_a_mark_that_was_left_without_a_write_since_a_plan_counts_too(
    ledger, before_next_write, record, is_erased
):
    def mark():
        assert imported(ledger, LEEDS, "theirs", copy_of=held.id, unique_id="a1").unchanged == 1
        if is_erased:
            erase_all(ledger)

    held = ledger.remember(**LEEDS)
    ours = partial(imported, ledger, record, "ours", unique_id="a1" if record is YORK else None)
    before_next_write(mark)
    if is_erased:
        assert (code_of(ours), ours().erased, texts(ledger.memories())) == ("erased", 1, [])
    else:
        assert ours().erased == 0
    assert ledger.verify().ok


def test_a_record_whose_write_was_refused_does_not_pass_for_erased(ledger, actor, before_next_write):
    clerk = actor("clerk")
    before_next_write(lambda: ledger.grant("clerk", write=["elsewhere"]))
    assert code_of(imported, clerk, LEEDS, "1") == "forbidden"
    assert imported(ledger, LEEDS, "1").added == 1


@pytest.mark.cluster
def test_a_record_that_never_reached_kafka_does_not_pass_for_erased(cluster, monkeypatch):
    def away(partition, record):
        raise mnemolog.Unavailable("the broker is away")

    with mnemolog.open(cluster.url, database=cluster.database, space="never-reached-kafka") as ledger:
        with monkeypatch.context() as patched:
            patched.setattr(ledger._backend._kafka, "send", away)
            assert code_of(imported, ledger, LEEDS, "1") == "unavailable"
        assert imported(ledger, LEEDS, "1").added == 1
