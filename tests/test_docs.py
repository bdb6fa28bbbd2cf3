import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# A whole program starts with its import. Other examples are fragments, which need a server or a cursor.
PROGRAMS = [
    pytest.param(code, id=f"{page.stem}-{number}")
    for page in PAGES
    for number, code in enumerate(re.findall(r"```python\n(import .*?)```", page.read_text(), re.DOTALL), 1)
]


@pytest.mark.parametrize("code", PROGRAMS)
def test_an_example_runs(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MNEMOLOG_EMBEDDER", "none")
    exec(code, {})
    assert list(tmp_path.glob("*/ledger.db"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    def anchors(path):
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}

    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), anchor


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([\w-]+\.md)", PAGES[0].read_text()))
    assert listed == {page.name for page in PAGES[1:]}
