"""Small words that the contract tests share."""

import json
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier
from typing import get_args

import mnemolog
from mnemolog.projections.rows import Status

UNKNOWN_MEMORY = "m_0123456789abcdef"
UNKNOWN_DECISION = "d_0123456789abcdef"
EVERY_STATUS = get_args(Status)


def ids(memories):
    return [memory.id for memory in memories]


def texts(memories):
    return [memory.text for memory in memories]


def statuses(ledger, *memories):
    return [ledger.get(memory.id).status for memory in memories]


def everything(ledger):
    return list(ledger.memories(status=EVERY_STATUS))


def position(ledger):
    return ledger.status().position


def error_of(call, *args, **kwargs):
    """The ledger's error for a call, or None if the call succeeds."""
    try:
        call(*args, **kwargs)
    except mnemolog.MnemologError as error:
        return error
    return None


def code_of(call, *args, **kwargs):
    return getattr(error_of(call, *args, **kwargs), "code", None)


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)


def together(*calls):
    """Start each call in a thread at the same moment. Returns their results, or the ledger's errors."""
    gate = Barrier(len(calls))

    def run(call):
        gate.wait()
        try:
            return call()
        except mnemolog.MnemologError as error:
            return error

    with ThreadPoolExecutor(len(calls)) as pool:
        return list(pool.map(run, calls))


_PRELUDE = """
import json, sys
import mnemolog
store, argument = json.loads(sys.argv[1])
print(flush=True)
sys.stdin.readline()
"""


def in_processes(script, store, arguments):
    """Run a script in one process for each argument, all from the same moment.

    It finds `mnemolog`, `store` and `argument` defined. Returns each one's exit code and output.
    """
    command = [sys.executable, "-c", _PRELUDE + script]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([*command, json.dumps([store, each])], **pipes) for each in arguments]
    try:
        for process in processes:
            process.stdout.readline()
        for process in processes:
            process.stdin.close()
        outputs = [process.stdout.read().strip() for process in processes]
        return [(process.wait(), output) for process, output in zip(processes, outputs, strict=True)]
    finally:
        for process in processes:
            with process:
                process.kill()
