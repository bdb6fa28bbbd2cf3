"""An import's whole life on each target. tests/integrations has the details, on one."""

from datetime import timedelta

from mnemolog.integrations.exporting import writers
from mnemolog.integrations.importing.entries import Options
from mnemolog.integrations.importing.pipeline import import_path

NOTES = """id,text,subject,derived_from,date
1,Ada lives in Leeds,Ada,,25 March 2026
2,Bo drinks tea,Bo,,
3,Post goes to Leeds,,1,
"""


def counts(report):
    return report.added, report.corrected, report.unchanged, report.erased


def test_a_file_is_imported_as_an_agent_edited_erased_from_and_exported(ledger, tmp_path):
    path, as_agent = tmp_path / "notes.csv", Options(agent="clerk")
    path.write_text(NOTES)
    assert counts(import_path(ledger, path, as_agent, dry_run=True)) == (3, 0, 0, 0)
    assert ledger.status().position == 0

    assert counts(import_path(ledger, path, as_agent)) == (3, 0, 0, 0)
    ada, bo, post = ledger.memories()
    assert (ada.actor, ada.standing.certainty, post.derived_from) == ("clerk", "reported", [ada.id])

    ledger.erase(subject="Bo")
    path.write_text(NOTES.replace("in Leeds", "in York").replace("2,Bo", "7,Bo"))
    assert counts(import_path(ledger, path, as_agent)) == (0, 1, 1, 1)
    [moved] = ledger.memories()
    assert (moved.text, moved.supersedes) == ("Ada lives in York", ada.id)
    assert [ledger.get(each.id).status for each in (bo, post)] == ["erased", "needs_review"]

    assert counts(import_path(ledger, path, Options(scope="other"), dry_run=True)) == (2, 0, 0, 1)
    path.write_text(NOTES.replace("in Leeds", "in York").partition("2,Bo")[0])
    assert import_path(ledger, path, Options(agent="clerk", expire_gone=True)).ended == 1
    assert ledger.get(post.id).status == "expired"

    path.write_text("".join(writers.as_csv(ledger.memories())))
    assert counts(import_path(ledger, path)) == (0, 0, 1, 0)
    assert ledger.verify().ok


def test_what_has_gone_from_a_store_can_end_on_a_later_date(ledger, clock):
    records, origins = [{"text": "Ada lives in Leeds"}], [{"place": "line 1", "origin": "1"}]
    [id] = ledger.import_records(records, provenance=origins, store="notes").memories
    ada, post = ledger.get(id), ledger.remember("Post goes to Leeds", derived_from=[id])

    assert ledger.expire_imported("notes", [id], at=clock.now + timedelta(days=30)) == [id]
    clock.advance(days=29)
    assert [ledger.get(each.id).status for each in (ada, post)] == ["active", "active"]
    clock.advance(days=1)
    ledger.remember("The timers have run")
    assert [ledger.get(each.id).status for each in (ada, post)] == ["expired", "needs_review"]
    assert ledger.verify().ok
