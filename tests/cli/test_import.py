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
    assert cli.json("import", first, second) == {"added": 3, "unchanged": 0, "erased": 0, "pending": 0}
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
