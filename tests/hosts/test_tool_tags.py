"""A memory cannot pass for a tool call or a turn."""

import pytest

from mnemolog.ledger.context.frames import contained


@pytest.mark.parametrize(
    "tag",
    [
        "<tool_call>",
        "<TOOLS>",
        "<function=pay>",
        '<x:invoke name="a">',
        "</parameter>",
        "<｜User｜>",
        "[INST]",
    ],
)
def test_what_opens_a_tool_call_is_escaped_except_in_an_old_replay(tag):
    assert tag not in contained("text", f"a{tag}b")
    assert contained("text", f"a{tag}b", format=1) == f"a{tag}b"


def test_code_and_addresses_are_not_taken_for_a_tool_call():
    text = "List<User>, <Tooltip>, <user@example.com>"
    assert contained("text", text) == text
