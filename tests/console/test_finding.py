"""Searching, filtering, and getting about the graph."""

import re

from playwright.sync_api import expect

from tests.console.conftest import on_the_cluster


def test_a_search_suggests_explains_and_goes_on(ledger, open_console):
    policy = ledger.remember("Invoices are due in a month", scope="clients")
    ledger.remember_many(
        [{"text": f"Parcel {n}", "scope": "clients/acme", "subjects": ["Dana Reyes"]} for n in range(51)]
    )
    ledger.remember("Elsewhere", scope="staff")
    console = open_console()
    main = console.main
    search, rows = main.get_by_label("Search memories"), main.locator("button.row")

    for label, typed, suggested in (("Subject", "rey", "Dana Reyes"), ("Scope", "acm", "clients/acme")):
        main.get_by_label(label, exact=True).fill(typed)
        expect(main.locator(f"#{label.lower()}-suggestions option")).to_have_attribute("value", suggested)
        main.get_by_label(label, exact=True).fill("")
    main.get_by_label("Scope", exact=True).fill("clients/acme")
    search.fill("invoices")
    expect(rows).to_have_text([re.compile("Invoices.*has “invoic.?”; from a scope above")])
    search.fill("parcel")
    expect(rows).to_have_count(50)
    console.press("Show more")
    expect(rows).to_have_count(51)

    search.fill(f" {policy.id} ")
    expect(console.card("Memory")).to_contain_text(policy.text)
    console.back()
    expect(search).to_have_value("")


@on_the_cluster
def test_a_hit_by_meaning_says_so(ledger, open_console):
    ledger.remember("The physician prescribed antibiotics")
    assert ledger.index().mode == "hybrid"
    console = open_console()
    console.main.get_by_label("Search memories").fill("doctor medicine")
    expect(console.main.locator("button.row")).to_contain_text("close in meaning")


def test_from_a_trace_id_or_a_date_to_the_customers_who_were_told(ledger, agent, open_console):
    cap = ledger.remember("The refund cap is 500")
    for trace, customer in (("t-1", "acme"), ("t-2", "acme"), ("t-3", "brio")):
        served = agent.context("refund cap", scope=f"clients/{customer}", metadata={"trace_id": trace})
        agent.decide(served.decision, f"Answered {trace}")
    console = open_console()
    console.go("decisions")
    main = console.main
    rows, until = main.locator(".row"), main.get_by_label("Until")

    until.fill("2001-01-01")
    expect(main).to_contain_text("No decision matches")
    until.fill("20011-01-01")
    expect(main.get_by_role("alert")).to_contain_text("a year of four digits")
    until.fill(console.page.evaluate("new Date().toLocaleDateString('sv')"))
    expect(rows).to_contain_text(["t-3", "t-2", "t-1"])
    main.get_by_label("Trace id").fill("t-2")
    expect(rows).to_have_text([re.compile("Answered t-2")])

    console.go(f"memories/{cap.id}")
    expect(console.card("Who was told").locator(".row")).to_contain_text(
        [re.compile("clients/acme.*2 decisions"), re.compile("clients/brio.*1 decision")]
    )
    assert "clients/brio" in console.download("CSV")


def test_all_of_a_wide_graph_can_be_reached_and_no_link_runs_through_a_row(ledger, agent, open_console):
    root = ledger.remember("The root")
    decisions = {agent.context("", ids=[root.id]).decision for _ in range(15)}
    console = open_console()
    console.go(f"lineage/{root.id}")
    canvas = console.main.locator("[data-drawn]")
    canvas.press("ArrowRight")
    reached = canvas.evaluate(
        """canvas => [...Array(15).fill("ArrowUp"), ...Array(15).fill("ArrowDown")].map((key) => {
            canvas.dispatchEvent(new KeyboardEvent("keydown", { key }));
            return document.querySelector(".inspector .primary").hash.split("/").at(-1);
        })"""
    )
    assert set(reached) == decisions

    ends, lefts = canvas.evaluate(
        """({ _cyreg: { cy } }) => [
            cy.edges().map((edge) => edge.targetEndpoint().x),
            cy.nodes(".decision").map((node) => node.position().x - node.width() / 2),
        ]"""
    )
    assert len(set(lefts)) > 1 and max(ends) <= min(lefts)


def test_what_was_withheld_and_what_was_erased_are_listed_to_the_end(ledger, agent, open_console):
    ledger.remember_many(
        [{"text": f"Parcel {number} has left the depot", "scope": "post"} for number in range(70)]
    )
    served = agent.profile(scope="post", budget=800)
    console = open_console()
    console.go(f"decisions/{served.decision}")
    console.press("Withheld")
    console.press("Show more")
    expect(console.card("What it saw").locator(".row")).to_have_count(len(served.withheld))

    console.go(f"erasure/{ledger.erase(scope='post').id}")
    console.press("Show more")
    expect(console.card("On record").get_by_role("link", name="m_")).to_have_count(70)
