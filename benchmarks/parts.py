"""The parts of the benchmark. Each returns its sizes and figures: seconds, or megabytes for a peak."""

import json
import random
import subprocess
import sys
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from statistics import median
from typing import Any

import mnemolog
from benchmarks import corpus, piling_up
from benchmarks.processes import ROOT, environment, mnemolog_command, peak_megabytes
from benchmarks.stores import STORES
from benchmarks.workload import timed

Result = dict[str, Any]

_OURS = ("Mnemolog", "SQLite, FTS5")
_CLIENTS = 8
_CHUNK = 10_000


@dataclass(frozen=True)
class Setup:
    scratch: Path
    scale: float
    rounds: int
    # The interpreter that has the peers, unless they are left out.
    peers: Path | None

    def sized(self, full: int, least: int = 20) -> int:
        return max(round(full * self.scale), least)

    def python_for(self, store: str) -> Path | None:
        return Path(sys.executable) if store in _OURS else self.peers


def _in_process(python: Path, module: str, store: str, folder: Path, *sizes: int, **settings: str) -> Result:
    command = [python, "-m", f"benchmarks.{module}", store, folder, *map(str, sizes)]
    variables = environment(MEM0_DIR=str(folder / "mem0"), **settings)
    return json.loads(subprocess.check_output(command, cwd=ROOT, env=variables))


def _stores(setup: Setup, names: Sequence[str], rounds: int, size: int, writes: int) -> Result:
    """Each store in a new process and folder, in turn. A figure is its median over the rounds."""
    runs = defaultdict(list)
    for number in range(rounds):
        for name in names:
            if python := setup.python_for(name):
                print(f"  {name}, round {number + 1} of {rounds}", file=sys.stderr)
                folder, questions = setup.scratch / f"{name} {number}", min(100, size // 5)
                runs[name].append(_in_process(python, "workload", name, folder, size, writes, questions))
    if len({run["about"]["inputs"] for each in runs.values() for run in each}) > 1:
        sys.exit("the stores were given different inputs: do both environments have the same NumPy?")
    stores = {
        name: each[0]["about"]
        | {figure: median(run["figures"][figure] for run in each) for figure in each[0]["figures"]}
        | {"rounds": [run["figures"] for run in each]}
        for name, each in runs.items()
    }
    return {"size": size, "rounds": rounds, "stores": stores}


def peers(setup: Setup) -> Result:
    """Write, bulk load, search, context and rebuild at 10,000 memories."""
    return _stores(setup, list(STORES), setup.rounds, setup.sized(10_000), setup.sized(512))


def users(setup: Setup) -> Result:
    """One user's calls, and erasures, among 1,000 users and among 10,000, with the stream processors on."""
    sizes, stores = (setup.sized(1000, least=4), setup.sized(10_000, least=40)), {}
    for name in ("Mnemolog", "mem0", "LangGraph", "SQLite, FTS5"):
        if python := setup.python_for(name):
            print(f"  {name}", file=sys.stderr)
            stores[name] = _in_process(
                python, "users", name, setup.scratch / name, *sizes, MNEMOLOG_BACKGROUND="on"
            )
    return {"sizes": sizes, "stores": stores}


def turns(setup: Setup) -> Result:
    """`context` beside many proposals and late in a session, what it stores, and idle event streams."""
    proposals, numbers, streams = (setup.sized(200, 2), setup.sized(2000)), (20, 200), 100
    seconds, stored = piling_up.long_session(setup.scratch / "session", numbers)
    return {
        "proposals": (proposals, piling_up.beside_proposals(setup.scratch / "proposals", proposals)),
        "session": (numbers, seconds),
        "bytes": stored,
        "streams": {streams: piling_up.idle_streams(setup.scratch / "streams", streams)}
        if sys.platform == "linux"
        else {},
    }


def large(setup: Setup) -> Result:
    """Search at 100,000 memories, and the memory of a server that holds them."""
    result = _stores(setup, ["Mnemolog", "LangGraph"], 1, setup.sized(100_000), writes=0)
    return result | {"server": _server_peak(setup.scratch / "Mnemolog 0", setup.sized(400))}


def _server_peak(folder: Path, searches: int) -> float:
    command = mnemolog_command(folder, "serve", "--port", 0, "--json")
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as server:
        try:
            started = json.loads(server.stdout.readline())
            with mnemolog.open(started["url"], token=started["token"]) as ledger:
                if (search := ledger.status().search).mode != "hybrid":
                    sys.exit(f"the server has no model: {search.reason}")
                questions = corpus.plain_questions(searches)
                with ThreadPoolExecutor(_CLIENTS) as clients:
                    answers = list(clients.map(partial(ledger.recall, explain=True), questions))
                if any(hits[0].explanation.meaning is None for hits in answers):
                    sys.exit("the server did not compare vectors")
        finally:
            server.terminate()
        return peak_megabytes(server)


def derivatives(setup: Setup) -> Result:
    """Correcting, then erasing, a memory with 10,000 derivatives and one with 100,000."""
    sizes = setup.sized(10_000), setup.sized(100_000, least=200)
    result: Result = {"sizes": sizes, "correct": [], "erase": []}
    for size in sizes:
        with mnemolog.open(setup.scratch / str(size), embedder="none") as ledger:
            root, notes = ledger.remember("The supplier is certified"), corpus.notes()
            for start in range(0, size, _CHUNK):
                texts = islice(notes, min(_CHUNK, size - start))
                last = ledger.remember_many([{"text": text, "derived_from": [root.id]} for text in texts])[-1]
            for name, call, status in (
                ("correct", partial(ledger.correct, root.id, "The certificate has lapsed"), "needs_review"),
                ("erase", partial(ledger.erase, ids=[root.id]), "erased"),
            ):
                result[name].append(timed(call) / size)
                if ledger.get(last.id).status != status:
                    sys.exit(f"{name} did not reach the last derivative")
    return result


def startup(setup: Setup) -> Result:
    """`mnemolog show ID` as a whole process."""
    with mnemolog.open(setup.scratch, embedder="none") as ledger:
        id = ledger.remember("Release tests passed").id
    commands = {
        "show": mnemolog_command(setup.scratch, "show", id),
        # `import pydantic` alone defers loading the library.
        "imports": [sys.executable, "-c", "import sqlalchemy; from pydantic import BaseModel"],
    }
    # Bytecode is cached as in any installation, and the first turn, which does that, is not counted.
    settings = environment(PYTHONDONTWRITEBYTECODE="")
    run = partial(subprocess.run, check=True, stdout=subprocess.DEVNULL, env=settings)
    turns = [[timed(run, command) for command in commands.values()] for _ in range(setup.sized(22, least=2))]
    return dict(zip(commands, map(median, zip(*turns[1:], strict=True)), strict=True))


def million(setup: Setup) -> Result:
    """Five calls at 1,000,000 events and at 10,000, and the memory of import, export and rebuild."""
    sizes, samples = (setup.sized(10_000, least=100), setup.sized(1_000_000, least=200)), setup.sized(200, 5)
    folders = [setup.scratch / str(size) for size in sizes]
    peaks = {}
    for size, folder in zip(sizes, folders, strict=True):
        records = folder.with_suffix(".jsonl")
        with records.open("w") as lines:
            lines.writelines(json.dumps(record) + "\n" for record in _records(size, samples))
        peaks["import"] = _peak_of(folder, "import", records)
    peaks |= {verb: _peak_of(folders[-1], verb) for verb in ("export", "rebuild")}

    seconds: defaultdict[str, tuple[list[float], list[float]]] = defaultdict(lambda: ([], []))
    with ExitStack() as opened:
        ledgers = [opened.enter_context(mnemolog.open(folder, embedder="none")) for folder in folders]
        # The two ledgers take turns, so that a slow moment of the machine falls on both.
        for pair in zip(*map(_calls, ledgers), strict=True):
            for which, (name, call) in enumerate(pair):
                seconds[name][which].append(timed(call))
    costs = {name: list(map(median, both)) for name, both in seconds.items()}
    return {"sizes": sizes, "costs": costs, "peaks": peaks}


def _records(size: int, samples: int) -> Iterator[dict[str, Any]]:
    """In every ten, one note has two derivatives. Some of those, evenly spread, are tagged as samples."""
    every = size // samples // 10 * 10
    for number, text in enumerate(islice(corpus.notes(), size)):
        record: dict[str, Any] = {"text": text, "scope": f"clients/{number // 10 % 50}"}
        if number % 10 == 0:
            is_sample = number % every == 0 and number < every * samples
            record |= {"ref": str(number), "tags": ["sample"] if is_sample else []}
        elif number % 10 <= 2:
            record["derived_from"] = [str(number - number % 10)]
        yield record


def _peak_of(ledger: Path, *arguments: object) -> float:
    print(f"  {arguments[0]}, {ledger.name} events", file=sys.stderr)
    command, settings = mnemolog_command(ledger, *arguments), environment(MNEMOLOG_EMBEDDER="none")
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=settings) as process:
        return peak_megabytes(process)


def _calls(ledger: mnemolog.Ledger) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each call goes over all the samples before the next call begins."""
    samples = list(ledger.memories(tag="sample"))
    random.Random(1).shuffle(samples)
    decisions = [ledger.context(sample.text, scope=sample.scope).decision for sample in samples]
    notes = corpus.notes(seed=2)
    yield from (("get", partial(ledger.get, sample.id)) for sample in samples)
    yield from (("replay", partial(ledger.replay, decision)) for decision in decisions)
    yield from (("impact", partial(ledger.impact, sample.id)) for sample in samples)
    yield from (("write", partial(ledger.remember, next(notes), scope=sample.scope)) for sample in samples)
    yield from (("correct", partial(ledger.correct, sample.id, next(notes))) for sample in samples)


PARTS = {part.__name__: part for part in (peers, users, turns, large, derivatives, startup, million)}
