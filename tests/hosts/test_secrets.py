"""Secrets that are pasted into a chat. Each here is made up."""

import pytest

import mnemolog
from mnemolog.integrations.hosts.conversation import Conversation
from mnemolog.integrations.hosts.settings import HostSettings
from mnemolog.ledger.forensics.secret_shapes import has_secret, without_secrets

KEY = "r7Qw2LpX9vKd4TnB6yHs1MfC8zJa3GeU5oWi"


@pytest.mark.parametrize(
    "shape",
    [
        "Authorization: Bearer {}",
        "npm_{}",
        "Try acme_{} next",
        "the key for staging is {}",
        "DB_PASS={}",
        "psql --password {}",
        "redis://:{}@cache",
        "Cookie: sid={}",
        '{{"key": "-----BEGIN PRIVATE KEY-----\\n{0}\\n{0}"}}',
        "Grüße \U0001f375 " * 700 + "Authorization: Bearer {}",
    ],
    ids=lambda shape: shape[:20],
)
def test_a_secret_is_hidden(shape):
    hidden = without_secrets(shape.format(KEY))
    assert KEY[-12:] not in hidden and not has_secret(hidden)


@pytest.mark.parametrize(
    "text",
    [
        "The fix is commit 4be1c09a7d3f52e68b90a1c2d3e4f5061728394a",
        "The password is in the safe, and the token budget is 4000",
        "password: ${DB_PASSWORD}",
        f"https://docs.example.com/d/{KEY}",
        "The key file is deploy/Prod2026/serviceAccount01.json",
    ],
)
def test_other_text_is_left(text):
    assert without_secrets(text) == text


def test_nothing_that_is_recorded_unasked_has_the_secret(folder):
    with mnemolog.open(folder, embedder="none") as ledger:
        chat = Conversation(ledger, HostSettings.of({"capture": True}), session="s", plugin=True)
        turn = chat.begin(f"Deploy with API_TOKEN={KEY} please")
        assert chat.call("recall", {"query": f"about {KEY}"}).error is None
        chat.end(f"Done, using {KEY}.", [{"name": "shell", "arguments": {"run": f"{'x' * 270} {KEY}"}}])
        tools = Conversation(ledger)
        other = tools.call("context", {"query": f"my password is {KEY}"}).result.decision
        assert tools.call("decide", {"outcome": f"Sent Authorization: Bearer {KEY}"}).error is None

        captured = {memory.text for memory in ledger.memories()}
        assert captured == {"Deploy with API_TOKEN=[hidden] please", "Done, using [hidden]."}
        for decision in (turn.decision, other):
            recorded = ledger.replay(decision).model_dump_json()
            assert "[hidden]" in recorded and KEY[:8] not in recorded
