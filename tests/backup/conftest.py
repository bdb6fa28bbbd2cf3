import uuid
from contextlib import ExitStack

import pytest

import mnemolog

BACK_ENDS = ["embedded", pytest.param("cluster", marks=pytest.mark.cluster)]


@pytest.fixture
def new_ledger(request, tmp_path):
    """`new_ledger(back_end)` opens an empty ledger. `new_ledger(like=ledger)` opens that one again."""
    places = {}

    def open_one(back_end=None, *, like=None, **options):
        if like is not None:
            place = places[like]
        elif back_end == "embedded":
            place = {"target": tmp_path / uuid.uuid4().hex}
        else:
            cluster = request.getfixturevalue("cluster")
            place = {"target": cluster.url, "database": cluster.database, "space": uuid.uuid4().hex}
        ledger = opened.enter_context(mnemolog.open(**place, embedder="none", **options))
        places[ledger] = place
        return ledger

    open_one.places = places
    with ExitStack() as opened:
        yield open_one


@pytest.fixture(params=BACK_ENDS)
def back_end(request):
    return request.param
