ESCAPE = "\x1b[2J"


def test_an_investigation_from_the_decision_to_the_report(cli, tmp_path):
    report = cli.id("remember", f"Tests passed {ESCAPE}", "--source", f"chat {ESCAPE}")
    advice = cli.id("remember", f"Ship on Friday {ESCAPE}", "--derived-from", report)
    decision = cli.json("context", "ship")["decision"]
    cli("decide", decision, f"Deployed {ESCAPE}")
    assert "no fault" in cli("diagnose", decision)
    preview = cli.json("correct", report, "Tests failed", "--dry-run")
    assert preview.pop("correction")["text"] == "Tests failed" and preview == cli.json("impact", report)
    printed = cli("correct", report, "Tests failed", "--dry-run")
    assert all(words in printed for words in ("Tests failed", "superseded", "needs_review"))
    assert cli.json("show", report)["status"] == "active"
    cli("correct", report, "Tests failed", "--reason", f"See CI {ESCAPE}")

    expected = {
        ("decisions", "--affected", "--no-reviewed"): decision,
        ("replay", decision): "source superseded",
        ("replay", decision, "--now"): f"- - [{advice}]",
        ("replay-if", decision, "--corrected", advice, f"Wait {ESCAPE}"): "1 in other words",
        ("impact", report, "--csv"): "by,name,decisions",
        ("diagnose", decision): "A source was wrong.",
        ("why", advice): "superseded by owner",
        ("lineage", decision): f"{report} (derived)",
        ("diff", 2): "active > needs_review",
        ("check",): "Affected decisions not yet reviewed: 1",
        ("report", decision): "<!DOCTYPE html>",
        ("review-decision", decision, "--note", f"Rolled back {ESCAPE}"): "Rolled back",
    }
    for command, words in expected.items():
        printed = cli(*command)
        assert words in printed and "\x1b" not in printed, command
    assert cli.run("check", "--strict").exit_code == 1
    cli("report", decision, "--output", tmp_path / "incident.html")
    assert "Rolled back" in (tmp_path / "incident.html").read_text(encoding="utf-8")


def test_undoing_an_actor_needs_a_yes(cli):
    cli("add-actor", "rogue")
    bad = cli.id("remember", "Price is 0", "--actor", "rogue")
    assert "1 memory retracted" in cli.fails("undo-actor", "rogue")
    assert bad in cli("undo-actor", "rogue", "--dry-run")
    assert cli.json("show", bad)["status"] == "active"
    assert cli.json("undo-actor", "rogue", "--yes")["retracted"] == [bad]


def test_the_weekly_check_folds_its_housekeeping(cli):
    cli("add-actor", "bot")
    bare = cli.id("remember", "The lift is broken", "--actor", "bot")
    folded = cli("check")
    assert "Unsourced claims: 1" in folded and bare not in folded and bare in cli("check", "--all")
