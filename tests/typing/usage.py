"""What a user's type checker must see. It is checked, and never run.

An ignore that turns out to be needless is an error, so each marks a call that must be refused.
"""

# pyright: reportUnnecessaryTypeIgnoreComment=error

from typing import assert_type

import mnemolog
from mnemolog import aio


def blocking() -> None:
    with mnemolog.open("./memory") as ledger:
        assert_type(ledger, mnemolog.Ledger)
        memory = assert_type(ledger.remember("Text", scope="a", tags=["b"], hints=True), mnemolog.Memory)
        assert_type(memory.tags, list[str])
        assert_type(ledger.correct(memory.id, "Other", valid_from="2026-08-14"), mnemolog.Memory)
        assert_type(ledger.as_actor("bot").recall("text", limit=3), list[mnemolog.Memory])
        assert_type(ledger.approve(memory.id), mnemolog.Memory | mnemolog.Erasure)
        assert_type(ledger.backup("./backup"), mnemolog.Backup)
        assert_type(next(ledger.memories(scope="a")), mnemolog.Memory)
        assert_type(next(ledger.watch()), mnemolog.Notice)

        ledger.remember(1)  # type: ignore[arg-type]
        ledger.remember("Text", kind="rumour")  # type: ignore[arg-type]
        ledger.remember("Text", scop="a")  # type: ignore[call-arg]
        ledger.recall()  # type: ignore[call-arg]
        ledger.forget()  # type: ignore[attr-defined]


def remote() -> None:
    with mnemolog.open("http://localhost:8750", token="mnl_…") as ledger:
        assert_type(ledger.as_token("mnl_…").context("text", budget=500), mnemolog.Context)
        ledger.context("text", budget="500")  # type: ignore[arg-type]


async def with_asyncio() -> None:
    assert_type(await aio.open("./memory"), aio.AsyncLedger)
    aio.open("./memory", spac="a")  # type: ignore[call-arg]
    async with aio.open("./memory") as ledger:
        assert_type(await ledger.remember("Text", scope="a"), mnemolog.Memory)
        assert_type(await (await ledger.as_actor("bot")).recall("text"), list[mnemolog.Memory])
        assert_type(await ledger.public_key(), str)
        assert_type(await anext(ledger.memories(scope="a")), mnemolog.Memory)
        assert_type(await anext(ledger.watch(idle=0)), mnemolog.Notice)

        await ledger.remember("Text", kind="rumour")  # type: ignore[arg-type]
        await ledger.remember("Text", scop="a")  # type: ignore[call-arg]
        await ledger.memories()  # type: ignore[misc]
        print(ledger.get("m_…").text)  # type: ignore[attr-defined]
