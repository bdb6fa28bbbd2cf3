from datetime import timedelta
from html.parser import HTMLParser

from tests.contract.support import position


def faults(ledger, decision, **options):
    return [(each.fault, each.memory.id) for each in ledger.diagnose(decision, **options).findings]


def release(ledger):
    report = ledger.remember("Tests passed", source="chat:118")
    summary = ledger.remember("All is well", kind="summary", derived_from=[report.id])
    advice = ledger.remember("Ship on Friday", kind="inference", derived_from=[summary.id])
    return report, summary, advice, ledger.context("ship").decision


def test_the_first_error_in_a_chain_is_the_fault(ledger):
    report, summary, advice, decision = release(ledger)
    assert ledger.diagnose(decision).faults == []
    assert "no fault" in ledger.diagnose(decision).summary

    ledger.retract(summary.id)
    assert faults(ledger, decision) == [("derivative_wrong", summary.id)]

    fixed = ledger.correct(report.id, "Tests failed")
    [finding] = ledger.diagnose(decision).findings
    assert (finding.fault, finding.replacement.id) == ("source_wrong", fixed.id)
    assert finding.path == [report.id, summary.id, advice.id]


def test_a_later_change_in_the_world_or_a_better_source_is_no_fault(ledger, clock):
    report, summary, advice, decision = release(ledger)
    ledger.correct(report.id, "Tests are red", valid_from=clock.advance(days=1))
    ledger.correct(summary.id, "All is well", source="standup")
    ledger.expire(advice.id)
    assert (ledger.decision(decision).affected, faults(ledger, decision)) == (True, [])


def test_an_error_that_was_dealt_with_before_the_read_is_no_fault(ledger):
    report, summary, _, _ = release(ledger)
    ledger.retract(report.id)
    ledger.confirm(summary.id)
    seen = ledger.context("ship")
    assert (len(seen.memories), faults(ledger, seen.decision)) == (1, [])


def test_a_wrong_memory_that_was_not_cited_is_only_a_lead(ledger):
    fact = ledger.remember("Tests passed")
    ledger.remember("Ship on Friday", decision=ledger.context("tests").decision)
    decision = ledger.context("ship").decision
    ledger.retract(fact.id)
    diagnosis = ledger.diagnose(decision)
    assert (diagnosis.faults, [lead.memory.id for lead in diagnosis.leads]) == ([], [fact.id])


def test_what_held_at_the_time_but_was_recorded_afterwards_arrived_later(ledger, clock):
    notice = ledger.remember("Notice is 30 days")
    amended = clock.advance(days=1)
    clock.advance(days=1)
    decision = ledger.context("notice").decision
    clock.advance(days=1)
    new = ledger.correct(notice.id, "Notice is 60 days", valid_from=amended)
    letter = ledger.remember("They gave notice by post", observed_at=amended)
    undated = ledger.remember("Notice boards are green")
    ledger.remember("Notice was given again", observed_at=clock.now)

    assert faults(ledger, decision) == [("arrived_later", new.id), ("arrived_later", letter.id)]
    assert [lead.memory.id for lead in ledger.diagnose(decision).leads] == [undated.id]


def test_a_correction_that_was_waiting_existed_but_was_not_served(ledger, actor):
    cap = ledger.remember("Refund cap is 500")
    proposal = actor("billing").correct(cap.id, "Refund cap is 900")
    decision = ledger.context("refund cap").decision
    assert faults(ledger, decision) == []
    ledger.approve(proposal.id)
    assert faults(ledger, decision) == [("source_wrong", cap.id), ("not_served", proposal.id)]


def test_it_says_why_an_expected_memory_was_not_served(ledger, actor, clock):
    tomorrow = clock.now + timedelta(days=1)
    absent = {
        "outside the scope": ledger.remember("Gate is shut", scope="yard"),
        "grants": ledger.remember("Gate is locked"),
        "did not rank": ledger.remember("No entry today", scope="site"),
        "start later": ledger.remember("Gate is new", scope="site", valid_from=tomorrow),
        "budget": ledger.remember("Gate " + "rules " * 150, scope="site"),
    }
    served = ledger.remember("Gate is green", scope="site")
    decision = actor("porter", read=["site"]).context("gate", scope="site", budget=900).decision
    absent["after the read"] = ledger.remember("Keys are lost", scope="site")

    for words, memory in absent.items():
        [finding] = ledger.diagnose(decision, expected=memory.id).findings
        assert words in finding.explanation
    assert faults(ledger, decision, expected=served.id) == []


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.text = set(), set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes.update(name for name, _ in attributes)

    def handle_data(self, data):
        self.text += data


def test_a_report_has_the_whole_story_as_text_and_nothing_to_load_or_run(ledger, actor):
    typed = set()

    def marked(field):
        typed.add(field)
        return f'</pre></style><img src=x onerror="{field}"><script>&amp;'

    agent = actor(marked("actor"))
    root = agent.remember(marked("root"), source=marked("source"))
    agent.remember(f"Ship {marked('text')} \u202e", derived_from=[root.id])
    agent.remember(f"Ship {marked('withheld')}", kind="skill")
    decision = agent.context(f"ship {marked('query')}", session=marked("session")).decision
    agent.decide(decision, marked("outcome"))
    agent.remember(marked("written"), decision=decision)
    ledger.correct(root.id, marked("correction"), reason=marked("reason"))
    ledger.review_decision(decision, note=marked("note"))

    before, page = position(ledger), Page(ledger.report(decision).html)
    assert page.tags.isdisjoint({"script", "img", "link", "a", "iframe", "form"})
    assert page.attributes <= {"class", "lang", "charset", "name", "content", "http-equiv"}
    assert not any(part in page.text for part in ("url(", "@import", "\u202e"))
    for field in typed:
        assert marked(field) in page.text, field
    assert "A source was wrong." in page.text
    assert ledger.replay(decision).text in page.text
    assert position(ledger) == before
