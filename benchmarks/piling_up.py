"""What an agent's turns cost as things pile up around them. Each takes a new folder."""

import json
import socket
import sqlite3
import subprocess
import time
from contextlib import ExitStack, closing
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

import mnemolog
from benchmarks import corpus
from benchmarks.processes import cpu_seconds, environment, mnemolog_command
from benchmarks.workload import timed

_REPEATS, _NOTES, _IDLE_SECONDS = 21, 2000, 15


def beside_proposals(folder: Path, counts: tuple[int, int]) -> list[float]:
    """`context`, with each number of instructions waiting for approval below its scope."""
    with mnemolog.open(folder, embedder="none") as ledger:
        ledger.remember("Tea is served at four", scope="team")
        agent, notes, seconds = ledger.as_token(ledger.add_actor("eager").token), corpus.notes(), []
        for more in (counts[0], counts[1] - counts[0]):
            agent.remember_many(
                {"text": text, "kind": "instruction", "scope": "team/drafts"} for text in islice(notes, more)
            )
            seconds.append(
                median(timed(partial(ledger.context, "tea", scope="team")) for _ in range(_REPEATS))
            )
    return seconds


def long_session(folder: Path, turns: tuple[int, int]) -> tuple[list[float], float]:
    """The median `context` of the turns up to each of these, and the bytes that a `context` adds."""
    with mnemolog.open(folder, embedder="none") as ledger:
        ledger.remember_many({"text": text} for text in islice(corpus.notes(), _NOTES))
        before = _stored_bytes(folder)
        questions = (question for question, _ in corpus.questions(turns[1], _NOTES))
        seconds = [timed(partial(ledger.context, question, session="chat")) for question in questions]
        window = turns[0] // 2
        return [median(seconds[turn - window : turn]) for turn in turns], (
            _stored_bytes(folder) - before
        ) / turns[1]


def _stored_bytes(folder: Path) -> int:
    with closing(sqlite3.connect(folder / "ledger.db")) as file:
        return file.execute(
            "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
        ).fetchone()[0]


def idle_streams(folder: Path, count: int) -> float:
    """The share of a core that a server uses, over one heartbeat of each stream. It needs Linux."""
    command, settings = (
        mnemolog_command(folder, "serve", "--port", 0, "--json"),
        environment(MNEMOLOG_EMBEDDER="none"),
    )
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=settings) as server, ExitStack() as streams:
        streams.callback(server.terminate)
        started = json.loads(server.stdout.readline())
        url, token = urlsplit(started["url"]), started["token"]
        request = f"GET /v1/watch HTTP/1.1\r\nhost: {url.netloc}\r\nauthorization: Bearer {token}\r\n\r\n"
        for _ in range(count):
            stream = streams.enter_context(socket.create_connection((url.hostname, url.port), timeout=60))
            stream.sendall(request.encode())
            if not (answer := stream.recv(4096)).startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"a stream did not open: {answer!r}")
        time.sleep(1)
        before = cpu_seconds(server.pid)
        time.sleep(_IDLE_SECONDS)
        return (cpu_seconds(server.pid) - before) / _IDLE_SECONDS
