"""The real default model, a local stand-in for an endpoint, and what happens without either."""

import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest

import mnemolog
from mnemolog.projections.search.embedders import DEFAULT_MODEL, LocalEmbedder

pytest.importorskip("onnxruntime")

FACTS = (
    "The automobile needs new tyres",
    "Priya cannot eat peanuts",
    "The staging database is backed up every night",
    "Invoices are due within thirty days",
    "合同的通知期是六十天",
    "Die Besprechung wurde auf Montag verschoben",
    "Ticket zq81-kx4 was closed",
)


def run_python(code, *arguments, **environment):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        env=os.environ | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@pytest.fixture(scope="module")
def with_model(tmp_path_factory):
    with mnemolog.open(tmp_path_factory.mktemp("ledger"), embedder=DEFAULT_MODEL) as ledger:
        ledger.remember_many([{"text": text} for text in FACTS])
        if reason := ledger.index().reason:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
        yield ledger


@pytest.mark.parametrize(
    ("query", "answer"), [("car maintenance", 0), ("nut allergy", 1), ("payment deadline", 3)]
)
def test_the_model_finds_a_paraphrase(with_model, query, answer):
    assert [hit.text for hit in with_model.recall(query)] == [FACTS[answer]]


@pytest.mark.parametrize(
    "query",
    ["volcanoes of Iceland", "xyzzy plugh", "zq99xk7", "北京天气怎么样", "Wann kommt der nächste Zug?"],
)
def test_the_model_invents_no_answer(with_model, query):
    assert with_model.recall(query) == []


def test_hints_work_with_the_model(with_model):
    new = with_model.remember("Priya is allergic to peanuts and must avoid them", hints=True)
    with_model.retract(new.id)

    assert [hint.text for hint in new.hints] == [FACTS[1]]


def test_a_model_loads_from_a_folder(with_model, tmp_path):
    from huggingface_hub import try_to_load_from_cache

    folder = try_to_load_from_cache(DEFAULT_MODEL, "tokenizer.json").removesuffix("tokenizer.json")
    with mnemolog.open(tmp_path, embedder=folder) as ledger:
        memory = ledger.remember(FACTS[0])
        ledger.index()

        assert ledger.recall("car maintenance") == [memory]


def test_the_model_is_the_default_and_a_process_may_end_while_it_indexes(with_model, tmp_path):
    code = """
import mnemolog, sys
ledger = mnemolog.open(sys.argv[1])
ledger.remember_many([{"text": f"Note {n} " + "about cars " * 20} for n in range(600)])
print(len(ledger.recall("note")), ledger.status().search.embedder)
"""
    assert run_python(code, tmp_path, MNEMOLOG_EMBEDDER="") == f"10 {DEFAULT_MODEL}"


def test_writing_imports_no_model_library(tmp_path):
    code = """
import mnemolog, sys
with mnemolog.open(sys.argv[1]) as ledger:
    ledger.erase(ids=[ledger.correct(ledger.remember("one").id, "two").id])
print(sorted({"numpy", "onnxruntime", "tokenizers", "huggingface_hub"} & set(sys.modules)))
"""
    assert run_python(code, tmp_path, MNEMOLOG_EMBEDDER="") == "[]"


@pytest.mark.parametrize(
    ("prelude", "cause"),
    [("", "hub did not supply it"), ("sys.modules['onnxruntime'] = None", "`semantic` is not installed")],
)
def test_with_no_model_keywords_work_and_status_says_why(tmp_path, prelude, cause):
    code = f"""
import sys
{prelude}
import mnemolog
with mnemolog.open(sys.argv[1]) as ledger:
    ledger.remember("Dana drives")
    print(len(ledger.recall("dana")), ledger.status().search.mode, ledger.status().search.reason)
"""
    offline = {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path / "empty"), "MNEMOLOG_EMBEDDER": ""}

    said = run_python(code, tmp_path / "ledger", **offline)

    assert said.startswith("1 keywords") and cause in said


def test_an_erased_vector_leaves_the_files(tmp_path):
    class Marked:
        name = "marked"

        def embed(self, texts):
            return [[0.1234567, 0.7654321, 0.3141592, 0.2718281] for _ in texts]

    def files():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir())

    with mnemolog.open(tmp_path, embedder=Marked()) as ledger:
        memory = ledger.remember("Quetzalcoatl")
        ledger.index()
        with ledger._backend.database.reading() as connection:
            vector = connection.exec_driver_sql("SELECT vector FROM search_vectors").scalar_one()
        assert vector in files() and b"quetzalcoatl" in files()

        ledger.erase(ids=[memory.id])

        assert vector not in files() and b"quetzalcoatl" not in files().lower()


@pytest.fixture
def endpoint(monkeypatch):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            asked = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.requests.append((self.path, self.headers["Authorization"], asked["model"]))
            data = [
                {"index": index, "embedding": [1, 0] if text in ("A car", "vehicle") else [0, 1]}
                for index, text in enumerate(asked["input"])
            ]
            del data[0]["index"]  # As services that are built on protobuf do.
            is_refused = any("unspeakable" in text or len(text) > 600 for text in asked["input"])
            server.throttles -= 1
            self.send_response(
                429 if server.throttles >= 0 else server.refusal if is_refused else server.status
            )
            self.send_header("Retry-After", "0.05")
            self.end_headers()
            self.wfile.write(server.body or json.dumps({"data": data[::-1]}).encode())

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.status, server.body = [], 200, None
        server.throttles, server.refusal = 0, 400
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        monkeypatch.setenv(
            "http_proxy", f"http://127.0.0.1:{server.server_port}"
        )  # It would change the path.
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("MNEMOLOG_EMBEDDER", f"http://127.0.0.1:{server.server_port}/v1")
        monkeypatch.setenv("MNEMOLOG_EMBEDDER_MODEL", "small")
        monkeypatch.setenv("MNEMOLOG_EMBEDDER_KEY", "sesame")
        yield server
        server.shutdown()


def test_the_floor_can_be_set(endpoint, tmp_path, monkeypatch):
    monkeypatch.setenv("MNEMOLOG_EMBEDDER_FLOOR", "0.9")
    endpoint.body = b'{"data": [{"index": 0, "embedding": [1, 1]}]}'
    with mnemolog.open(tmp_path) as ledger:
        ledger.remember("A car")
        ledger.index()
        endpoint.body = None

        assert ledger.recall("vehicle") == []
    monkeypatch.setenv("MNEMOLOG_EMBEDDER_FLOOR", "0.7")
    with mnemolog.open(tmp_path) as ledger:
        assert len(ledger.recall("vehicle")) == 1
    monkeypatch.setenv("MNEMOLOG_EMBEDDER_FLOOR", "high")
    with pytest.raises(mnemolog.Invalid, match="FLOOR"):
        mnemolog.open(tmp_path)


def test_an_endpoint_embeds(endpoint, tmp_path):
    with mnemolog.open(tmp_path) as ledger:
        car, _ = ledger.remember_many([{"text": "A car"}, {"text": "A dog"}])
        ledger.index()

        assert ledger.recall("vehicle") == [car]
    assert set(endpoint.requests) == {("/v1/embeddings", "Bearer sesame", "small")}


@pytest.mark.parametrize("refusal", [400, 500])
def test_a_text_that_is_refused_costs_only_itself_the_search_by_meaning(endpoint, tmp_path, refusal):
    endpoint.refusal = refusal
    with mnemolog.open(tmp_path) as ledger:
        refused, _, car = ledger.remember_many(
            {"text": t} for t in ("An unspeakable", "Long " * 200, "A car")
        )
        status = ledger.index()

        assert (status.mode, status.waiting, status.skipped) == ("hybrid", 0, 1)
        assert ledger.recall("unspeakable") == [refused]
        assert ledger.recall("vehicle") == [car]


def test_an_endpoint_that_refuses_every_text_skips_none(endpoint, tmp_path):
    endpoint.status = 400
    with mnemolog.open(tmp_path) as ledger:
        ledger.remember("A car")
        status = ledger.index()

        assert (status.mode, status.waiting, status.skipped) == ("keywords", 1, 0)


def test_a_limit_on_the_rate_is_waited_out(endpoint, tmp_path):
    endpoint.throttles = 6
    with mnemolog.open(tmp_path) as ledger:
        car = ledger.remember("A car")

        assert ledger.index().waiting == 0
        endpoint.throttles = 1
        assert ledger.recall("vehicle") == [car]


def test_a_local_model_is_used_as_its_config_says(with_model, tmp_path):
    from huggingface_hub import try_to_load_from_cache

    for file in Path(try_to_load_from_cache(DEFAULT_MODEL, "tokenizer.json")).parent.iterdir():
        (tmp_path / file.name).symlink_to(file)
    plain = LocalEmbedder(str(tmp_path))
    names, (as_text, as_query) = {plain.name}, plain.embed(["passage: a car", "query: a car"])

    prompts = {"prompts": {"query": "query: ", "passage": "passage: "}}
    (tmp_path / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    prefixed = LocalEmbedder(str(tmp_path))
    assert (prefixed.embed(["a car"])[0] == as_text).all()
    assert (prefixed.embed_query("a car") == as_query).all()

    (tmp_path / "1_Pooling").mkdir()
    (tmp_path / "1_Pooling/config.json").write_text(
        '{"pooling_mode_max_tokens": true, "include_prompt": true}'
    )
    by_maximum = LocalEmbedder(str(tmp_path))
    assert (by_maximum.embed(["a car"])[0] > as_text).all()
    assert len(names | {prefixed.name, by_maximum.name}) == 3


@pytest.mark.parametrize(("status", "cause"), [(503, "status 503"), (200, "not a list of embeddings")])
def test_a_failing_endpoint_is_left_alone_until_index_is_called(endpoint, tmp_path, status, cause):
    endpoint.status, endpoint.body = status, b"A car is no good"
    with mnemolog.open(tmp_path) as ledger:
        car = ledger.remember("A car")

        assert ledger.recall("car") == ledger.recall("car") == [car]
        assert cause in ledger.status().search.reason
        assert len(endpoint.requests) == 1

        endpoint.status, endpoint.body = 200, None
        assert ledger.index().mode == "hybrid"


@pytest.mark.parametrize(
    "setting", [3, "ftp://127.0.0.1", "http://ana:secret@127.0.0.1", "http://127.0.0.1/v1"]
)
def test_a_bad_setting_is_refused_before_anything_is_made(tmp_path, setting):
    with pytest.raises(mnemolog.Invalid, match="embed"):
        mnemolog.open(tmp_path / "ledger", embedder=setting)
    assert not list(tmp_path.iterdir())
