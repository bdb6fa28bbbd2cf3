import json
import sqlite3
import uuid
from contextlib import closing

import pytest

import mnemolog
from tests.serving import serving


@pytest.fixture(params=["embedded", "http", pytest.param("cluster", marks=pytest.mark.cluster)])
def anywhere(request, cli, folder, monkeypatch):
    if request.param == "cluster":
        cluster = request.getfixturevalue("cluster")
        monkeypatch.setenv("MNEMOLOG_LEDGER", cluster.url)
        monkeypatch.setenv("MNEMOLOG_DATABASE", cluster.database)
        monkeypatch.setenv("MNEMOLOG_SPACE", uuid.uuid4().hex)
    if request.param != "http":
        yield cli
        return
    with mnemolog.open(folder) as store, serving(store) as server:
        monkeypatch.setenv("MNEMOLOG_LEDGER", server.url)
        monkeypatch.setenv("MNEMOLOG_TOKEN", store.rotate_token("owner").token)
        yield cli


def test_import_correct_replay_and_erase(anywhere):
    cli = anywhere
    lines = [
        {"ref": "r", "text": "Release tests passed", "subjects": ["dana"]},
        {"text": "Ship the release on Friday", "kind": "inference", "derived_from": ["r"]},
    ]
    assert cli.json("import", "-", input="\n".join(map(json.dumps, lines)))["added"] == 2
    report, advice = (memory["id"] for memory in cli.json("list"))
    assert cli.json("index")["waiting"] == 0
    seen = cli.json("context", "can we ship the release?")
    assert cli.json("decide", seen["decision"], "Deployed 2.4")["outcome"] == "Deployed 2.4"

    fix = cli.json("correct", report, "Three tests failed", "--kind", "evidence", "--source", "ci:991")
    assert cli.json("show", advice)["status"] == "needs_review"
    assert [version["id"] for version in cli.json("history", report)] == [report, fix["id"]]
    assert cli.json("replay", seen["decision"])["text"] == seen["text"]
    assert "Changed since:" in cli("replay", seen["decision"])
    impact = cli("impact", report)
    assert f"└─ {advice}  needs_review  Ship the release on Friday" in impact
    assert f"{seen['decision']}  affected  owner: Deployed 2.4" in impact

    erasure = cli.json("erase", "--subject", "dana", "--yes")
    assert sorted(erasure["memories"]) == sorted([report, advice, fix["id"]])
    assert "[erased]" in cli("show", advice)
    assert "Deployed" not in cli("decision", seen["decision"])
    assert cli.json("rebuild")["head"] == cli.json("verify")["head"]


def test_options_are_the_calls_arguments(cli):
    source = cli.id("remember", "The contract")
    memory = cli.json(
        *(
            "remember",
            "Notice is 30 days",
            "--kind",
            "summary",
            "--scope",
            "clients/harbor",
            "--key",
            "notice",
        ),
        *("--subject", "Reyes, Dana", "--subjects", "sam", "--tag", "legal", "--derived-from", source),
        *("--valid-from", "2020-05-01", "--metadata", '{"ticket": 42}'),
    )
    assert memory["subjects"] == ["Reyes, Dana", "sam"]
    assert (memory["tags"], memory["derived_from"]) == (["legal"], [source])
    assert (memory["valid_from"], memory["metadata"]) == ("2020-05-01T00:00:00Z", {"ticket": 42})
    shown = cli("show", memory["id"])
    assert all(part in shown for part in ("Notice is 30 days", "clients/harbor", source, '{"ticket": 42}'))

    corrected = cli.json("correct", memory["id"], "Notice is 60 days")
    assert (corrected["subjects"], corrected["kind"]) == (["Reyes, Dana", "sam"], "summary")


def test_a_dash_reads_text_from_standard_input(cli):
    assert cli.json("remember", "-", input="Zoë\n\nsaid so\n".encode())["text"] == "Zoë\n\nsaid so"
    assert "not UTF-8" in cli.fails("remember", "-", input=b"Zo\xeb")


def test_list_filters_on_both_clocks_and_by_writer(cli):
    old = cli.json("remember", "30 days", "--valid-from", "2020-05-01")
    cli("correct", old["id"], "60 days", "--valid-from", "2020-08-14")
    cli("add-actor", "bot")
    cli("remember", "A guess", "--actor", "bot")

    def texts(*options):
        return [memory["text"] for memory in cli.json("list", *options)]

    assert texts() == ["60 days", "A guess"]
    assert texts("--limit", 1) == ["60 days"]
    assert texts("--by", "bot") == ["A guess"]
    assert texts("--as-of", old["position"]) == ["30 days"]
    assert texts("--valid-at", "2020-07-01", "--by", "owner") == ["30 days"]
    assert texts("--status", "superseded", "--status", "retracted") == ["30 days"]


def test_nothing_found_is_an_empty_array_or_a_note_on_stderr(cli):
    cli("remember", "Pump 4 feeds tank A")
    assert cli.json("recall", "zebra") == []
    result = cli.run("recall", "zebra")
    assert (result.exit_code, result.stdout, result.stderr) == (0, "", "Nothing matches.\n")
    assert "keywords" in cli("recall", "pump", "--explain")


def test_context_prints_only_the_block_on_stdout(cli):
    id = cli.id("remember", "Pump 4 feeds tank A")
    result = cli.run("context", "pump")
    decision = result.stderr.split()[-1]
    assert result.stdout == cli.json("replay", decision)["text"] + "\n"
    assert id in cli("feedback", id, decision, "no")


def test_ending_verbs(cli):
    wrong, over = cli.id("remember", "Wrong"), cli.id("remember", "Over")
    incident = cli.id("remember", "Incident first", "--kind", "instruction", "--end-condition", "recovered")
    cited = cli.id("remember", "Notice is 30 days", "--source", "contract.pdf")
    assert "retracted" in cli("retract", wrong, "--reason", "another customer")
    assert "expired" in cli("expire", over)
    assert f"{incident}  expired" in cli("signal", "recovered")
    assert f"{cited}  needs_review" in cli("source-changed", "contract.pdf")
    assert [memory["status"] for memory in cli.json("show", wrong, over)] == ["retracted", "expired"]

    queue = cli("review-queue")
    assert cited in queue and "contract.pdf" in queue
    assert cli.json("confirm", cited)["status"] == "active"
    assert "checked by owner against the signed copy" in cli("attest", cited, "the signed copy")


def test_approving_and_rejecting(cli):
    cli("add-actor", "bot")
    a, b, c, d, e, f = (
        cli.id("remember", f"Rule {letter}", "--kind", "instruction", "--actor", "bot") for letter in "abcdef"
    )
    waiting = cli("pending", "--limit", 2)
    assert a in waiting and "+ Rule a" in waiting and "6 waiting" in waiting and "--after" in waiting
    assert "(forbidden)" in cli.fails("approve", a, "--actor", "bot")

    assert cli.json("approve", a, "--edit", "Rule A")["text"] == "Rule A"
    assert [answer["result"] for answer in cli.json("approve", b, c)] == ["approved"] * 2
    assert "one id" in cli.fails("approve", d, e, "--edit", "Both")
    partly = cli.run("reject", "m_0000000000000000", d, "--json")
    assert partly.exit_code == 1
    assert [answer["result"] for answer in json.loads(partly.stdout)] == ["failed", "rejected"]
    assert cli("answer", "--approve", e, "--reject", f).split() == [e, "approved", f, "rejected"]
    assert cli.json("pending")["items"] == []


def test_an_agents_erasure_waits_for_a_person(cli):
    cli("add-actor", "bot")
    id = cli.id("remember", "Dana's number")
    asked = cli("erase", id, "--yes", "--actor", "bot")
    [proposal] = (item["id"] for item in cli.json("pending")["items"])
    assert f"mnemolog approve {proposal}" in asked
    assert cli.json("show", id)["text"] == "Dana's number"
    assert "1 memory" in cli("approve", proposal)
    assert cli.json("show", id)["status"] == "erased"


def test_merge_previews_what_is_lost(cli):
    ids = [cli.id("remember", f"Prefers {what}", "--source", what) for what in ("email", "mornings")]
    assert "mornings" in cli("merge", *ids, "Prefers email, early", "--dry-run")
    assert len(cli.json("list")) == 2
    assert cli.json("merge", *ids, "Prefers email, early")["merged"] == ids
    assert [memory["text"] for memory in cli.json("list")] == ["Prefers email, early"]


def test_actors_tokens_and_grants(cli):
    token = cli("add_actor", "billing", "--read", "finance", "--read", "shared").split()[-1]
    assert cli.json("whoami", "--token", token)["read"] == ["finance", "shared"]
    assert cli.json("grant", "billing", "--may-attest")["may_attest"]
    assert cli.json("grant", "billing", "--write", "shared")["may_attest"]
    assert not cli.json("grant", "billing", "--no-may-attest")["may_attest"]

    fact = cli.id("remember", "Revenue fell", "--scope", "finance")
    note = cli.json("remember", "Spend less", "--scope", "shared", "--derived-from", fact, "--token", token)
    assert note["restricted"] and not cli.json("release", note["id"])["restricted"]

    cli("pause", "billing")
    assert "paused" in cli("actors")
    assert "paused" in cli.fails("remember", "More", "--scope", "shared", "--token", token)
    cli("resume", "billing")
    rotated = cli.json("rotate-token", "billing")["token"]
    assert "(forbidden)" in cli.fails("whoami", "--token", token)
    assert "billing (agent)" in cli("status", "--token", rotated)
    cli("revoke-token", "billing")
    assert "(forbidden)" in cli.fails("whoami", "--token", rotated)


def test_policies(cli):
    cli("set-policy", "finance", "--gated", "report", "--gated", "summary")
    cli("set-policy", "--agents-erase")
    assert "report, summary" in cli("policies")
    assert cli.json("remove-policy", "finance") == [
        {"scope": None, "gated": [], "agents_erase": True, "judging": "on"}
    ]


def test_erase_with_no_terminal_needs_yes(cli):
    id = cli.id("remember", "A secret", "--tag", "secret")
    refusal = cli.fails("erase", "--tag", "secret", input="y\n")
    assert "1 memory" in refusal and "--yes" in refusal
    assert "needs a selector" in cli.fails("erase", "--yes")
    assert "A secret" in cli("erase", "--id", id, "--dry-run", "--yes")
    assert cli.json("show", id)["status"] == "active"
    assert cli.json("erase", "--ids", id, "--yes")["memories"] == [id]


def test_verify_fails_on_a_damaged_ledger(cli, folder):
    cli("remember", "Pump 4 feeds tank A")
    assert cli("verify").startswith("ok: 1 event")
    with closing(sqlite3.connect(folder / "ledger.db")) as database, database:
        database.execute("UPDATE memories SET kind = 'evidence'")
    result = cli.run("verify", "--json")
    assert result.exit_code == 1
    assert json.loads(result.stdout)["ok"] is False
    assert "not ok" in cli.run("verify").stdout


def test_impact_draws_a_chain_of_any_depth(cli):
    chain = [{"ref": f"{n}", "text": f"Step {n}", "derived_from": [f"{n - 1}"][:n]} for n in range(1100)]
    ids = [m["id"] for m in cli.json("remember-many", "-", input="\n".join(map(json.dumps, chain)))]
    drawn = cli("impact", ids[0])
    assert set(ids) <= set(drawn.split())
    assert max(map(len, drawn.splitlines())) <= 80


def test_verify_against_a_checkpoint(cli, folder, tmp_path):
    cli("remember", "Pump 4 feeds tank A")
    cli("remember", "Another ledger", "--ledger", tmp_path / "other")
    with mnemolog.open(folder) as ledger:
        kept = ledger.checkpoint().model_dump_json()
    assert cli("verify", "--checkpoint", "-", input=kept).startswith("ok")
    assert cli.run("verify", "--checkpoint", "-", "--ledger", tmp_path / "other", input=kept).exit_code == 1
    assert "not JSON" in cli.fails("verify", "--checkpoint", "-", input="head")
