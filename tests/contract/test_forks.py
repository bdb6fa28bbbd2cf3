"""Each scenario runs in a process of its own, which is then the parent that forks."""

import pytest

from tests.contract.support import in_processes, texts

PRELUDE = """
import multiprocessing, os, signal, sys, threading, traceback

def fork(work):
    if not (child := os.fork()):
        signal.alarm(120)
        try:
            work()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    return child

def join(child):
    assert os.waitpid(child, 0)[1] == 0

ledger = mnemolog.open(**store)
for number in range(3):
    ledger.remember(f"parent {number}")
"""

ONE_CLOSES_FIRST = """
whose, first = argument
wait, go = os.pipe()

def write():
    if first == "parent":
        os.read(wait, 1)
    used = ledger if whose == "inherited" else mnemolog.open(**store)
    for number in range(3):
        used.remember(f"child {number}")
    assert len(used.recall("child")) == 3
    if first == "child":
        used.close()
        ledger.close()

child = fork(write)
if first == "child":
    join(child)
ledger.remember("parent 3")
ledger.close()
if first == "parent":
    os.write(go, b".")
    join(child)
"""

THREADS_ARE_WRITING = """
from concurrent.futures import ThreadPoolExecutor

stop = threading.Event()

def keep_writing(name):
    written = []
    while not stop.is_set():
        written.append(ledger.remember(f"{name} {len(written)}").id)
        ledger.recall(name)
    return written

def write(number):
    signal.alarm(120)
    print(*(ledger.remember(f"child {number}.{each}").id for each in range(3)), "", flush=True)

with ThreadPoolExecutor() as threads:
    writers = [threads.submit(keep_writing, name) for name in ("one", "two", "three")]
    try:
        for number in range(4):
            child = multiprocessing.get_context("fork").Process(target=write, args=[number])
            child.start()
            child.join()
            assert child.exitcode == 0
    finally:
        stop.set()
print(*(id for writer in writers for id in writer.result()))
ledger.close()
"""

# As a pre-fork server's workers do, it ends through the interpreter's own exit.
CHILD_EXITS_NORMALLY = """
import subprocess
program = f'''
import gc, os, sys, mnemolog
ledger = mnemolog.open(**{store!r})
for number in range(3):
    ledger.remember(f"server {{number}}")
for number in range(2):
    if not os.fork():
        gc.collect()
        if number:
            ledger.remember("worker")
        sys.exit()
    assert os.wait()[1] == 0
    ledger.remember(f"after worker {{number}}")
'''
ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=120)
print(ended.returncode, ended.stderr)
"""

FORKS_INSIDE_A_CALL = """
def refused():
    for write in (lambda: ledger.remember("lost"), lambda: mnemolog.open(**store)):
        try:
            write()
        except mnemolog.Unavailable as error:
            print("forked in the middle" in str(error), flush=True)

children = []
assert ledger.verify(progress=lambda *_: children or children.append(fork(refused))).ok
join(*children)
ledger.remember("parent 3")
"""


def run(script, store, argument=None):
    [(code, output)] = in_processes(PRELUDE + script, store, [argument])
    assert code == 0
    return output


def numbered(name, count):
    return [f"{name} {number}" for number in range(count)]


@pytest.mark.parametrize("arrangement", ["inherited parent", "own parent", "inherited child"])
def test_a_childs_writes_are_kept_whoever_closes_first(store, open_ledger, arrangement):
    run(ONE_CLOSES_FIRST, store, arrangement.split())
    ledger = open_ledger()
    assert sorted(texts(ledger.memories())) == numbered("child", 3) + numbered("parent", 4)
    assert ledger.verify().ok


def test_a_fork_while_threads_write_loses_nothing(store, open_ledger):
    acknowledged = run(THREADS_ARE_WRITING, store).split()
    ledger = open_ledger()
    kept = [memory for memory in ledger.memories() if not memory.text.startswith("parent")]
    assert sorted(memory.id for memory in kept) == sorted(acknowledged)
    assert sum(memory.text.startswith("child") for memory in kept) == 12
    assert ledger.verify().ok


def test_a_child_that_exits_leaves_its_parents_connections_alone(store, open_ledger):
    assert run(CHILD_EXITS_NORMALLY, store) == "0"
    assert texts(open_ledger().memories())[-3:] == ["after worker 0", "worker", "after worker 1"]


def test_a_child_forked_inside_a_call_is_refused_instead_of_losing_writes(tmp_path):
    assert run(FORKS_INSIDE_A_CALL, {"target": str(tmp_path)}).split() == ["True", "True"]
