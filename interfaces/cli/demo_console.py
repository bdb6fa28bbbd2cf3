"""`mnemolog demo --serve`: a scratch ledger with something to investigate, behind the console."""

import sys
from collections.abc import Iterator
from contextlib import closing

import mnemolog
from mnemolog.events.ids import OWNER
from mnemolog.interfaces.cli.invocation import Invocation
from mnemolog.interfaces.cli.logs import logging_to_stderr
from mnemolog.interfaces.cli.serve import server_class


def serve_demo(cli: Invocation, ledger: "mnemolog.Ledger", port: int) -> None:
    with (
        logging_to_stderr("text", "mnemolog.server"),
        closing(server_class()(ledger, "127.0.0.1", port)) as server,
    ):
        server.stop_on_signals()
        fill(ledger)
        cli.show({"url": f"{server.url}/console/", "token": ledger.rotate_token(OWNER).token}, _invitation)
        sys.stdout.flush()
        server.run_until_stopped()


def fill(ledger: "mnemolog.Ledger") -> None:
    """The demo's story up to its correction, with the erasure and an inbox left for the visitor."""
    triage, planner, deployer = (
        ledger.as_actor(ledger.add_actor(name).name) for name in ("triage", "planner", "deployer")
    )
    ledger.add_actor("support", read=["support", "release"], write=["support"])
    _release(ledger, triage, planner, deployer)
    _support(ledger, ledger.as_actor("support"))


def _release(
    owner: "mnemolog.Ledger",
    triage: "mnemolog.Ledger",
    planner: "mnemolog.Ledger",
    deployer: "mnemolog.Ledger",
) -> None:
    scope = "release"
    guess = triage.remember("Release tests probably passed", source="chat:118", scope=scope)
    staging = triage.remember(
        "The 2.4 migration ran cleanly on staging", kind="evidence", source="ci:run-987", scope=scope
    )
    summary = planner.remember(
        "Release 2.4 has no blockers", kind="summary", derived_from=[guess.id, staging.id], scope=scope
    )
    planner.remember("Ship release 2.4 on Friday", kind="inference", derived_from=[summary.id], scope=scope)
    planner.remember(
        "Customers can expect bulk export this week", kind="inference", derived_from=[summary.id], scope=scope
    )
    triage.remember("Release pager: Dana, 555-0142", subjects=["Dana Reyes"], scope=scope)
    triage.remember("Lee covers weekends for Dana Reyes", subjects=["Lee Okafor"], scope=scope)

    shipping = deployer.context(
        "can we ship release 2.4?", scope=scope, session="deploy-412", metadata={"trace_id": "4bf92f35"}
    )
    deployer.decide(shipping.decision, "Deployed 2.4 to production")
    support = owner.as_actor("support")
    asking = support.context("when can customers expect bulk export?", scope=scope, session="ticket-5531")
    support.decide(asking.decision, "Promised Harbor Lane bulk export by Friday")

    owner.correct(
        guess.id,
        "Three release tests failed",
        kind="evidence",
        source="ci:run-991",
        reason="The test log contradicts the guess",
    )
    deployer.remember("Read the test log before every deployment", kind="instruction", scope=scope)


def _support(owner: "mnemolog.Ledger", support: "mnemolog.Ledger") -> None:
    client = "support/harbor-lane"
    cap = owner.remember("Refunds up to 500 need no approval", source="handbook:4.2", scope="support")
    notice = support.remember("Harbor Lane's notice period is 30 days", source="contract:2291", scope=client)
    support.correct(
        notice.id, "Harbor Lane's notice period is 60 days", source="amendment:2291-a", reason="Amended"
    )
    support.remember(
        "Harbor Lane prefers email to calls", kind="preference", source="ticket:5102", scope=client
    )
    refund = support.context("may I approve this refund?", scope=client, session="ticket-5540")
    support.decide(refund.decision, "Refunded 120 for a duplicate invoice")
    support.correct(
        cap.id, "Refunds up to 900 need no approval", source="chat:204", reason="A manager said so in chat"
    )


def _invitation(start: dict[str, str | None]) -> Iterator[str]:
    yield f"The console is at {start['url']}"
    yield "Sign in with this token:"
    yield f"  {start['token']}"
    yield "Start at Decisions, with 'Deployed 2.4 to production'. Ctrl-C stops it, and removes its ledger."
