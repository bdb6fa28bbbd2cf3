"""The manual's examples run, its links lead somewhere, and its reference is that of the code."""

import os
import re
import shutil
from pathlib import Path

import pytest

from docs import reference
from tests import walkthroughs

ROOT = Path(__file__).parent.parent
SAMPLES = ROOT / "tests" / "integrations" / "readers" / "samples"
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TEXTS = {page: page.read_text(encoding="utf-8") for page in PAGES}
# A whole program starts with its import. Other examples are fragments, which need a server or a cursor.
PROGRAMS = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(import .*?)```", TEXTS[page], re.DOTALL), 1)
]


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A reader's own folder, with agents' stores to import, and with none of this machine's settings."""
    for name in list(os.environ):
        if name.startswith(("MNEMOLOG_", "XDG_", "HERMES_", "OPENCLAW_")):
            monkeypatch.delenv(name)
    settings = {"HOME": str(tmp_path), "MNEMOLOG_EMBEDDER": "none", "MNEMOLOG_BACKGROUND": "off"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(tmp_path)
    shutil.copytree(SAMPLES / "hermes", tmp_path / ".hermes")
    shutil.copytree(SAMPLES / "openclaw", tmp_path / ".openclaw" / "workspace")
    return tmp_path


@pytest.fixture
def shell(home, require):
    require([] if shutil.which("jq") else ["jq"])
    return walkthroughs.run


@pytest.mark.parametrize("code", PROGRAMS)
def test_an_example_runs(code, home):
    exec(code, {})
    assert list(home.glob("*/ledger.db"))


@pytest.mark.parametrize("is_judged_at_once", [False, True])
def test_the_readmes_example_runs_again_in_the_same_folder(home, is_judged_at_once):
    [code] = PROGRAMS[0].values
    if is_judged_at_once:  # As the background thread may do.
        code = re.sub(r"ledger\.remember\(.*\)", r"\g<0>; ledger.process()", code)
    for _ in range(3):
        exec(code, {})
    assert (home / "memory" / "ledger.db").exists()


@pytest.mark.parametrize("page", list(filter(walkthroughs.steps_of, PAGES)), ids=lambda page: page.stem)
def test_a_walkthrough_runs_and_prints_what_it_shows(page, shell):
    scripts, shown = zip(*walkthroughs.steps_of(page), strict=True)
    for script, expected, printed in zip(scripts, shown, shell(scripts), strict=True):
        assert walkthroughs.lacking(expected, printed) == [], f"{script}\n{printed}"


def test_a_walkthrough_fails_on_a_failed_command_and_on_other_output(shell):
    with pytest.raises(AssertionError, match="not_found"):
        shell(["mnemolog show m_0123456789abcdef --json | jq .id\n", "true\n"])
    [printed] = shell(["echo 'Tea is at four' | mnemolog remember -\n"])
    assert walkthroughs.lacking("m_0123456789abcdef active report\n…\nTea is at four", printed) == []
    assert walkthroughs.lacking("Tea is at five", printed) == ["Tea is at five"]


def test_the_python_reference_is_up_to_date():
    is_current = TEXTS[reference.PAGE] == reference.page()
    assert is_current, "docs/python.md is out of date: run `make reference`"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for file, anchor in set(re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", TEXTS[page])):
        target = (page.parent / file).resolve() if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors_of(TEXTS[target]), f"{file}#{anchor}"


def anchors_of(text):
    headings = re.findall(r"^#+ (.*)", text, re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", TEXTS[PAGES[0]]))
    assert listed == {page.name for page in PAGES[1:]}
