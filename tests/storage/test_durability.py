from contextlib import closing

import pytest

from mnemolog.storage.postgres import open_postgres
from tests.storage.support import embedded_only


@pytest.mark.parametrize(("given", "used"), [("off", "on"), ("local", "local"), ("remote_apply",) * 2])
def test_a_write_is_flushed_whatever_postgresql_is_set_to(servers, given, used):
    url = f"{servers.database}?options=-csynchronous_commit%3D{given}"
    with closing(open_postgres(url, timeout=30)) as database:
        for transaction, expected in ((database.writing, used), (database.reading, given)):
            with transaction() as connection:
                assert connection.exec_driver_sql("SHOW synchronous_commit").scalar() == expected


@embedded_only
def test_a_commit_to_sqlite_asks_for_the_fullest_flush(sql):
    assert (sql("PRAGMA synchronous"), sql("PRAGMA fullfsync")) == ([(2,)], [(1,)])
