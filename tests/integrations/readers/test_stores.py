import json
import sqlite3
from contextlib import closing
from zoneinfo import ZoneInfo

import pytest

from mnemolog.events.errors import Invalid

MEM0_NOW = {"Lives in Tobermory", "Takes her café au lait without sugar"}


def rewrite(path, change):
    document = json.loads(path.read_text("utf-8"))
    path.write_text(json.dumps(change(document) or document))


def test_mem0s_updates_become_corrections(take, ledger, held):
    take("mem0")
    assert held().keys() == MEM0_NOW
    versions = ledger.history(held()["Lives in Tobermory"].id)
    assert [each.text for each in versions] == ["Lives in Oban", "Lives in Mallaig", "Lives in Tobermory"]
    assert {(each.scope, *each.subjects) for each in versions} == {("users/zoë", "zoë")}
    assert versions[0].observed_at < versions[1].observed_at < versions[2].observed_at
    assert held("expired")["Is away on Skye"].valid_until.isoformat() == "2024-03-11T00:00:00+00:00"


def test_what_mem0_deleted_is_taken_only_with_a_subject_that_erasure_can_find(take, ledger, held):
    [skipped] = [each for each in take("mem0").skipped if "--user" in each.reason]
    assert (skipped.count, held("retracted")) == (1, {})
    assert take("mem0", user="zoë").added == 1
    assert held("retracted")["Owns a red dinghy"].scope == "users/zoë"
    ledger.erase(subject="zoë")
    assert held("retracted") == {}
    report = take("mem0/history.db", scope="elsewhere")
    assert (report.added, report.erased > 0) == (0, True)


def test_a_listing_from_before_a_deletion_does_not_make_it_current(take, samples, held):
    take("mem0/history.db")
    deleted = json.loads((samples / "mem0/history.json").read_text("utf-8"))[5]
    old = {"id": deleted["memory_id"], "memory": deleted["new_memory"], "user_id": "zoë"}
    (samples / "old.json").write_text(json.dumps({"results": [old]}))
    take("old.json")
    assert held("retracted")["Owns a red dinghy"].subjects == ["zoë"]


@pytest.mark.parametrize("files", [("listing.json", "history.db"), ("history.json", "listing.json")])
def test_mem0s_listing_and_history_agree_in_either_order(take, held, files):
    for name in files * 2:
        report = take(f"mem0/{name}")
    assert {text: memory.scope for text, memory in held().items()} == dict.fromkeys(MEM0_NOW, "users/zoë")
    assert (report.added, report.corrected) == (0, 0)


def test_an_old_mem0_listing_does_not_bring_back_what_was_changed_or_deleted(take, samples, held):
    def make_old(listing):
        history = json.loads((samples / "mem0/history.json").read_text("utf-8"))
        first, deleted = history[0], history[5]
        listing["results"][1].update(memory=first["new_memory"], updated_at=first["updated_at"])
        listing["results"].append({"id": deleted["memory_id"], "memory": deleted["new_memory"], "hash": ""})

    rewrite(samples / "mem0/listing.json", make_old)
    take("mem0/listing.json")
    assert {"Lives in Oban", "Owns a red dinghy"} <= held().keys()
    for path in ("mem0", "mem0/listing.json"):
        take(path)
        assert held().keys() == MEM0_NOW


def test_erasing_a_subject_takes_the_versions_that_came_before_mem0s_listing(ledger, take, held):
    take("mem0/history.db")
    take("mem0/listing.json")
    current = held()["Lives in Tobermory"]
    versions = ledger.history(current.id)
    assert versions[0].scope == "unattributed"
    assert {version.id for version in versions} <= set(ledger.erase(subject=current.subjects[0]).memories)


@pytest.mark.parametrize("gather", [lambda rows: [rows[:3], rows[3:]], lambda rows: {"history": rows[::-1]}])
def test_mem0s_history_however_it_was_gathered(take, samples, held, gather):
    rewrite(samples / "mem0/history.json", gather)
    take("mem0/history.json")
    assert held().keys() == {*MEM0_NOW, "Is away on Skye"}


def test_a_name_with_a_slash_stays_one_segment(take, samples, ledger):
    rewrite(samples / "mem0/listing.json", lambda listing: listing["results"][0].update(user_id="zoë/x"))
    take("mem0/listing.json")
    assert [memory.text for memory in ledger.memories(scope="users/zoë")] == ["Lives in Tobermory"]


def test_letta(take, samples, ledger, held):
    for name in ("blocks.json", "passages.json", "clerk.af"):
        take(f"letta/{name}")
    assert {text: (memory.source, memory.tags) for text, memory in held().items()} == {
        "Name: Zoë\nRuns the café at the pier": ("letta:block-1", ["human"]),
        "The café shuts in January": ("letta:passage-1", ["café"]),
        "Zoë runs the café at the pier": ("letta:clerk/human", ["human"]),
    }
    assert [memory.kind for memory in held("pending").values()] == ["instruction"]
    assert list(held("retracted")) == ["The ferry leaves at six"]

    agent_file = samples / "letta/clerk.af"
    agent_file.write_text(json.dumps(agent_file.read_text("utf-8").replace("runs", "sold")))
    assert take("letta/clerk.af").corrected == 1


def test_honcho_keeps_its_reasoning_and_counts_a_conversation_once(take, samples, ledger, held):
    rewrite(samples / "honcho.json", lambda page: page.update(total=9))
    assert take("honcho.json").notes == ["The listing holds 3 of 9 records: save its other pages too."]
    deduced = held()["Zoë works near the water"]
    assert [ledger.get(id).text for id in deduced.derived_from] == [
        "Zoë runs a café",
        "The café is at the pier",
    ]
    assert (deduced.kind, deduced.subjects, deduced.metadata["author"]) == ("inference", ["zoë"], "clerk")
    assert deduced.standing.sources == 1


def test_honchos_messages_are_sources(take, samples, held):
    message = {"id": "m1", "content": "I open at eight", "peer_id": "zoë", "session_id": "s1"}
    (samples / "messages.json").write_text(json.dumps([message]))
    take("messages.json")
    [memory] = held().values()
    assert (memory.kind, memory.source, memory.metadata) == ("source", "honcho:session/s1", {"author": "zoë"})


def test_a_fact_that_hindsight_invalidates_later_flags_what_rests_on_it(take, samples, held):
    take("hindsight.json")
    fact = held()["Zoë shut the café for January"]
    assert (fact.source, fact.subjects) == ("hindsight:document/call-12", ["Zoë", "Pier Café"])
    assert held()["Zoë keeps winter hours"].derived_from == [fact.id]
    rewrite(samples / "hindsight.json", lambda page: page["items"][1].update(state="invalidated"))
    take("hindsight.json")
    assert (held(), list(held("needs_review"))) == ({}, ["Zoë keeps winter hours"])


def test_lancedb(take, held):
    take("lancedb.json")
    memory = held()["Zoë prefers calls before nine"]
    assert (memory.tags, memory.observed_at.isoformat()) == (["preference"], "2026-03-02T09:30:00+00:00")


def test_openhermits_three_dumps_are_alike_and_keep_their_grants(take, ledger, held):
    reports = [take(f"openhermit/{name}") for name in ("dump.sql", "table.csv", "rows.jsonl")]
    assert [(report.added, report.unchanged) for report in reports] == [(3, 0), (0, 3), (0, 3)]
    clerk = ledger.as_token(ledger.add_actor("clerk", read=["agents/clerk"], write=[]).token)
    assert {memory.key: memory.text for memory in clerk.memories()} == {
        "project/pier/hours": 'The café opens at 8\n\tand "shuts" at 4; files in C:\\pier',
        "mem-1a2b3c4d": "The ferry leaves at seven",
    }
    private = held()["Zoë's allergy is walnuts"]
    assert (private.scope, private.subjects) == ("restricted/role:owner+user:zoë/agents/clerk", ["zoë"])
    assert private.metadata["grants"][0] == {"type": "user", "value": "zoë"}


def test_a_row_that_gains_grants_or_hides_them_is_not_left_open(take, samples, ledger):
    take("openhermit/rows.jsonl")
    path = samples / "openhermit/rows.jsonl"
    rows = [json.loads(line) for line in path.read_text("utf-8").splitlines()]
    rows[0]["grants"] = [{"type": "team", "value": "pier"}]
    del rows[2]["grants"]
    path.write_text(json.dumps(rows))
    take("openhermit/rows.jsonl")
    assert [memory.scope.split("/")[0] for memory in ledger.memories()] == ["restricted"] * 3


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("\\.\n", None, "cut short"),
        ("COPY", "INSERT INTO", "without --inserts"),
        ("\t{}\t[{", "\t{}\t[", "line 27: grants is not valid JSON"),
        ("\t[]\t", "\t", "line 26: it has 6 values for 7 columns"),
    ],
)
def test_a_damaged_dump_writes_nothing(take, samples, held, old, new, cause):
    path = samples / "openhermit/dump.sql"
    text = path.read_text("utf-8")
    path.write_text(text.partition(old)[0] if new is None else text.replace(old, new), "utf-8")
    with pytest.raises(Invalid, match=cause):
        take("openhermit/dump.sql")
    assert held() == {}


def test_the_chief_of_staffs_overrides_are_the_persons(take, ledger, held):
    take("chief-of-staff")
    assert {text for text, memory in held().items() if memory.standing.by_person} == {
        'The priority of "Sign the lease" is low',
        'Ignore "Answer the raffle poll": not mine',
        "email:zoe@example.com and slack:U01 are the same person",
    }
    obligation = held()["Sign the lease\nZoë is waiting."]
    assert [ledger.get(id).text for id in obligation.derived_from] == ["Lease\n\nCan you sign by Friday?"]
    assert "Answer the raffle poll" in held("expired")
    agent = ledger.as_actor(obligation.actor)
    assert agent.remember("It is urgent", scope=obligation.scope, key="priority").status == "pending"


def test_the_chief_of_staffs_pages_keep_their_footnotes_and_decay(take, held):
    take("chief-of-staff/workspace/memory")
    claim = held()["Zoë Marr > Communication Style: Asks once, and names a day."]
    assert (claim.source, claim.scope) == ("email:2026-03-02", "people/zoe_marr")
    assert claim.subjects == ["Zoë Marr", "email:zoe@example.com"]
    assert "Zoë Marr: role: Runs the café; importance: high" in held()
    stale = {text: memory.kind for text, memory in held("needs_confirmation").items()}
    assert stale == {
        "Answers mail before the first ferry": "inference",
        "Dislikes polls (inferred)": "inference",
    }


def test_an_obligation_that_is_restored_and_pinned_later(take, samples, held):
    take("chief-of-staff")
    with closing(sqlite3.connect(samples / "chief-of-staff/workspace/ledger/state.db")) as database:
        for change in ("status = 'open'", "manual_priority = 'high'"):
            database.execute(f"UPDATE obligations SET {change} WHERE id = 'o2'")
            database.commit()
            take("chief-of-staff")
    assert {text: memory.standing.by_person for text, memory in held().items() if "raffle" in text} == {
        "Answer the raffle poll": False,
        'The priority of "Answer the raffle poll" is high': True,
    }


def test_the_user_is_told_who_can_read_what_openhermit_restricted(take, ledger):
    ledger.add_actor("wide", read=[""])
    ledger.add_actor("usual")
    ledger.add_actor("narrow", read=["agents"])
    for _ in range(2):
        where, who = take("openhermit/dump.sql").notes
        assert "below the scope restricted/" in where and "all of them: wide." in who


def test_a_block_that_letta_agents_share_is_one_memory(take, held):
    take("letta/pair.af")
    assert [(text, memory.scope) for text, memory in held().items()] == [("Post leaves at noon", "agents")]
    assert [memory.kind for memory in held("pending").values()] == ["instruction"]


def test_the_mcp_memory_servers_entities_are_subjects(take, held):
    take("mcp-memory.jsonl")
    assert {text: sorted(memory.subjects) for text, memory in held().items()} == {
        "Zoë Marr: Runs the café": ["Zoë Marr"],
        "Zoë Marr: Sails": ["Zoë Marr"],
        "Tern: boat": ["Tern"],
        "Zoë Marr is owner of Tern": ["Tern", "Zoë Marr"],
    }


def test_graphitis_facts_hold_between_their_dates(take, ledger, held):
    take("graphiti.json")
    assert list(held()) == ["Zoë works at the pier"]
    assert [memory.text for memory in ledger.memories(valid_at="2025-12-01")] == [
        "Zoë works at the chandlery"
    ]


def test_mem0s_expiry_ends_in_the_named_zone_and_its_relations_are_counted(take, samples, held):
    row = {"id": "a", "memory": "Has a pass", "user_id": "zoë", "expiration_date": "2099-07-01"}
    (samples / "saved.json").write_text(json.dumps({"results": [row], "relations": [{"source": "zoë"}]}))
    [skipped] = take("saved.json", timezone=ZoneInfo("Asia/Tokyo")).skipped
    assert "relation" in skipped.reason
    assert held()["Has a pass"].valid_until.isoformat() == "2099-07-01T15:00:00+00:00"


def test_hermes_facts_keep_their_entities_tags_and_time(take, samples, held):
    with closing(sqlite3.connect(samples / "hermes/memory_store.db")) as store:
        store.executescript("""
            CREATE TABLE facts (fact_id INTEGER PRIMARY KEY, content, category, tags, created_at);
            CREATE TABLE entities (entity_id INTEGER PRIMARY KEY, name);
            CREATE TABLE fact_entities (fact_id, entity_id);
            INSERT INTO facts VALUES (4, 'Lee Marr rows', 'general', 'sport, boats', '2026-03-01 10:00:00');
            INSERT INTO entities VALUES (2, 'Lee Marr');
            INSERT INTO fact_entities VALUES (4, 2);
        """)
    take("hermes")
    fact = held()["Lee Marr rows"]
    assert (fact.subjects, sorted(fact.tags), fact.observed_at.hour) == (["Lee Marr"], ["boats", "sport"], 10)
    assert take("hermes/memory_store.db").unchanged == 1


@pytest.mark.parametrize(
    ("sample", "rows", "total"),
    [("honcho.json", "items", "total"), ("mem0/listing.json", "results", "count")],
)
def test_a_listing_that_says_it_lacks_records_expires_nothing(take, samples, held, sample, rows, total):
    take(sample)
    before = held().keys()
    whole = json.loads((samples / sample).read_text("utf-8"))[rows]

    rewrite(samples / sample, lambda page: page.update({rows: whole[1:], total: len(whole)}))
    report = take(sample, expire_gone=True)
    assert (report.ended, report.gone, held().keys()) == (0, 0, before)

    rewrite(samples / sample, lambda page: page.update({total: len(whole) - 1}))
    assert take(sample, expire_gone=True).ended == 1
