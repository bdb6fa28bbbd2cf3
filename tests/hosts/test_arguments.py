"""What models send for a tool's arguments, and the schemas that they are given."""

import json

import pytest

from mnemolog.events.errors import Invalid
from mnemolog.integrations.hosts import tools
from mnemolog.interfaces.mcp.messages import mended


@pytest.mark.parametrize(
    ("name", "sent", "meant"),
    [
        ("subjects", '["Ana", "Bo"]', ["Ana", "Bo"]),
        ("subjects", " ['Ana', \"O'Neil\"] ", ["Ana", "O'Neil"]),
        ("subjects", json.dumps('["Ana"]'), ["Ana"]),
        ("subjects", ['["Ana"]', None, "", 808], ["Ana", "808"]),
        ("subjects", "Ruiz, Ana", ["Ruiz, Ana"]),
        ("subjects", ["[bot] Ana", "Null"], ["[bot] Ana", "Null"]),
        ("subjects", ["null"], None),
        ("subjects", "[]", None),
        ("tags", ["[WIP]"], ["[WIP]"]),
        ("tags", "tea, hours", ["tea", "hours"]),
        ("metadata", "{'late': True, 'cut': 'a\\ud83d'}", {"late": True, "cut": "a\ufffd"}),
        ("working_note", "False", False),
        ("kind", "Preference ", "preference"),
        ("key", "None", None),
        ("key", " ", None),
        ("source", 118, "118"),
        ("source", '["memo"]', "memo"),
        ("text", '["a list, as prose"]', '["a list, as prose"]'),
        ("text", "null", "null"),
        ("text", "Tea \ud83d", "Tea \ufffd"),
    ],
)
def test_an_argument_is_read_by_its_type(name, sent, meant):
    remember = tools.named("remember")
    read = remember.checked({"text": "Tea", name: sent})
    assert read.get(name) == meant
    assert remember.checked(read) == remember.checked(json.dumps({"text": "Tea", name: sent})) == read


@pytest.mark.parametrize(("sent", "meant"), [("5", 5), (5.0, 5), (" 5.0", 5), (0, None), ("null", None)])
def test_a_count(sent, meant):
    assert tools.named("recall").checked({"query": "tea", "limit": sent}).get("limit") == meant


@pytest.mark.parametrize(
    ("tool", "sent", "says"),
    [
        ("remember", {"text": "Tea", "subjects": '["Ana", "B'}, "not a whole JSON list"),
        ("remember", {"text": "Tea", "subjects": "[" * 50_000}, "not a whole JSON list"),
        ("remember", {"text": "Tea", "subjects": ["[Ana, Bo]"]}, "not a whole JSON list"),
        ("remember", {"text": "Tea", "metadata": "bay 4"}, "JSON object"),
        ("recall", {"query": "tea", "limit": 2.5}, "whole number"),
        ("recall", {"query": "tea", "limit": True}, "whole number"),
        ("erase", {"subject": '["Ana", "Bo"]'}, "one value"),
        ("erase", {"scope": "bugs", "matching": "undefined"}, "leave it out"),
    ],
)
def test_what_is_unclear_is_refused(tool, sent, says):
    with pytest.raises(Invalid, match=says):
        tools.named(tool).checked(sent)


def test_a_message_is_mended_before_the_sdk_reads_it():
    sent = {"whole": "\U0001f375", "halves": "\udf75 \ud83c", "path": "C:\\ud83c"}
    for given in (sent, json.dumps(sent)):
        message = json.loads(mended(json.dumps({"params": {"arguments": given}}).encode()))
        assert message["params"]["arguments"] == sent | {"halves": "\ufffd \ufffd"}


def test_schemas_are_closed_and_short():
    for tool in tools.TOOLS:
        schema = tool.parameters()
        assert (
            schema["additionalProperties"] is False and tool.explained.keys() <= schema["properties"].keys()
        )
        for each in schema["properties"].values():
            assert each.keys() <= {"type", "items", "enum", "description"}
            assert each["type"] in ("string", "integer", "boolean") or each["items"] == {"type": "string"}
    listed = [
        {"name": tool.name, "description": tool.description, "inputSchema": tool.parameters()}
        for tool in tools.offered()
    ]
    assert len(json.dumps(listed, separators=(",", ":"))) <= 6450
