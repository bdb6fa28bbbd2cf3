"""The asyncio form is the same API, on every target."""

import asyncio
import inspect
import threading

import pytest

import mnemolog
from mnemolog import aio


@pytest.fixture
def memory(ledger):
    return aio.AsyncLedger(ledger)


def test_it_has_every_method_with_the_same_signature():
    public = {
        name: method for name, method in inspect.getmembers(mnemolog.Ledger, callable) if name[0] != "_"
    }
    for name, method in public.items():
        derived = getattr(aio.AsyncLedger, name)
        assert inspect.signature(derived).parameters == inspect.signature(method).parameters
        assert inspect.iscoroutinefunction(derived) or inspect.isasyncgenfunction(derived)
    assert {"remember", "memories", "watch"} <= public.keys()


async def test_calls_give_the_same_results_and_errors(memory, ledger):
    bot = await memory.as_token((await memory.add_actor("bot")).token)
    written = await asyncio.gather(*(bot.remember(f"Note {number}") for number in range(10)))
    await bot.remember_many({"text": f"Batch {number}"} for number in range(120))

    assert await memory.get(written[3].id) == written[3] == ledger.get(written[3].id)
    assert [each async for each in memory.memories()] == list(ledger.memories())
    assert (await memory.status()).memories == {"active": 130}
    with pytest.raises(mnemolog.Forbidden):
        await bot.actors()
    with pytest.raises(mnemolog.Invalid):
        await anext(memory.memories(status="fine"))


async def test_a_watch_waits_for_the_next_notice_and_can_be_cancelled(memory):
    watch = memory.watch(after=0)
    waiting = asyncio.ensure_future(anext(watch))
    await memory.remember("News")
    assert (await waiting).text == "News"

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(anext(watch), 0.1)
    assert [notice.text async for notice in memory.watch(after=0, idle=0)] == ["News"]


async def test_a_waiting_call_leaves_the_loop_free(memory, backend, monkeypatch):
    has_started, may_finish, append = threading.Event(), threading.Event(), backend.append

    def held(*arguments, **options):
        has_started.set()
        assert may_finish.wait(30)
        return append(*arguments, **options)

    monkeypatch.setattr(backend, "append", held)
    write = asyncio.ensure_future(memory.remember("Slow"))
    assert await asyncio.to_thread(has_started.wait, 30)
    assert (await memory.status()).position == 0
    may_finish.set()
    assert (await write).position == 1


async def test_open_is_awaited_or_entered(store):
    async with aio.open(**store) as first:
        written = await first.remember("Kept")
    with pytest.raises(mnemolog.Unavailable, match="closed"):
        await first.get(written.id)
    async with await aio.open(**store) as second:
        assert await second.get(written.id) == written
