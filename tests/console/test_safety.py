"""Text stays text, grants apply, and the token stays in its tab."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect


def markup(field):
    """With no slash, so that it can be a scope's segment."""
    return f"\"'><img src=x onerror=alert(1) class=planted><b class=planted>&amp;{field}"


def test_markup_in_any_field_shows_as_text(ledger, open_console):
    agent = ledger.as_actor(ledger.add_actor(markup("actor"), read=["", markup("scope")]).name)
    labels = ["scope", "key", "source", "session", "end_condition"]
    source = agent.remember(
        markup("text"),
        subjects=[markup("subject")],
        tags=[markup("tag")],
        metadata={"<b class=planted>": "<i class=planted>"},
        **{label: markup(label) for label in labels},
    )
    derived = agent.remember(markup("derived"), derived_from=[source.id], quote=markup("text"))
    ledger.attest(source.id, markup("against"))
    decision = agent.context(markup("query"), session=markup("session")).decision
    agent.decide(decision, markup("outcome"))
    ledger.correct(source.id, markup("correction"), reason=markup("reason"))
    ledger.review_decision(decision, note=markup("note"))
    agent.remember(markup("proposal"), kind="instruction")
    ledger.add_consumer(markup("consumer"))
    ledger.place_hold(scope=markup("scope"), reason=markup("hold"))
    console = open_console()

    def shows(*fields):
        for field in fields:
            expect(console.page.locator("body")).to_contain_text(markup(field))
        console.settle()
        expect(console.page.locator(".planted")).to_have_count(0)

    console.main.locator(".row").click()
    shows("correction", "text", "scope", "key", "subject", "tag", "reason")
    for path, fields in {
        f"memories/{source.id}": ["text", "actor", "against", "correction", "derived", "outcome", *labels],
        f"memories/{derived.id}": ["derived", "text"],
        "decisions": ["outcome", "query", "actor", "session"],
        "lineage": ["text", "outcome"],
        f"lineage/{source.id}": ["text", "actor", "scope", "source"],
        "health": ["actor", "consumer", "hold"],
        f"decisions/{decision}": ["outcome", "query", "note", "text", "correction", "reason"],
    }.items():
        console.go(path)
        shows(*fields)
    for view in ("As served", "Asked today", "What if", "Withheld"):
        console.press(view)
        shows()

    console.go("inbox")
    shows("proposal", "actor")
    console.page.keyboard.press("j")
    shows("derived")
    console.answer("e")
    expect(console.dialog.get_by_label("Text")).to_have_value(markup("derived"))
    shows("derived", "text", "correction")

    console.go("subjects")
    console.main.locator("button.row").click()
    shows("subject")

    console.go("erasure")
    console.main.get_by_label("Subject", exact=True).fill(markup("subject"))
    console.press("Preview")
    shows("text", "derived", "session")

    console.go("memories/<b class=planted>")
    expect(console.main.get_by_role("alert")).to_be_visible()
    shows()


def test_the_policy_refuses_markup_inline_code_and_other_origins(open_console, other_site):
    console = open_console()
    refused = console.page.evaluate(
        """async (elsewhere) => {
            const refused = new Set();
            addEventListener("securitypolicyviolation", (event) => refused.add(event.effectiveDirective));
            try { document.body.innerHTML = "<b>markup</b>"; } catch {}
            document.head.append(Object.assign(document.createElement("style"), { textContent: "* {}" }));
            document.body.setAttribute("style", "color: red");
            await fetch(elsewhere).catch(() => {});
            for (let turn = 0; turn < 200 && refused.size < 4; turn++) {
                await new Promise(requestAnimationFrame);
            }
            return [...refused].sort();
        }""",
        other_site,
    )
    assert refused == ["connect-src", "require-trusted-types-for", "style-src-attr", "style-src-elem"]
    # So the check that every other test ends with can fail.
    assert any("Content Security Policy" in fault for fault in console.faults)
    console.faults.clear()


def test_grants_apply(ledger, agent, open_console):
    secret = ledger.remember("The merger closes in May", scope="finance")
    ledger.remember("The merger party is in June", scope="social")
    decision = agent.context("merger", scope="finance").decision
    agent.remember("Bring cake", kind="instruction", scope="social")
    ledger.add_actor("reader", read=["social"], write=[])
    console = open_console("reader")

    console.main.get_by_label("Search memories").fill("merger")
    expect(console.main.locator(".row")).to_have_count(1)
    for path in (f"memories/{secret.id}", f"lineage/{secret.id}", f"decisions/{decision}"):
        console.go(path)
        expect(console.main.get_by_role("alert")).to_be_visible()
        expect(console.main).not_to_contain_text("merger")
    console.go("inbox")
    expect(console.main).to_contain_text("Only a person can answer this")
    console.go("health")
    expect(console.card("Your grants")).to_contain_text("social")
    expect(console.main).not_to_contain_text("planner")


def test_only_a_good_token_signs_in_and_revoking_it_signs_out(ledger, open_console):
    ledger.remember("For members only")
    guest, member = ledger.add_actor("visitor", role="guest"), ledger.add_actor("member", role="user")
    console = open_console(None)
    for token, problem in {"mnl_wrong": "token", "пароль": "not a token", guest.token: "guest"}.items():
        console.sign_in(token)
        expect(console.main.get_by_role("alert")).to_contain_text(problem)

    console.sign_in(member.token)
    expect(console.main).to_contain_text("For members only")
    console.page.reload()
    expect(console.main).to_contain_text("For members only")
    assert console.page.context.cookies() == []
    assert console.page.evaluate("localStorage.length") == 0

    ledger.revoke_token("member")
    expect(console.main.get_by_role("alert")).to_contain_text(re.compile("You were signed out: .*token"))
    assert console.page.evaluate("sessionStorage.length") == 0


@pytest.fixture
def other_site(tmp_path):
    """A blank page on another loopback port."""
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "index.html").write_text("<!doctype html><title>Another site</title><body>")
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=folder)) as site:
        threading.Thread(target=site.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/"
        site.shutdown()


def test_another_site_cannot_make_a_signed_in_browser_act(ledger, open_console, other_site):
    console = open_console()
    position, api = ledger.status().position, f"{console.url}/v1/remember"
    page = console.page.context.new_page()
    page.goto(other_site)

    with page.expect_response(api) as answer:
        page.evaluate(
            """api => void fetch(api, {
                method: "POST", mode: "no-cors", credentials: "include", body: '{"text": "a"}',
            })""",
            api,
        )
    assert answer.value.status == 401

    # Even if it had the token, the browser would not send that header for it.
    sent = page.evaluate(
        """([api, token]) => fetch(api, {
            method: "POST", headers: { authorization: `Bearer ${token}` }, body: '{"text": "b"}',
        }).then(() => true, () => false)""",
        [api, console.token],
    )
    assert not sent

    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.evaluate(
            "src => void document.body.append(Object.assign(document.createElement('iframe'), {src}))",
            f"{console.url}/console/",
        )
    expect(page.frame_locator("iframe").get_by_text("Mnemolog")).to_have_count(0)

    with page.expect_popup() as popup:
        page.evaluate("url => void window.open(url)", f"{console.url}/console/#/inbox")
    expect(popup.value.get_by_role("main")).to_contain_text("Sign in to Mnemolog")
    assert popup.value.evaluate("window.opener") is None

    with page.expect_response(api) as answer:
        page.evaluate(
            """action => {
                document.body.innerHTML = `<form method=post enctype=text/plain>
                    <input name='{"text": "c' value='"}'>`;
                Object.assign(document.forms[0], { action }).submit();
            }""",
            api,
        )
    assert answer.value.status == 401
    assert ledger.status().position == position


def test_nothing_is_offered_that_grants_would_refuse(ledger, agent, open_console):
    theirs, ours = (ledger.remember(f"About {scope}", scope=scope) for scope in ("sales-east", "sales/west"))
    agent.remember("Wear a tie", kind="instruction", scope="sales-east")
    ledger.add_actor("seller", role="user", read=[""], write=["sales"])
    console = open_console("seller")
    buttons = console.card("Memory").get_by_role("button")
    console.go("inbox")
    expect(console.card("Request to add")).to_contain_text("grants do not let you answer this")
    console.go(f"memories/{theirs.id}")
    expect(console.card("Memory").locator("a, button")).to_have_text(["Lineage"])
    console.go(f"memories/{ours.id}")
    expect(buttons).to_have_text(["Correct", "Retract"])
    ledger.pause("seller")
    expect(buttons).to_have_count(0)
