"""The OpenAPI document as one page, with no script and nothing to fetch."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator
from html import escape
from typing import Any

Schema = dict[str, Any]

HEADERS = {"content-security-policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:"}

_HEAD = """<!doctype html><html lang="en"><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1"><link rel="icon" href="data:,">
<title>Mnemolog HTTP API</title><style>
:root { color-scheme: light dark; --line: #8884; }
body { font: 15px/1.55 system-ui, sans-serif; margin: 0; display: flex; }
nav { position: sticky; top: 0; height: 100vh; overflow: auto; box-sizing: border-box; flex: 0 0 15rem;
  padding: 1rem 1.5rem; border-right: 1px solid var(--line); }
nav a, nav b { display: block; } nav b { margin-top: .8rem; text-transform: capitalize; }
main { min-width: 0; max-width: 52rem; padding: 1rem 2rem 4rem; }
a { color: light-dark(#1552b0, #8ab8ff); text-decoration: none; } a:hover { text-decoration: underline; }
h2 { margin-top: 2.5rem; text-transform: capitalize; }
h3 { font-family: ui-monospace, monospace; padding-top: 1rem; border-top: 1px solid var(--line); }
code, pre { font: .92em ui-monospace, monospace; } pre { padding: .8rem; overflow: auto; background: #8881; }
table { border-collapse: collapse; } td { padding: .1rem 1.5rem .1rem 0; vertical-align: top; }
@media (max-width: 45rem) { nav { display: none; } main { padding: 1rem; } }
</style>"""
_EXAMPLE = """curl http://127.0.0.1:8750/v1/remember -H "Authorization: Bearer $MNEMOLOG_TOKEN" \\
  --json '{"text": "Release tests passed", "scope": "release"}'"""


def render(document: Schema) -> str:
    return "\n".join(_page(document))


def _page(document: Schema) -> Iterator[str]:
    components = document["components"]
    groups: dict[str, list[tuple[str, Schema]]] = defaultdict(list)
    for path, methods in document["paths"].items():
        for method, route in methods.items():
            groups[route["tags"][0]].append((f"{method.upper()} {path}", route))

    yield f'{_HEAD}<nav><a href="#errors">Errors</a><a href="#types">Types</a>'
    for group, routes in groups.items():
        yield f"<b>{escape(group)}</b>"
        yield from (_link(route["operationId"]) for _, route in routes)
    yield f"</nav><main><h1>Mnemolog HTTP API</h1>{_prose(document['info']['description'])}"
    yield f'<pre>{escape(_EXAMPLE)}</pre><p>For tools: <a href="openapi.json">openapi.json</a></p>'
    for group, routes in groups.items():
        yield f"<h2>{escape(group)}</h2>"
        for title, route in routes:
            yield from _route(title, route, components["schemas"])

    yield '<h2 id="errors">Errors</h2><table>'
    for name, error in components["responses"].items():
        yield f"<tr><td>{name.removeprefix('Error')}<td>{_inline(error['description'])}"
    yield '</table><h2 id="types">Types</h2>'
    for name, schema in components["schemas"].items():
        if not name.endswith("Arguments"):
            yield f'<h3 id="{escape(name)}">{escape(name)}</h3>{_prose(schema.get("description", ""))}'
            yield _fields(schema) or f"<p>{_type(schema)}</p>"
    yield "</main></html>"


def _route(title: str, route: Schema, schemas: Schema) -> Iterator[str]:
    yield f'<h3 id="{escape(route["operationId"])}">{escape(title)}</h3>'
    yield _prose(route["summary"]) + _prose(route.get("description", ""))
    if body := route.get("requestBody"):
        yield _fields(schemas[_target(body["content"]["application/json"]["schema"])])
    yield _fields({"properties": {each["name"]: each["schema"] for each in route.get("parameters", ())}})
    [(media_type, answer)] = route["responses"]["200"]["content"].items()
    yield f"<p>Returns {_type(answer['schema']) if media_type == 'application/json' else media_type}.</p>"


def _fields(schema: Schema) -> str:
    rows = []
    for name, field in schema.get("properties", {}).items():
        if field.get("default") is not None:
            note = f"default <code>{escape(json.dumps(field['default']))}</code>"
        else:
            note = "required" if name in schema.get("required", ()) else ""
        rows.append(f"<tr><td><code>{escape(name)}</code><td>{_type(field)}<td>{note}")
    return f"<table>{''.join(rows)}</table>" if rows else ""


def _type(schema: Schema) -> str:
    if "$ref" in schema:
        return _link(_target(schema))
    if options := schema.get("anyOf") or schema.get("oneOf"):
        return " or ".join(dict.fromkeys(map(_type, options)))
    if "enum" in schema:
        return " | ".join(f"<code>{escape(str(value))}</code>" for value in schema["enum"])
    if "items" in schema:
        return f"list of {_type(schema['items'])}"
    return escape(schema.get("format") or schema.get("type", "any"))


def _target(reference: Schema) -> str:
    return str(reference["$ref"]).rpartition("/")[2]


def _link(name: str) -> str:
    return f'<a href="#{escape(name)}">{escape(name)}</a>'


def _prose(text: str) -> str:
    return "".join(f"<p>{_inline(paragraph)}</p>" for paragraph in text.split("\n\n") if paragraph)


def _inline(text: str) -> str:
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text))
