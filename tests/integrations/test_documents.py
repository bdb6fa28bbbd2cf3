"""Documents as passages, and what importing a new version does."""

import json
import textwrap
from datetime import UTC, datetime, timedelta

import pytest

import mnemolog
from mnemolog.integrations.importing.entries import Options
from mnemolog.integrations.importing.pipeline import import_path

CLAUSES = {
    "Term": "The lease runs for five years from the first day of March.",
    "Rent": "The tenant pays 900 pounds a month in advance, by standing order to the landlord's account.",
    "Deposit": "The landlord holds a deposit of two months' rent.",
    "Use": "The premises are used as a workshop and for nothing else.",
    "Repairs": "The tenant keeps the interior in good repair.",
    "Insurance": "The landlord insures the building against fire and flood.",
    "Notice": "Either party may end the lease by giving 30 days' notice in writing.",
    "Access": "The landlord may enter after giving 2 days' notice in writing.",
    "Signs": "No sign is put up without consent.",
    "Subletting": "The tenant does not sublet any part of the premises.",
    "Utilities": "The tenant pays for water, gas and electricity.",
    "Law": "The law of Scotland governs this lease.",
}
AMENDED = {"Parties": "This lease is between Harbor Lane and Tern Boats."} | CLAUSES
AMENDED["Notice"] = CLAUSES["Notice"].replace("30", "60")


def numbered(clauses):
    return [(number, *clause) for number, clause in enumerate(clauses.items(), 1)]


def as_markdown(path, title, clauses):
    path.write_text(f"# {title}\n\n" + "".join(f"## {n}. {h}\n\n{t}\n\n" for n, h, t in numbered(clauses)))


def as_list(path, title, clauses):
    path.write_text(f"# {title}\n\n" + "".join(f"{n}. **{h}.** {t}\n" for n, h, t in numbered(clauses)))


def wrapped(title, clauses):
    lines = [title.upper(), ""]
    for number, heading, text in numbered(clauses):
        lines += [f"Section {number}. {heading}", *textwrap.wrap(text, 30 + len(clauses))]
    return lines


def as_text(path, title, clauses):
    path.write_text("\r\n".join(wrapped(title, clauses)), encoding="utf-16")


def as_word(path, title, clauses):
    document = pytest.importorskip("docx").Document()
    document.add_heading(title, 0)
    for number, heading, text in numbered(clauses):
        document.add_heading(f"{number} {heading}", 1)
        document.add_paragraph(text)
    document.save(path)


def as_pdf(path, title, clauses):
    pypdf = pytest.importorskip("pypdf")
    name, mapping = pypdf.generic.NameObject, pypdf.generic.DictionaryObject
    font = mapping({name("/Subtype"): name("/Type1"), name("/BaseFont"): name("/Courier")})
    font[name("/Encoding")] = name("/WinAnsiEncoding")
    writer, lines = pypdf.PdfWriter(), wrapped(title, clauses)
    for number, start in enumerate(range(0, len(lines), 11), 1):
        page, content = writer.add_blank_page(595, 842), pypdf.generic.ContentStream(None, None)
        shown = "".join(f"({line}) Tj T* " for line in ["Tern Boats", *lines[start : start + 11], number])
        content.set_data(f"BT /F1 10 Tf 12 TL 50 800 Td {shown} ET".encode())
        page[name("/Resources")] = mapping({name("/Font"): mapping({name("/F1"): font})})
        page.replace_contents(content)
    writer.write(path)


@pytest.fixture
def load(ledger):
    def run(path, format="document", dry_run=False, **options):
        report = import_path(ledger, path, Options(**options), format=format, dry_run=dry_run)
        return report.added, report.corrected, report.ended, report.unchanged

    return run


def texts(ledger, **filters):
    return sorted(memory.text for memory in ledger.memories(**filters))


@pytest.mark.parametrize(
    ("name", "save"),
    [("a.md", as_markdown), ("b.md", as_list), ("a.txt", as_text), ("a.docx", as_word), ("a.pdf", as_pdf)],
)
def test_an_amendment_flags_only_what_rested_on_the_amended_clause(ledger, load, tmp_path, name, save):
    save(path := tmp_path / name, "Lease", CLAUSES)
    assert load(path) == (12, 0, 0, 0)
    passages = {memory.metadata["heading"]: memory for memory in ledger.memories(kind="source")}
    assert list(passages) == list(CLAUSES)
    assert all(m.text.endswith(CLAUSES[heading]) and m.source == name for heading, m in passages.items())
    ledger.process()
    assert not any(memory.outdated_by for memory in ledger.memories())
    notes = {h: ledger.remember(f"Note on {h}", derived_from=[m.id]) for h, m in passages.items()}
    decisions = {h: ledger.context(h, ids=[passages[h].id]).decision for h in ("Notice", "Access")}

    save(path, "Amended lease", AMENDED)
    assert load(path, dry_run=True) == load(path, valid_from="2026-07-01") == (1, 1, 0, 11)
    assert [memory.id for memory in ledger.memories(status="needs_review")] == [notes["Notice"].id]
    assert [ledger.decision(id).affected for id in decisions.values()] == [True, False]
    assert ["60 days" in version.text for version in ledger.history(passages["Notice"].id)] == [False, True]
    assert passages["Notice"].text in texts(ledger, valid_at="2026-06-30")
    assert load(path) == (0, 0, 0, 13)


def test_clauses_that_go_move_return_or_are_rewritten(ledger, load, tmp_path):
    as_markdown(path := tmp_path / "lease.md", "Lease", CLAUSES)
    load(path)
    original = texts(ledger)
    edited = {h: t for h, t in reversed(CLAUSES.items()) if h != "Signs"} | {
        "Law": "Disputes go to arbitration."
    }
    as_markdown(second := tmp_path / "second.md", "Lease", edited | {"Pets": "The tenant keeps no animals."})
    assert load(second, known_as=path) == (1, 1, 1, 10)
    assert load(path) == (0, 2, 1, 10)
    assert texts(ledger) == original


@pytest.fixture
def amend(ledger, load, tmp_path):
    """Imports the lease, and gives what imports it again with one clause changed and one gone."""
    as_markdown(path := tmp_path / "lease.md", "Lease", CLAUSES)
    load(path)

    def run(valid_from, clauses=None):
        as_markdown(path, "Lease", clauses or {h: text for h, text in AMENDED.items() if h != "Signs"})
        return load(path, valid_from=valid_from)

    return run


def passage(ledger, heading):
    return next(memory for memory in ledger.memories(kind="source") if memory.metadata["heading"] == heading)


def test_a_version_takes_effect_on_its_date_and_not_before(ledger, folder, amend):
    signs, ahead = passage(ledger, "Signs"), datetime.now(UTC) + timedelta(days=30)
    note = ledger.remember("Ask before painting the door", derived_from=[signs.id])
    original = texts(ledger)
    assert amend(ahead) == (1, 1, 1, 10)
    position = ledger.status().position
    assert amend(ahead) == (0, 0, 0, 12)
    assert (texts(ledger), ledger.status().position) == (original, position)
    assert ledger.get(signs.id).valid_until == ahead

    with mnemolog.open(folder, space=ledger.space, embedder="none", clock=lambda: ahead) as later:
        assert [later.get(each.id).status for each in (signs, note)] == ["expired", "needs_review"]
        later.remember("The timers have run")
        assert "Gone from" in later.get(signs.id).cause_reason
        assert signs.text in texts(later, valid_at=ahead - timedelta(seconds=1))
        assert later.verify().ok


def test_a_passage_that_went_on_an_earlier_date_held_only_until_then(ledger, amend):
    signs = passage(ledger, "Signs")
    amend("2026-07-01")
    assert [signs.text in texts(ledger, valid_at=day) for day in ("2026-06-30", "2026-07-01")] == [
        True,
        False,
    ]


def test_a_passage_that_was_to_go_can_go_at_another_time_or_stay(ledger, amend):
    signs, ahead = passage(ledger, "Signs"), datetime.now(UTC) + timedelta(days=30)
    amend(ahead)
    amend(later := ahead + timedelta(days=30))
    assert ledger.get(signs.id).valid_until == later
    amend(None, CLAUSES)
    assert signs.text in texts(ledger, valid_at=later)


def test_an_undo_keeps_a_passage_that_was_to_go(ledger, load, tmp_path):
    as_markdown(path := tmp_path / "lease.md", "Lease", CLAUSES)
    load(path, agent="clerk")
    original, since = texts(ledger), datetime.now(UTC)
    as_markdown(path, "Lease", {"Notice": CLAUSES["Notice"]})
    assert load(path, agent="clerk", valid_from=since + timedelta(days=1)) == (0, 0, 11, 1)
    assert len(ledger.undo_actor("clerk", since=since).restored) == 11
    assert texts(ledger, valid_at=since + timedelta(days=2)) == original


@pytest.mark.parametrize("sort", ["footnote", "endnote"])
def test_a_note_in_word_stands_where_it_is_referred_to(ledger, load, tmp_path, sort):
    docx = pytest.importorskip("docx")
    document, declared = docx.Document(), docx.oxml.ns.nsdecls("w")
    clause = document.add_paragraph("The tenant keeps no animals")
    clause.add_run().element.append(docx.oxml.parse_xml(f'<w:{sort}Reference {declared} w:id="2"/>'))
    clause.add_run(" on the premises.")
    note = f'<w:{sort} w:id="2"><w:p><w:r><w:t>Guide dogs are allowed.</w:t></w:r></w:p></w:{sort}>'
    xml = f"<w:{sort}s {declared}>{note}</w:{sort}s>".encode()
    part = docx.opc.part.Part(docx.opc.packuri.PackURI(f"/word/{sort}s.xml"), "application/xml", xml)
    document.part.relate_to(part, getattr(docx.opc.constants.RELATIONSHIP_TYPE, f"{sort.upper()}S"))
    document.save(path := tmp_path / "lease.docx")
    load(path)
    assert texts(ledger) == ["The tenant keeps no animals [Guide dogs are allowed.] on the premises."]


def test_short_clauses_lists_and_figures_keep_their_words(ledger, load, tmp_path):
    (path := tmp_path / "rules.txt").write_text(
        "1. No pets\n2. The tenant must:\n(a) lock up;\n\n(b) sweep.\n\n2.4 GB is the limit.\n\n"
        + "One more sentence. " * 200
    )
    load(path)
    found = [memory.text for memory in ledger.memories()]
    assert found[:3] == ["No pets", "The tenant must:\n(a) lock up;\n(b) sweep.", "2.4 GB is the limit."]
    assert " ".join(found[3:]) == ("One more sentence. " * 200).strip()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"%PDF-1.7 cut", "PDF"),
        (b"PK\x03\x04 cut", "Word"),
        (b"\xd0\xcf\x11\xe0", "old Word"),
        (rb"{\rtf1", "RTF"),
    ],
)
def test_a_file_that_cannot_be_read_ends_no_passage(ledger, load, tmp_path, content, cause):
    as_markdown(path := tmp_path / "lease.md", "Lease", CLAUSES)
    load(path)
    path.write_bytes(content)
    with pytest.raises(mnemolog.Invalid, match=cause):
        load(path)
    assert len(texts(ledger)) == 12


@pytest.mark.parametrize("name", ["notes.jsonl", "MEMORY.md"])
def test_a_reworded_line_with_no_id_is_a_correction(ledger, load, tmp_path, name):
    def again(*lines):
        saved = (json.dumps({"text": line}) if name.endswith("l") else f"- {line}" for line in lines)
        (tmp_path / name).write_text("\n".join(saved))
        return load(tmp_path / name, format=None, chunk_records=2)

    white, blue, others = "The van is white", "The van is blue", ["Ana likes tea", "Rent is due in May"]
    again(white, *others)
    assert again(*others, blue) == (0, 1, 0, 2)
    assert again(*others, blue) == (0, 0, 0, 3)
    assert again(white, *others) == (0, 1, 0, 2)
    [van] = ledger.recall("van")
    assert [version.text for version in ledger.history(van.id)] == [white, blue, white]
    assert again(white, blue, "Bo likes tea", others[1]) == (2, 0, 0, 2)
    assert texts(ledger) == sorted([white, blue, "Bo likes tea", *others])


def test_a_numbered_name_with_a_full_stop_is_a_heading(ledger, load, tmp_path):
    (path := tmp_path / "terms.txt").write_text("1. Definitions.\n\nA day is a working day.\n\n2. No pets.\n")
    load(path)
    assert texts(ledger) == ["Definitions: A day is a working day.", "No pets."]


def test_a_documents_passages_do_not_outdate_each_other(ledger, load, tmp_path):
    clauses = ["The rent is 900 pounds.", "The rent has changed, and is now 950 pounds."]
    (path := tmp_path / "lease.txt").write_text("\n\n".join(clauses))
    load(path)
    for text in clauses:
        ledger.remember(text, kind="source", scope="chat")
    ledger.process()
    assert [memory.scope for memory in ledger.memories() if memory.outdated_by] == ["chat"]
