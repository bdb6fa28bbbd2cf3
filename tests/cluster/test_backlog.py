from mnemolog.processors.worker_backlog import BATCH_BYTES, BATCH_RECORDS, Backlog


def backlog_of(offsets, value=b"x"):
    backlog = Backlog()
    backlog.add(0, [(offset, value) for offset in offsets])
    return backlog


async def take(backlog):
    async with backlog.take() as (partition, records):
        return partition, [offset for offset, _ in records]


async def test_a_batch_ends_where_the_offsets_jump():
    backlog = backlog_of([3, 4, 6, 7, 5])
    assert [await take(backlog) for _ in range(3)] == [(0, [3, 4]), (0, [6, 7]), (0, [5])]


async def test_a_batch_is_bounded_by_bytes():
    assert await take(backlog_of(range(3), bytes(BATCH_BYTES // 2))) == (0, [0, 1])


async def test_a_busy_partition_lets_the_others_have_a_turn():
    backlog = backlog_of(range(BATCH_RECORDS + 1))
    backlog.add(1, [(0, b"")])
    assert await take(backlog) == (0, list(range(BATCH_RECORDS)))
    assert await take(backlog) == (1, [0])


async def test_a_partition_is_taken_by_one_at_a_time():
    backlog = backlog_of(range(BATCH_RECORDS + 1))
    async with backlog.take():
        backlog.add(1, [(0, b"")])
        assert await take(backlog) == (1, [0])
    assert await take(backlog) == (0, [BATCH_RECORDS])


def test_a_full_partition_leaves_room_for_the_others():
    backlog = backlog_of(range(20), bytes(BATCH_BYTES))
    assert (backlog.is_full(0), backlog.is_full(1)) == (True, False)
    backlog.drop(0)
    assert not backlog.is_full(0)
