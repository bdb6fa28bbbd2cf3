import json

import pytest


@pytest.fixture
def file(tmp_path):
    def write(name, *lines):
        path = tmp_path / name
        path.write_text("\n".join(line if isinstance(line, str) else json.dumps(line) for line in lines))
        return path

    return write


def test_importing_twice_changes_nothing(cli, file):
    first = file("a.jsonl", {"ref": "r", "text": "One"}, {"text": "Two", "derived_from": ["r"]})
    second = file("b.jsonl", {"text": "Three"})
    report = cli.json("import", first, second)
    assert [report[count] for count in ("added", "unchanged", "erased", "pending")] == [3, 0, 0, 0]
    head = cli.json("verify")["head"]
    assert cli("import", first, second).splitlines()[-1] == "In all: 0 added, 3 unchanged"
    assert cli.json("verify")["head"] == head


def test_an_import_does_not_bring_back_what_was_erased(cli, file):
    path = file("a.jsonl", {"text": "A secret", "tags": ["secret"]})
    cli("import", path)
    cli("erase", "--tag", "secret", "--yes")
    assert "1 left out as erased" in cli("import", path)
    assert cli.json("list") == []


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ('{"text": "Two",}', "not valid JSON"),
        ({"txt": "Two"}, "text is required"),
        ({"text": "Two", "kind": "fact"}, "kind"),
        ({"text": "Two", "derived_from": ["nowhere"]}, "nowhere"),
        ({"text": "Two", "derived_from": ["m_0000000000000000"]}, "m_0000000000000000"),
        ({"text": "\ud800"}, "surrogate"),
        ({"text": "x" * 300_000}, "256 KiB"),
        ('{"text": "Two", "metadata": ' + '{"a":' * 200 + "1" + "}" * 201, "32 levels"),
    ],
    ids=lambda value: str(value)[:24].encode("ascii", "replace").decode(),
)
def test_a_bad_line_is_named_and_nothing_of_its_file_is_written(cli, file, bad, cause):
    good, broken = file("good.jsonl", {"text": "Kept"}), file("bad.jsonl", {"text": "One"}, "", bad)
    message = cli.fails("import", good, broken, file("later.jsonl", {"text": "Later"}), "--json")
    assert f"{broken}: line 3: " in message and cause in message and "after 1 file" in message
    assert [memory["text"] for memory in cli.json("list")] == ["Kept"]


def test_a_path_that_is_not_a_file_starts_no_ledger(cli, folder, tmp_path):
    assert "no such file" in cli.fails("import", tmp_path / "missing.jsonl")
    assert "folder" in cli.fails("import", tmp_path)
    assert not folder.exists()


def test_remember_many_returns_each_memory(cli, file):
    path = file("a.jsonl", {"ref": "r", "text": "One"}, {"text": "Two", "derived_from": ["r"]})
    one, two = cli.json("remember-many", path)
    assert two["derived_from"] == [one["id"]]
    assert "Three" in cli("remember_many", "-", input='{"text": "Three"}')


def test_a_dry_run_shows_what_was_read_and_starts_no_ledger(cli, folder, file):
    path = file("a.csv", "Spring notes", "Note;Date;Colour", "One;01/02/2026 09:30;red", ";;blue")
    assert "--dates dmy" in cli.fails("import", path)
    shown = cli("import", path, "--dry-run", "--dates", "dmy", "--timezone", "+02:00", "--scope", "home")
    for part in ("would be 1 added", "above the header: line 1", "no text: line 4", "colour", "home   One"):
        assert part in shown
    assert not folder.exists()


@pytest.mark.parametrize("option", ["--format", "--encoding", "--timezone"])
def test_an_option_that_names_nothing_is_refused(cli, file, option):
    assert "nothing" in cli.fails("import", file("a.csv", "text", "One"), option, "nothing")


def test_a_bad_scope_or_agent_is_refused_before_anything_is_read(cli, file):
    path = file("MEMORY.md", "- One")
    assert "empty segment" in cli.fails("import", path, "--scope", "/home/")
    assert "name is empty" in cli.fails("import", path, "--agent", " ")


def test_export_writes_to_a_private_file_or_to_standard_output(cli, tmp_path):
    cli("import", "-", input="text,subject\nOne,Ada\nTwo,Bo")
    assert [json.loads(line)["text"] for line in cli("export").splitlines()] == ["One", "Two"]
    assert "1 memory" in cli("export", "--subject", "Bo", "-o", tmp_path / "bo.csv")
    assert (tmp_path / "bo.csv").read_text("utf-8-sig").startswith("id,text,")
    assert (tmp_path / "bo.csv").stat().st_mode & 0o077 == 0
    assert "cannot be written" in cli.fails("export", "-o", tmp_path / "absent" / "all.md")
