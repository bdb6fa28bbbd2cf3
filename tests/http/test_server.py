"""What the server answers on the wire, and what it keeps out of its logs and metrics."""

import json
import logging
import re
import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

import mnemolog
from mnemolog.interfaces.http.bodies import Body
from mnemolog.ledger.operations import OPERATIONS
from tests.serving import faulty_on, serving

SECRET = "swordfish"


def outcome(response):
    return response.status_code, response.json()["code"]


def test_a_call_takes_its_arguments_as_json_and_returns_its_result(web, store):
    response = web.post("/v1/remember", json={"text": "The gate is open", "valid_from": "2020-01-01"})

    assert response.json() == store.get(response.json()["id"]).model_dump(mode="json")
    assert response.json()["valid_from"] == "2020-01-01T00:00:00Z"
    assert response.headers["cache-control"] == "no-store"
    assert web.post("/v1/whoami").json()["name"] == "owner"


def test_each_error_has_its_code_and_a_fitting_status(web, store):
    old, gone = store.remember("Old"), store.remember("Gone")
    store.correct(old.id, "New")
    store.erase(ids=[gone.id])

    assert outcome(web.post("/v1/remember", json={})) == (400, "invalid")
    assert outcome(web.post("/v1/remember", json={"text": "x" * 300_000})) == (413, "too_large")
    assert outcome(web.post("/v1/get", json={"id": "m_0000000000000000"})) == (404, "not_found")
    assert outcome(web.post("/v1/correct", json={"id": old.id, "text": "Late"})) == (409, "conflict")
    assert outcome(web.post("/v1/retract", json={"id": gone.id})) == (410, "erased")
    assert outcome(web.post("/v1/as_actor", json={"name": "owner"})) == (404, "not_found")
    assert outcome(web.get("/v1/remember")) == (405, "invalid")


def test_a_malformed_body_is_invalid_and_writes_nothing(web, store):
    position = store.status().position
    for body in (
        b"{",
        b"[]",
        b"\xff",
        b"[" * 100_000,
        b'{"records": [{"text": "\\ud800"}]}',
        b'{"records": [{"text": "a", "metadata": {"b": NaN}}]}',
        b'{"records": [{"text": "a"}], "progress": "print"}',
        b'{"records": [{"text": "a"}], "self": 1}',
    ):
        assert outcome(web.post("/v1/remember_many", content=body)) == (400, "invalid"), body[:60]
    assert store.status().position == position


@pytest.mark.parametrize("server", [{"body_bytes": 1000}], indirect=True)
def test_a_body_over_the_limit_is_refused_whether_or_not_it_says_its_length(web, remote):
    assert outcome(web.post("/v1/remember", json={"text": "x" * 1000})) == (413, "too_large")
    assert outcome(web.post("/v1/remember", content=iter([b" " * 600] * 2))) == (413, "too_large")
    with pytest.raises(mnemolog.TooLarge, match="1,000 bytes"):
        remote.remember_many([{"text": "x" * 200_000}] * 50)
    assert remote.remember("x" * 900).position == 2


@pytest.mark.parametrize("server", [{"body_bytes": 2**21, "reader_body_bytes": 2**20}], indirect=True)
def test_a_body_is_limited_in_entries_too_and_more_tightly_for_one_who_cannot_write(web, store):
    writer, reader, paused = (
        {"authorization": f"Bearer {store.add_actor(name, write=scopes).token}"}
        for name, scopes in (("writer", ["a"]), ("reader", []), ("paused", ["a"]))
    )
    store.pause("paused")

    def statuses(body):
        return [
            web.post("/v1/remember_many", json=body, headers=who).status_code
            for who in (writer, reader, paused)
        ]

    assert statuses({"records": [0] * 8191}) == [400, 400, 400]
    assert statuses({"records": [0] * 8192}) == [400, 413, 413]
    assert statuses({"records": [0] * 16_384}) == [413, 413, 413]
    assert statuses({"records": "x" * 2**20}) == [400, 413, 413]
    assert web.post("/mcp", json=[[]] * 10_000, headers=writer).status_code == 413
    assert web.post("/v1/remember", json={"text": '[{\\",' * 20_000}).status_code == 200


def test_a_flood_of_wrong_values_is_counted_and_not_described(web):
    answer = web.post("/v1/get_many", json={"ids": [0] * 20_000}).json()

    assert (answer["code"], "20,000" in answer["message"]) == ("invalid", True)


def test_entries_are_counted_alike_wherever_a_body_is_cut():
    tricky = ["\\", '"', '\\"', '\\\\",[', "{,"]
    for extra, is_too_many in ((0, False), (1, True)):
        head, tail = json.dumps(tricky).encode()[:-1], b",0" * (8192 - len(tricky) + extra) + b"]"
        for size in range(1, 8):
            body = Body(0)
            for start in range(0, len(head), size):
                body.add(head[start : start + size])
            body.add(tail)
            assert (body.excess(2**20) is not None) == is_too_many


def test_a_caller_with_no_valid_token_is_answered_without_waiting_for_its_body(server):
    with socket.create_connection((server.host, server.port), timeout=60) as connection:
        connection.sendall(
            b"POST /v1/remember HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer wrong\r\n"
            b"Content-Length: 1000000\r\nExpect: 100-continue\r\n\r\n"
        )
        answer = connection.recv(4096)
    assert answer.startswith(b"HTTP/1.1 401")
    assert b"www-authenticate: Bearer" in answer


@pytest.mark.parametrize("server", [{"requests_per_second": 0.001}], indirect=True)
def test_one_actor_over_the_rate_does_not_hold_up_another(web, store):
    other = {"authorization": f"Bearer {store.add_actor('other').token}"}
    assert web.post("/v1/whoami").status_code == 200

    refused = web.post("/v1/remember", json={"text": "Too soon"})

    assert outcome(refused) == (429, "unavailable")
    assert 0 < int(refused.headers["retry-after"]) <= 10
    assert web.post("/v1/page", headers=other).json()["memories"] == []


@pytest.mark.parametrize("server", [{"requests_per_second": 0.5}], indirect=True)
def test_ten_seconds_worth_of_requests_may_come_at_once(web):
    assert [web.get("/v1/space").status_code for _ in range(6)] == [200] * 5 + [429]


def test_the_default_limits_pass_a_burst_of_1000_writes_and_a_batch_of_10000(web):
    with ThreadPoolExecutor(8) as pool:
        answers = pool.map(lambda n: web.post("/v1/remember", json={"text": f"Note {n}"}), range(1000))
        assert {answer.status_code for answer in answers} == {200}
    # The last record is wrong on purpose: all were received and checked, and none need be written.
    records = [{"text": f"{number} " + "x" * 2000} for number in range(9999)] + [{"text": ""}]
    answer = web.post("/v1/remember_many", json={"records": records})
    assert answer.json()["message"] == "record 10000: text is empty"


def test_32_clients_in_4_spaces_lose_nothing_mix_nothing_and_read_their_own_writes(server, tmp_path):
    tokens, spaces = {}, [f"space {number}" for number in range(4)]
    for space in spaces:
        with mnemolog.open(tmp_path / "ledger", space=space, embedder="none") as owner:
            tokens |= {(space, f"agent {n}"): owner.add_actor(f"agent {n}").token for n in range(8)}
    together = threading.Barrier(32)

    def work(who):
        together.wait()
        written = []
        with mnemolog.open(server.url, token=tokens[who]) as ledger:
            for number in range(5):
                memory = ledger.remember(f"{who} {number}", scope=who[1])
                written.append(memory)
                assert ledger.get(memory.id) == memory
                assert list(ledger.memories(scope=who[1])) == written
        return written

    with ThreadPoolExecutor(32) as pool:
        written = dict(zip(tokens, pool.map(work, tokens), strict=True))

    for space in spaces:
        expected = {(m.id, m.text, who[1]) for who in written if who[0] == space for m in written[who]}
        with mnemolog.open(tmp_path / "ledger", space=space, embedder="none") as owner:
            assert {(m.id, m.text, m.actor) for m in owner.memories()} == expected
            assert len(expected) == 40
            assert owner.verify().ok


def test_it_is_alive_but_not_ready_when_its_store_is_gone(web, store):
    assert web.get("/readyz").status_code == 200
    store.close()
    assert web.get("/healthz").status_code == 200
    assert outcome(web.get("/readyz")) == (503, "unavailable")


def test_metrics_and_logs_count_requests_and_hold_nothing_that_was_typed(web, store, token, caplog):
    caplog.set_level(logging.DEBUG, "uvicorn.error")
    web.post("/v1/remember", json={"text": SECRET, "scope": SECRET})
    web.post("/v1/remember", json={SECRET: SECRET})
    web.post(f"/v1/{SECRET}?q={SECRET}")
    web.post("/v1/whoami", headers={"authorization": f"Bearer {SECRET}"})
    with serving(faulty_on(store, "remember", ValueError(SECRET))) as faulty:
        fault = web.post(f"{faulty.url}/v1/remember", json={"text": SECRET})
        metrics = web.get("/metrics").text + web.get(f"{faulty.url}/metrics").text

    assert outcome(fault) == (500, "outcome_unknown")
    assert "ValueError at:" in caplog.text
    for status in (200, 400, 500):
        assert f'mnemolog_requests_total{{call="remember",status="{status}"}} 1.0' in metrics
    for text in (metrics, caplog.text, fault.text):
        assert SECRET not in text
        assert token not in text


def test_the_reference_page_has_every_call_and_loads_nothing(web):
    response = web.get("/docs")
    page = response.text

    assert "default-src 'none'" in response.headers["content-security-policy"]
    assert not re.search(r"<script|\bsrc=|url\(|@import", page)
    anchors = re.findall(r' id="([^"]+)"', page)
    assert len(anchors) == len(set(anchors))
    assert {*OPERATIONS, "watch", "Record", "Memory"} <= set(anchors)
    assert set(re.findall(r'href="([^"]+)"', page)) <= {"openapi.json", "data:,", *(f"#{a}" for a in anchors)}


@pytest.mark.parametrize("path", ["/v1/context", "/mcp"])
def test_a_traceparent_header_is_recorded(web, store, path):
    trace, asked = "4bf92f3577b34da6a3ce929d0e0e4736", {"query": "tea"}
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": "context", "arguments": asked},
    }
    for header in (f"00-{trace}-00f067aa0ba902b7-01", "not one"):
        headers = {"traceparent": header, "accept": "application/json, text/event-stream"}
        assert web.post(path, json=call if path == "/mcp" else asked, headers=headers).is_success
    assert [each.metadata.get("trace_id") for each in store.decisions().decisions] == [None, trace]
