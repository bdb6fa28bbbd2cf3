"""What OpenClaw's Memory Wiki and Icarus's fabric keep beside a page's text, and what they generate."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from mnemolog.events.errors import Invalid
from mnemolog.integrations.importing.entries import Entry, Item, Skip
from mnemolog.integrations.importing.readers import files, markdown, pages
from mnemolog.integrations.importing.source import Source

_ABOUT_THE_WIKI = "the wiki's own guide, or its notes on a file"
_GUIDES = ("# Memory Wiki Agent Guide\n", "# Memory Wiki\n\nThis vault is maintained by")
_EMPTY_INBOX = "Drop raw ideas, questions, and source links here."
_ON_THE_FILE = ("Source", "Bridge Source", "Unsafe Local Source")
_LINK_TO_AN_ENTRY = re.compile(r"\[\[[^\[\]]+\]\]")
_REPLACES = re.compile(r"^(?:revises|supersedes):", re.MULTILINE)
# Icarus moves an entry there when it grows old.
_COLD = "cold/"


def replaced_in(folder: Source) -> set[str]:
    """The ids of the entries that a later one revises. Icarus does not always mark the older one."""
    replaced: set[str] = set()
    for file in filter(files.is_markdown, files.files_in(folder)):
        try:
            front = files.front_matter(text)[0] if _REPLACES.search(text := file.text()) else {}
        except Invalid:  # It is counted when it is read.
            continue
        # A rollback names the entry that it brings back.
        if front.get("type") != "rollback" and pages.ending_of(front) != "retracted":
            for named in (front.get("revises"), front.get("supersedes")):
                replaced.update(map(_bare, [named] if isinstance(named, str) else named or ()))
    return replaced


def _bare(id: str) -> str:
    return id.rpartition(":")[2].strip()


def read(name: str, text: str, replaced: set[str]) -> Iterator[Item]:
    """Any page of Markdown, which may be one of theirs."""
    front, _ = files.whole_front_matter(text)
    if "pageType" in front:
        return _wiki_page(name, text, front)
    if {"id", "agent", "timestamp"} <= _texts(front).keys():
        return _fabric_entry(name, text, _texts(front), replaced)
    if text.startswith(_GUIDES):
        notes = [each for each in pages.read(name, text, name) if _is_a_persons_note(each, text)]
        return iter([Skip(name, _ABOUT_THE_WIKI), *notes])
    is_daily = name.startswith("daily/") and files.day_in(name.removeprefix("daily/")) is not None

    def is_link(part: markdown.Entry) -> bool:
        return part.body == _EMPTY_INBOX or (is_daily and _LINK_TO_AN_ENTRY.match(part.body) is not None)

    return pages.read(name, text, name, is_link)


def _is_a_persons_note(item: Item, page: str) -> bool:
    return isinstance(item, Entry) and (item.body or "") in page.partition("<!-- openclaw:human:start")[2]


def _texts(fields: Any) -> dict[str, str]:
    given = fields.items() if isinstance(fields, Mapping) else ()
    return {name: text.strip() for name, text in given if isinstance(text, str) and text not in ("", "null")}


def _listed(front: Mapping[str, Any], name: str) -> list[Any]:
    return listed if isinstance(listed := front.get(name), list) else []


def _wiki_page(name: str, text: str, front: Mapping[str, Any]) -> Iterator[Item]:
    said = _texts(front)
    about = {"subjects": [said["title"]]} if said.get("pageType") == "entity" and "title" in said else {}
    for item in (*pages.read(name, text, name), *_claims(name, front)):
        if not isinstance(item, Entry):
            yield item
            continue
        heading = item.fields["text"].removesuffix(item.body or "").rstrip(": \n").rpartition(" > ")[2]
        if said.get("pageType") != "source" or heading not in (*_ON_THE_FILE, "Content"):
            yield replace(item, fields={**item.fields, **about})
        elif heading == "Content":
            yield replace(item, fields={**item.fields, "kind": "source"})
        else:
            yield Skip(item.place, _ABOUT_THE_WIKI)


def _claims(name: str, front: Mapping[str, Any]) -> Iterator[Item]:
    """They are in its front matter alone, each with a status of its own."""
    page, title = pages.Page.of(name, _texts(front), ""), _texts(front).get("title", "")
    claims = [_texts(claim) for claim in _listed(front, "claims")]
    for edge in map(_texts, _listed(front, "relationships")):
        if (target := edge.get("targetTitle")) and edge.get("kind", "okf-link") != "okf-link":
            claims.append({"text": f"{title} {edge['kind'].replace('-', ' ')} {target}"})
    for at, claim in enumerate({claim.get("text"): claim for claim in claims}.values(), start=1):
        fields = {"text": claim.get("text", ""), "source": name}
        dated = {"observed_at": files.day_in(claim.get("updatedAt"))}
        entry = Entry(f"{name} claim {at}", fields | dated, ended=pages.ending_of(claim))
        if claim.get("status") == "contested":
            entry = replace(entry, fields={**entry.fields, "kind": "inference", "tags": ["contested"]})
        known = replace(
            entry, id=f"{name}\nclaim\n{fields['text']}", known_by_words=True, body=fields["text"]
        )
        yield page.applied_to(known) if fields["text"] else Skip(entry.place, "no text")


def _fabric_entry(name: str, text: str, said: Mapping[str, str], replaced: set[str]) -> Iterator[Item]:
    warm = name.removeprefix(_COLD)
    items = list(pages.read(warm, text, warm))
    if "summary" in said and not any(isinstance(item, Entry) for item in items):
        alone = Entry(name, {"text": said["summary"], "source": warm}, id=f"{warm}\nsummary")
        items.append(pages.Page.of(warm, said, "").applied_to(alone))
    for item in items:
        if isinstance(item, Entry):
            customer = {"subjects": [said["customer_id"]]} if "customer_id" in said else {}
            item = replace(
                item,
                fields={**item.fields, **customer},
                ended=item.ended or ("expired" if _bare(said["id"]) in replaced else None),
                replaces=None if name == warm else f"{_COLD}{item.id}",
                ref=None,
            )
        yield item
