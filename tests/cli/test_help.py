"""The verbs, their help and their manual stay in step with the calls."""

import inspect
import re
import shlex
from pathlib import Path

import click
import pytest

from mnemolog.interfaces.cli import main
from mnemolog.ledger.operations import OPERATIONS

MANUAL = Path(__file__).parents[2] / "docs" / "cli.md"
CONTEXT = click.Context(main)
VERBS = {name: main.get_command(CONTEXT, name) for name in main.list_commands(CONTEXT)}
# Calls that a verb of another name covers.
COVERED_BY = {"get": "show", "get_many": "show", "page": "list", "import_records": "import", "feed": "watch"}
COVERED_BY |= {"imported_from": "import", "imported_as": "import", "expire_imported": "import"}
COVERED_BY |= {"projection_changes": "project", "save_projection": "project"}
COVERED_BY |= {"export_subject": "export", "replay_now": "replay", "seconds_since_erasures": "bridge"}


def commands_in(text):
    for line in re.findall(r"(?m)(?:^ *|[|&] |\$\()mnemolog ([^|&<>#)\n]+)", text):
        yield shlex.split(line)


def check_parses(arguments):
    """Its verb and options exist, and it has the right number of arguments."""
    command = main.get_command(CONTEXT, arguments[0])
    assert command, arguments
    given, extra, _ = command.make_parser(click.Context(command)).parse_args(arguments[1:])
    required = [parameter.name for parameter in command.params if parameter.required]
    assert not extra and all(isinstance(given.get(name), str | tuple | list) for name in required), arguments


def test_every_call_has_a_verb():
    assert OPERATIONS
    assert [name for name in OPERATIONS if COVERED_BY.get(name, name.replace("_", "-")) not in VERBS] == []


@pytest.mark.parametrize("name", VERBS)
def test_a_verb_is_in_the_manual_and_explains_itself(name):
    command = VERBS[name]
    assert f"| `{name}" in MANUAL.read_text(encoding="utf-8"), "add it to the table in docs/cli.md"
    examples = list(commands_in(inspect.cleandoc(command.help)))
    assert any(example[0] == name for example in examples), "its help needs an example"
    for example in examples:
        check_parses(example)
    shown = [p for p in command.params if isinstance(p, click.Option) and not p.hidden]
    unexplained = [option.name for option in shown if (option.help or " ")[0] == " "]
    assert unexplained == [], "explain them in glossary.py"
    spellings = [spelling for parameter in command.params for spelling in parameter.opts]
    assert len(spellings) == len(set(spellings))


def test_the_manuals_commands_parse():
    pages = [MANUAL.parents[1] / "README.md", *MANUAL.parent.glob("*.md")]
    manual = "\n".join(page.read_text(encoding="utf-8") for page in pages)
    # What the shell would have joined or replaced: a continued line, a variable of flags, a file's text.
    expanded = re.sub(r"\\\n| \$cluster|\$\(cat [^)]+\)", "", manual)
    blocks = re.findall(r"(?s)```sh(?: tested)?\n(.*?)```", expanded)
    examples = list(commands_in("\n".join(blocks)))
    assert examples
    for example in examples:
        check_parses(example)


def test_help_lists_every_verb_on_one_line(cli):
    listed = cli("--help")
    assert set(VERBS) <= set(re.findall(r"(?m)^  ([a-z-]+)  ", listed))
    assert cli() == listed
