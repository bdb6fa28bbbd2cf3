"""OpenClaw's Memory Wiki and Icarus's fabric."""

import pytest


def test_a_wiki_gives_its_claims_and_not_what_it_generates(take, held, samples):
    (samples / "wiki/AGENTS.md").write_text("# Memory Wiki Agent Guide\n\n- Keep to the markers.\n")
    take("wiki")
    [raw] = [text for text, memory in held().items() if memory.kind == "source"]
    assert "rated for nine tonnes" in raw
    assert {text: memory.subjects for text, memory in held().items() if text != raw} == {
        "Zoë Marr: Runs the crane.": ["Zoë Marr"],
        "Zoë Marr works with Ravi Okoro": ["Zoë Marr"],
        "Slipway limits > Summary: Boats over nine tonnes go to the crane.": [],
    }
    assert held()["Zoë Marr: Runs the crane."].observed_at.month == 4
    assert list(held("retracted")) == ["Zoë Marr: Runs the ferry."]


@pytest.fixture
def entry(samples):
    def write(id, text, *fields):
        front = [
            f"id: {id}",
            "agent: buyer",
            "timestamp: 2026-01-19T16:00:00Z",
            "summary: Rope: which",
            *fields,
        ]
        (samples / "fabric/daily").mkdir(parents=True, exist_ok=True)
        (samples / f"fabric/{id}.md").write_text("\n".join(["---", *front, "---", "", text]))

    return write


def test_what_icarus_replaced_is_not_current(take, held, entry, samples):
    entry("a1", "Buy hemp.")
    entry("a2", "Buy nylon.", "revises: buyer:a1", "customer_id: Hale")
    entry("a3", "Buy wire.", "revises: buyer:a2", "verified: rolled_back")
    entry("a4", "", "revises: buyer:a2", "type: rollback")
    entry("a5", "Buy twine.", "lifecycle: superseded")
    (samples / "fabric/daily/2026-01-19.md").write_text("# 2026-01-19\n\n- [[a1]] Buy hemp\n")
    take("fabric")
    assert {text: each.subjects for text, each in held().items()} == {
        "Buy nylon.": ["Hale"],
        "Rope: which": [],
    }
    assert (set(held("expired")), set(held("retracted"))) == ({"Buy hemp.", "Buy twine."}, {"Buy wire."})


def test_an_entry_that_icarus_moves_to_cold_is_the_same(take, entry, samples):
    entry("a1", "Buy hemp.")
    take("fabric")
    (samples / "fabric/cold").mkdir()
    (samples / "fabric/a1.md").rename(samples / "fabric/cold/a1.md")
    report = take("fabric")
    assert (report.added, report.corrected, report.gone) == (0, 0, 0)


def test_front_matter_that_was_pasted_with_odd_spaces_is_read(take, held, samples):
    page = samples / "wiki/entities/zoe.md"
    page.write_text(page.read_text("utf-8").replace("- text: ", "-\xa0text:\xa0"), "utf-8")
    take("wiki")
    assert list(held("retracted")) == ["Zoë Marr: Runs the ferry."]
