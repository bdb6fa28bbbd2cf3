"""One decision as a page of HTML that needs nothing else, to attach to an incident.

It is built as a tree and then serialised, so whatever a user typed can only ever be text.
"""

import re
from base64 import b64encode
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from hashlib import sha256
from importlib.resources import files
from xml.etree.ElementTree import Element, tostring

from mnemolog.events.times import from_micros
from mnemolog.ledger.context.results import Decision, Replay
from mnemolog.ledger.forensics import decisions, diagnosing, replaying
from mnemolog.ledger.forensics.results import Diagnosis, Finding, Report, StatusChange
from mnemolog.ledger.forensics.tracing import changes_of
from mnemolog.ledger.forensics.walking import sources_of
from mnemolog.ledger.memories.presenting import present
from mnemolog.ledger.memories.results import Memory
from mnemolog.ledger.snapshot import Snapshot
from mnemolog.projections.queries import history
from mnemolog.projections.rows import DecisionRow

Content = Element | str | None

_MOST_SOURCES, _MOST_WITHHELD = 200, 50
# What a browser would drop or act on, such as the marks that reorder text, is spelled out.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def report(snapshot: Snapshot, row: DecisionRow) -> Report:
    decision, replay = decisions.describe_one(snapshot, row), replaying.replay(snapshot, row)
    style = files("mnemolog.ledger.forensics").joinpath("report.css").read_text(encoding="utf-8")
    policy = f"default-src 'none'; style-src 'sha256-{b64encode(sha256(style.encode()).digest()).decode()}'"
    head = _tag(
        "head",
        Element("meta", charset="utf-8"),
        Element("meta", {"http-equiv": "Content-Security-Policy", "content": policy}),
        Element("meta", name="viewport", content="width=device-width, initial-scale=1"),
        _tag("title", f"Decision {row.id}"),
        _tag("style", style),
    )
    body = _tag(
        "body",
        *_summary(decision),
        *_diagnosis(diagnosing.diagnose(snapshot, row)),
        *_served(replay),
        *_withheld(snapshot, replay),
        *_sources(snapshot, replay),
        *_written(snapshot, row),
        *_reads(replay),
        _footer(snapshot),
    )
    page = _tag("html", head, body)
    page.set("lang", "en")
    html = f"<!DOCTYPE html>\n{tostring(page, encoding='unicode', method='html')}\n"
    return Report(decision=row.id, position=snapshot.position, html=html)


def _summary(decision: Decision) -> Iterator[Element]:
    state = "erased" if decision.erased else "affected" if decision.affected else "unaffected"
    yield _tag("p.note", "Mnemolog decision report")
    yield _tag(
        "h1", _tag("code", decision.id), " ", _badge(state), _badge("reviewed") if decision.reviewed else None
    )
    review = decision.reviewed_by and f"by {decision.reviewed_by}, {_moment(decision.reviewed_at)}"
    if review and not decision.reviewed:
        review += ", before the latest change"
    missing = "[erased]" if decision.erased else None
    facts = {
        "Asked": missing or decision.query,
        "Outcome": missing or decision.outcome or "None was recorded",
        "Actor": decision.actor,
        "Opened": f"{_moment(decision.opened_at)}, position {decision.position:,}",
        "Scope": ", ".join(decision.scopes),
        "Trace": str(decision.metadata.get("trace_id", "")),
        "Session": decision.session,
        "Reviewed": review,
        "Review note": decision.review_note,
    }
    pairs = ((_tag("dt", name), _tag("dd", value)) for name, value in facts.items() if value)
    yield _tag("dl", *(part for pair in pairs for part in pair))


def _diagnosis(diagnosis: Diagnosis) -> Iterator[Element]:
    yield _tag("h2", "Diagnosis")
    yield _tag("p.verdict" if diagnosis.faults else "p", diagnosis.summary)
    yield from (_finding("div.finding", finding) for finding in diagnosis.findings)
    if diagnosis.leads:
        yield _tag("h3", "Leads, which nothing recorded confirms")
        yield from (_finding("div.lead", lead) for lead in diagnosis.leads)


def _finding(tag: str, finding: Finding) -> Element:
    return _tag(
        tag,
        _tag("h4", _words(finding.fault).capitalize()),
        _memory(finding.memory),
        _tag("p", finding.explanation),
        _tag("p.note", _tag("code", " → ".join(finding.path))) if len(finding.path) > 1 else None,
        *([_tag("h4", "In its place now"), _memory(finding.replacement)] if finding.replacement else []),
    )


def _served(replay: Replay) -> Iterator[Element]:
    def today(memory: Memory) -> Element:
        cause = " ".join(filter(None, [_words(memory.cause or ""), memory.cause_memory]))
        replacement = replay.replacements.get(memory.id)
        return _tag(
            "div",
            _badge(memory.status),
            _tag("p.note", cause) if memory.status != "active" else None,
            _tag("p.text", memory.cause_reason) if memory.cause_reason else None,
            _memory(replacement) if replacement else None,
        )

    yield _tag("h2", "What it was served")
    rows = [(_memory(then), today(now)) for then, now in zip(replay.memories, replay.now, strict=True)]
    yield _table(("Then", "Now"), rows) if rows else _tag("p", "Nothing.")


def _withheld(snapshot: Snapshot, replay: Replay) -> Iterator[Element]:
    served = {memory.id for memory in replay.memories}
    causes = {each.id: each.why for read in replay.reads for each in read.withheld if each.id not in served}
    if causes:
        shown = present(snapshot, snapshot.rows(list(causes)[:_MOST_WITHHELD]))
        yield _tag("h2", "What was withheld")
        rows = ((_memory(m), f"At the time {diagnosing.why_withheld(causes[m.id])}.") for m in shown)
        yield _table(("Memory, as it is now", "Why"), rows)
        yield from _left_out(len(causes) > len(shown))


def _sources(snapshot: Snapshot, replay: Replay) -> Iterator[Element]:
    """The way back from each memory that no longer holds."""
    walk = sources_of(snapshot, snapshot.rows(replay.changed), _MOST_SOURCES)
    if not (rows := walk.memories()):
        return
    changes = changes_of(snapshot, rows)

    def step(memory: Memory) -> tuple[Element, Element]:
        links = {"Cites": walk.sources[memory.id], "May draw on": walk.possible_sources[memory.id]}
        notes = (
            _tag("p.note", f"{name} ", _tag("code", " ".join(ids))) for name, ids in links.items() if ids
        )
        possible = _badge("possible") if walk.reached[memory.id].possible else None
        return _tag("div", _memory(memory, possible), *notes), _tag("ol", *map(_change, changes[memory.id]))

    yield _tag("h2", "Where the changed memories came from")
    yield _table(("Memory, as it is now", "History"), map(step, present(snapshot, rows)))
    yield from _left_out(walk.truncated)


def _change(change: StatusChange) -> Element:
    reason = _tag("p.text", change.reason) if change.reason else None
    return _tag("li", _tag("span.note", _moment(change.at)), " ", change.summary, reason)


def _written(snapshot: Snapshot, row: DecisionRow) -> Iterator[Element]:
    ids = history.written_after_reading(snapshot.connection, snapshot.generation, {row.id: 0})
    if rows := sorted(snapshot.rows(snapshot.visible(ids)), key=lambda memory: memory.position):
        yield _tag("h2", "What was written under it")
        yield from map(_memory, present(snapshot, rows[:_MOST_SOURCES]))
        yield from _left_out(len(rows) > _MOST_SOURCES)


def _reads(replay: Replay) -> Iterator[Element]:
    yield _tag("h2", "The context, as served")
    for read in replay.reads:
        asked = "[erased]" if read.query is None else read.query
        yield _tag("p.note", f"{_moment(read.at)}, position {read.position:,}: ", _tag("span.text", asked))
        yield _tag("pre", read.text)


def _footer(snapshot: Snapshot) -> Element:
    reader = snapshot.actor_names([snapshot.actor.id])[snapshot.actor.id]
    return _tag(
        "footer.note",
        f"Made for {reader} from the space {snapshot.space.name}, {_moment(from_micros(snapshot.now))},",
        f" at position {snapshot.position:,}. The chain's head was ",
        _tag("code", snapshot.state.head.hash),
        ". This file is a copy, which a later erasure does not reach.",
    )


def _memory(memory: Memory, mark: Content = None) -> Element:
    standing = memory.standing
    facts = [
        f"{memory.kind} by {memory.actor}",
        _moment(memory.recorded_at),
        memory.source and f"source {memory.source}",
        memory.scope and f"scope {memory.scope}",
        standing.approved_by and f"approved by {standing.approved_by}",
        standing.checked_by and f"checked by {standing.checked_by}",
    ]
    return _tag(
        "div.memory",
        _tag("p", _tag("code", memory.id), " ", _badge(memory.status), mark),
        _tag("p.text", "[erased]" if memory.text is None else memory.text),
        _tag("p.note", " · ".join(filter(None, facts))),
    )


def _left_out(is_cut: bool) -> list[Element]:
    return [_tag("p.note", "More were left out. The ledger has them all.")] if is_cut else []


def _table(headings: Sequence[str], rows: Iterable[Sequence[Content]]) -> Element:
    return _tag(
        "table",
        _tag("thead", _tag("tr", *(_tag("th", heading) for heading in headings))),
        _tag("tbody", *(_tag("tr", *(_tag("td", cell) for cell in row)) for row in rows)),
    )


def _badge(status: str) -> Element:
    return _tag(f"span.badge.{status}", _words(status))


def _words(name: str) -> str:
    return name.replace("_", " ")


def _moment(when: datetime | None) -> str:
    return f"{when:%Y-%m-%d %H:%M:%S} UTC"


def _tag(selector: str, *contents: Content) -> Element:
    """`selector` is a tag's name, then its classes, with dots between."""
    name, *classes = selector.split(".")
    element = Element(name, {"class": " ".join(classes)} if classes else {})
    for content in contents:
        if isinstance(content, Element):
            element.append(content)
        elif content:
            text = _UNSAFE.sub(lambda found: found[0].encode("unicode_escape").decode(), content)
            if len(element):
                element[-1].tail = (element[-1].tail or "") + text
            else:
                element.text = (element.text or "") + text
    return element
