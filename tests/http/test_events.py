"""The feed as Server-Sent Events."""

import json
import time
from contextlib import contextmanager
from itertools import islice
from types import SimpleNamespace

import anyio
import pytest
from starlette.requests import Request

from mnemolog.interfaces.http import events as streaming
from mnemolog.interfaces.http.gate import Gate
from mnemolog.interfaces.http.limits import Limits


@contextmanager
def stream(web, **options):
    """Each block of the stream, as a dict of its fields."""

    def blocks(lines):
        while block := dict(line.split(": ", 1) for line in iter(lambda: next(lines, ""), "")):
            yield block

    with web.stream("GET", "/v1/watch", **options) as response:
        assert response.headers["content-type"].startswith("text/event-stream")
        yield blocks(response.iter_lines())


def test_text_arrives_as_text_in_one_event(web, store):
    text = "a\n\nevent: error\r\ndata: {}\u2028id: 0\x85"
    with stream(web) as events:
        assert next(events) == {"id": "1"}
        store.remember(text)
        event = next(events)

    [notice] = store.feed().notices
    assert notice.text == text
    assert (event.keys(), event["id"]) == ({"id", "data"}, notice.cursor)
    assert json.loads(event["data"]) == notice.model_dump(mode="json")


def test_a_client_that_keeps_disconnecting_misses_nothing_and_sees_nothing_twice(web, store):
    root, *_ = store.remember_many(
        [{"text": "Root", "ref": "root"}]
        + [{"text": f"Leaf {n}", "derived_from": ["root"]} for n in range(29)]
    )
    store.retract(root.id)
    seen, headers = [], {}
    for round in range(9):
        with stream(web, params={"after": 0}, headers=headers) as events:
            seen += [event["id"] for event in islice(events, 7)]
        headers = {"last-event-id": seen[-1]}
        if round < 3:
            store.remember(f"While away {round}")

    assert seen == [notice.cursor for notice in store.feed().notices]


def test_a_stream_keeps_to_grants_and_ends_when_its_token_is_revoked(web, store):
    token = store.add_actor("triage", read=["shared"]).token
    with stream(web, headers={"authorization": f"Bearer {token}"}) as events:
        next(events)
        store.remember("Private", scope="finance")
        store.remember("Public", scope="shared")
        assert json.loads(next(events)["data"])["text"] == "Public"
        store.revoke_token("triage")
        store.remember("Too late", scope="shared")
        [last] = events

    assert (last["event"], json.loads(last["data"])["code"]) == ("error", "forbidden")


def test_a_bad_cursor_is_an_error_and_not_a_stream(web):
    for options in (
        {"params": {"after": "soon"}},
        {"params": {"after": 99}},
        {"params": {"since": 0}},
        {"headers": {"last-event-id": "1.2"}},
    ):
        response = web.get("/v1/watch", **options)
        assert (response.status_code, response.json()["code"]) == (400, "invalid")


@pytest.mark.parametrize("server", [{"streams_per_actor": 1}], indirect=True)
def test_streams_are_limited_and_one_that_is_closed_makes_room(web):
    with stream(web) as events:
        next(events)
        assert web.get("/v1/watch").status_code == 429
        assert "mnemolog_feed_streams 1.0" in web.get("/metrics").text
    while "mnemolog_feed_streams 0.0" not in web.get("/metrics").text:
        time.sleep(0.02)
    with stream(web) as events:
        assert next(events) == {"id": "1"}


def test_a_client_that_stalls_is_not_sent_what_was_erased_meanwhile(store, monkeypatch):
    _, secret, _ = store.remember_many({"text": text} for text in ("Tea", "Ilse has an allergy", "Lunch"))
    clock, gate, sent = SimpleNamespace(now=0), Gate(store, Limits()), []
    monkeypatch.setattr(streaming, "time", SimpleNamespace(monotonic=lambda: clock.now))

    async def send(message):
        if b"data: " in message.get("body", b""):
            sent.append(json.loads(message["body"].partition(b"data: ")[2]))
            if len(sent) == 1:
                store.erase(ids=[secret.id])
                clock.now += 5
            gate.is_closing = sent[-1]["type"] == "erased"

    async def follow():
        scope = {"type": "http", "method": "GET", "query_string": b"after=0", "headers": []}
        response = await streaming.Streams(gate).open(Request(scope), store)
        await response(scope, anyio.sleep_forever, send)

    anyio.run(follow)
    assert [notice["text"] for notice in sent] == ["Tea", None, "Lunch", None]
    assert [notice["cursor"] for notice in sent] == [notice.cursor for notice in store.feed().notices]
