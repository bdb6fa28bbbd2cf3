import asyncio

from mnemolog.processors.worker_backlog import BATCH_BYTES, BATCH_RECORDS, Backlog


def backlog_of(offsets, value=b"x"):
    backlog = Backlog()
    for offset in offsets:
        backlog.add(0, (offset, value))
    return backlog


async def take(backlog):
    partition, records = await backlog.take()
    return partition, [offset for offset, _ in records]


async def test_a_batch_ends_where_the_offsets_jump():
    backlog = backlog_of([3, 4, 6, 7, 5])
    assert [await take(backlog) for _ in range(3)] == [(0, [3, 4]), (0, [6, 7]), (0, [5])]


async def test_a_batch_is_bounded_by_bytes():
    assert await take(backlog_of(range(3), bytes(BATCH_BYTES // 2))) == (0, [0, 1])


async def test_a_busy_partition_lets_the_others_have_a_turn():
    backlog = backlog_of(range(BATCH_RECORDS + 1))
    backlog.add(1, (0, None))
    assert await take(backlog) == (0, list(range(BATCH_RECORDS)))
    assert await take(backlog) == (1, [0])


async def test_fetching_waits_while_the_backlog_is_full():
    backlog = backlog_of(range(20), bytes(BATCH_BYTES))
    room = asyncio.create_task(backlog.wait_for_room())
    await asyncio.sleep(0)
    assert not room.done()
    backlog.drop(0)
    await asyncio.wait_for(room, 30)
