from mnemolog.processors.worker.backlog import BATCH_BYTES, BATCH_RECORDS, Backlog


def backlog_of(offsets, value=b"x"):
    backlog = Backlog()
    backlog.add(0, [(offset, value) for offset in offsets])
    return backlog


async def take(backlog):
    async with backlog.take() as turn:
        offsets = [offset for offset, _ in turn.records]
        return (turn.partition, offsets) if turn.ahead_from is None else (f"from {turn.ahead_from}", offsets)


def backlog_in_spaces(letters, skipping=None):
    backlog = Backlog()
    backlog.add(
        0, [(offset, each.encode() * 20) for offset, each in enumerate(letters) if offset != skipping]
    )
    return backlog


async def test_other_spaces_overtake_a_batch_that_is_under_way_and_the_checkpoint_follows():
    backlog = backlog_in_spaces("ababcb")
    async with backlog.take() as slow:
        assert [offset for offset, _ in slow.records] == [0]
        assert [await take(backlog) for _ in range(2)] == [("from 0", [1, 3, 5]), ("from 0", [4])]
        backlog.add(0, [(6, b"b" * 20)])
        assert await take(backlog) == ("from 6", [6])
    assert [await take(backlog) for _ in range(3)] == [(0, [1]), (0, [2]), (0, [3, 4, 5, 6])]
    assert 0 not in backlog


async def test_nothing_overtakes_a_record_that_is_missing():
    backlog = backlog_in_spaces("abbb", skipping=2)
    async with backlog.take():
        assert await take(backlog) == ("from 0", [1])
        backlog.add(1, [(0, b"")])
        assert await take(backlog) == (1, [0])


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


async def test_a_space_is_taken_by_one_at_a_time():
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
