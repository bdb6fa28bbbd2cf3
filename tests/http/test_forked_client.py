"""A forked child goes on with the remote ledger, and the asyncio form, that its parent had been using."""

import subprocess
import sys

# In a process of its own, so that the fork does not copy the server.
SCRIPT = """
import asyncio, multiprocessing, sys
import mnemolog
from mnemolog import aio

ledger = mnemolog.open(sys.argv[1], token=sys.argv[2], timeout=20)
awaited = aio.AsyncLedger(ledger)

async def write(name):
    for number in range(10):
        text = f"{name} {number}"
        assert (await awaited.remember(text)).text == text
        assert ledger.remember(f"Blocking {text}").text == f"Blocking {text}"

def child(name):
    asyncio.run(write(name))
    ledger.close()

async def main():
    await write("Before")  # Leaves an open connection and an idle thread to inherit.
    children = [multiprocessing.get_context("fork").Process(target=child, args=[name]) for name in "AB"]
    for each in children:
        each.start()
    await write("Meanwhile")
    for each in children:
        each.join()
        assert each.exitcode == 0
    await write("After")

asyncio.run(main())
"""


def test_parent_and_children_each_get_their_own_answers(server, token, store):
    subprocess.run([sys.executable, "-c", SCRIPT, server.url, token], check=True, timeout=120)
    assert store.status().memories == {"active": 100}
