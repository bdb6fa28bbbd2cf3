"""What only some could read stays so under default grants."""

from tests.contract.support import code_of, texts


def test_default_grants_leave_out_the_restricted_scope(ledger, actor):
    earlier, chosen = actor("earlier"), actor("chosen", read=[""])
    ledger.remember("Salary day is Friday")
    secret = ledger.remember("Salary band C", scope="restricted/hr")
    ledger.remember("Salary is above the median", derived_from=[secret.id], scope="desk")
    later = actor("later", role="user")
    ledger.grant("later", write=["desk"])

    for _ in ("live", "rebuilt"):
        for reader in (earlier, later):
            assert texts(reader.memories()) == texts(reader.recall("salary")) == ["Salary day is Friday"]
            assert "band" not in reader.context("salary").text
            assert "band" not in reader.feed().model_dump_json()
            assert code_of(reader.get, secret.id) == "not_found"
        ledger.rebuild()
    ledger.grant("later", read=[""])
    assert [len(reader.recall("salary")) for reader in (chosen, later, actor("olga", role="privacy"))] == [
        3
    ] * 3
    assert ledger.verify().ok
