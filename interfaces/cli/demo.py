"""`mnemolog demo`: one story, played on a scratch ledger and then told from what the ledger answered."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import click

import mnemolog
from mnemolog.events.errors import Invalid
from mnemolog.interfaces.cli import lineage, terminal, views
from mnemolog.interfaces.cli.demo_console import serve_demo
from mnemolog.interfaces.cli.invocation import Invocation, verb
from mnemolog.interfaces.cli.terminal import Styled
from mnemolog.ledger.context.results import Context, Decision, Replay
from mnemolog.ledger.memories.results import Impact, Memory
from mnemolog.ledger.privacy.results import Erasure
from mnemolog.ledger.results import Result
from mnemolog.ledger.upkeep.results import Verification

_QUESTION = "can we ship release 2.4?"
_PERSON = "Dana Reyes"
_PHONE = "555-0142"
_INDENT = 3


class Story(Result):
    # Plain notes with no key or citation, as they stand once the last has been judged.
    notes: list[Memory]
    written: list[Memory]
    context: Context
    correction: Memory
    impact: Impact
    # The corrected memory and all that rests on it, as they stood after the correction.
    flagged: list[Memory]
    decision: Decision
    served_after_correction: list[Memory]
    replay: Replay
    erasure: Erasure
    replay_after_erasure: Replay
    # How often the person's phone number occurs in the bytes of the ledger's files.
    copies_before_erasure: int
    copies_after_erasure: int
    verification: Verification


@verb()
@click.option("--serve", is_flag=True, help="Explore it in the console instead, until stopped.")
@click.option(
    "--port", type=click.IntRange(0, 65535), default=0, help="The console's port. By default, any free one."
)
def demo(cli: Invocation, serve: bool, port: int) -> None:
    """See a changed fact found, a guess traced, a person erased.

    It runs on a scratch ledger, which it removes. Your own ledger is not opened.

    \b
    Example:
      mnemolog demo
      mnemolog demo --serve
    """
    if port and not serve:
        raise Invalid("--port is for the console: add --serve")
    with (
        TemporaryDirectory(prefix="mnemolog-demo-") as folder,
        mnemolog.open(folder, embedder="none", background=serve) as ledger,
    ):
        if serve:
            serve_demo(cli, ledger, port)
            return
        story = _play(ledger, Path(folder))
    cli.show(story, _tell)


def _play(ledger: "mnemolog.Ledger", folder: Path) -> Story:
    triage, planner, deployer = (
        ledger.as_actor(ledger.add_actor(name).name) for name in ("triage", "planner", "deployer")
    )
    notes = _take_plain_notes(ledger, triage, planner)
    guess = triage.remember("Release tests probably passed", kind="inference", source="chat:118")
    summary = planner.remember("Release 2.4 has no blockers", kind="summary", derived_from=[guess.id])
    advice = planner.remember("Ship release 2.4 on Friday", kind="inference", derived_from=[summary.id])
    contact = triage.remember(f"Release pager: Dana, {_PHONE}", subjects=[_PERSON])
    context = deployer.context(_QUESTION)
    deployer.decide(context.decision, "Deployed 2.4 to production")

    correction = ledger.correct(guess.id, "Three release tests failed", kind="evidence", source="ci:run-991")
    impact = ledger.impact(guess.id)
    # Keyword arguments are evaluated in order, which here is the order of the story.
    return Story(
        notes=notes,
        written=[guess, summary, advice, contact],
        context=context,
        correction=correction,
        impact=impact,
        flagged=ledger.get_many([guess.id, *impact.memories]),
        decision=ledger.decision(context.decision),
        served_after_correction=deployer.recall(_QUESTION),
        replay=ledger.replay(context.decision),
        copies_before_erasure=_copies_in(folder),
        erasure=ledger.erase(subject=_PERSON),
        copies_after_erasure=_copies_in(folder),
        replay_after_erasure=ledger.replay(context.decision),
        verification=ledger.verify(),
    )


def _take_plain_notes(
    ledger: "mnemolog.Ledger", first: "mnemolog.Ledger", second: "mnemolog.Ledger"
) -> list[Memory]:
    address = first.remember("Imani lives at 4 Elm Street.", scope="imani")
    seen = second.context("Where does Imani live?", scope="imani")
    plan = second.remember("Send Imani's parcel to 4 Elm Street.", scope="imani", decision=seen.decision)
    move = first.remember("She has moved to 9 Oak Avenue.", scope="imani")
    ledger.process()
    return ledger.get_many([address.id, plan.id, move.id])


def _copies_in(folder: Path) -> int:
    # SQLite's shared-memory file holds no content, and on Windows its locks bar reading it.
    files = (file for file in folder.rglob("*") if file.is_file() and not file.name.endswith("-shm"))
    return sum(file.read_bytes().count(_PHONE.encode()) for file in files)


def _tell(story: Story) -> Iterator[str]:
    chapters = {
        ("A plain note outdates another, and what drew on it", "process"): _plain_notes,
        ("A guess becomes a summary, a recommendation and a deployment", "remember"): _guess,
        ("A test log corrects the guess", "correct"): _correction,
        ("The ledger shows all that rested on it", "impact"): _impact,
        ("It replays what the deployer was told", "replay"): _replay,
        ("A person asks to be forgotten", "erase"): _erasure,
    }
    for number, ((title, command), chapter) in enumerate(chapters.items(), start=1):
        yield terminal.joined(Styled(f"{number}. {title}", "bold"), Styled(f"({command})", "dim"))
        yield from chapter(story)
        yield ""
    yield "That ledger is gone. Start your own:"
    yield '   mnemolog remember "Release tests passed" --source ci:run-990'


def _say(sentence: str) -> Iterator[str]:
    return terminal.paragraph(sentence, _INDENT)


def _listed(memories: list[Memory]) -> Iterator[str]:
    rows: terminal.Rows = (
        [views.identifier(m.id), m.actor, Styled(m.kind, "dim"), views.excerpt(m)] for m in memories
    )
    return terminal.table([], rows, _INDENT)


def _plain_notes(story: Story) -> Iterator[str]:
    rows: terminal.Rows = ([m.actor, views.excerpt(m), views.status(_fate(m))] for m in story.notes)
    return terminal.table([], rows, _INDENT)


def _fate(note: Memory) -> str:
    return "outdated" if note.cause == "outdated" else note.status


def _guess(story: Story) -> Iterator[str]:
    decision = story.decision
    yield from _listed(story.written)
    served = views.memories_count(len(decision.memories))
    yield from _say(f'{decision.actor} asks "{decision.query}", is served {served}, and acts:')
    yield from terminal.table([], [[views.identifier(decision.id), decision.outcome or ""]], _INDENT)


def _correction(story: Story) -> Iterator[str]:
    yield from _listed([story.correction])
    yield from _say(f"It cites {story.correction.source}, and supersedes {story.correction.supersedes}.")


def _impact(story: Story) -> Iterator[str]:
    flagged = {memory.id: memory for memory in story.flagged}
    yield from lineage.tree(story.impact.id, story.impact.through, flagged, _INDENT)
    yield from lineage.decisions([story.decision], _INDENT)
    yield from _say("The same question now finds only:")
    yield from _listed(story.served_after_correction)


def _replay(story: Story) -> Iterator[str]:
    replay = story.replay
    sameness = "byte for byte" if replay.text == story.context.text else "NOT"
    yield from _say(
        f"The block's {len(replay.text):,} characters are {sameness} what was served. Its entries:"
    )
    yield from _entries(replay, [memory.id for memory in replay.memories])
    yield from _say(f"Of these {len(replay.memories)}, {len(replay.changed)} no longer hold.")


def _entries(replay: Replay, ids: list[str]) -> Iterator[str]:
    lines = [line for line in replay.text.split("\n") if any(id in line for id in ids)]
    return views.quoted("\n".join(lines), _INDENT)


def _erasure(story: Story) -> Iterator[str]:
    erasure, verification = story.erasure, story.verification
    subjects = [name for memory in story.written if memory.id in erasure.memories for name in memory.subjects]
    taken = views.memories_count(len(erasure.memories)), views.count(len(erasure.decisions), "decision")
    yield from _say(
        f"Erasing {', '.join(subjects)} takes {taken[0]}, and the query and outcome of {taken[1]}"
        " that saw it. The replay now has:"
    )
    yield from _entries(story.replay_after_erasure, erasure.memories)
    yield from _say(
        f"Copies of the phone number in the ledger's files: {story.copies_before_erasure} before,"
        f" {story.copies_after_erasure} now."
    )
    verdict = "still verifies" if verification.ok else "does NOT verify"
    yield from _say(f"The hash chain of all {views.count(verification.position, 'event')} {verdict}.")
