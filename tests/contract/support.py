"""Small words that the contract tests share."""

import json
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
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


def in_processes(script, store, arguments):
    """Run a script in one process for each argument, all from the same moment.

    It finds `mnemolog`, `store` and `argument` defined. Returns each one's exit code and output.
    """
    command = [
        sys.executable,
        Path(__file__).with_name("forking.py"),
        json.dumps([script, store, [*arguments]]),
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, start_new_session=True) as parent:
        try:
            return [tuple(end) for end in json.load(parent.stdout)]
        except BaseException:
            with suppress(ProcessLookupError):
                os.killpg(parent.pid, signal.SIGKILL)
            raise
