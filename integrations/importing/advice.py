"""What the user is told about where an import leaves things, and what to do about it."""

import re
from collections.abc import Collection, Iterator

from mnemolog.events.types import RESTRICTED
from mnemolog.integrations.importing.entries import Options
from mnemolog.integrations.importing.vanished import Findings
from mnemolog.ledger.actors.results import Actor
from mnemolog.ledger.api import Ledger

_NAMED = 10
# UTF-8 that some program read as Windows-1252 or Mac Roman and saved again, or could not read at all.
_DAMAGE = re.compile("Ã[\xa0-\xbf]|â€[™œ“”˜¦¢\x9d]|√[©®†°∂º§±´≥≠]|‚Ä[ôúùìî]|\ufffd")


def on_damage(place: str, text: str) -> str | None:
    if text.isascii() or not (found := _DAMAGE.search(text)):
        return None
    return (
        f"Some text looks garbled, like {found[0]!r} at {place}, and is taken as it is. If the file is UTF-8,"
        " leave out --encoding. Otherwise open its original as UTF-8, and save it again."
    )


def on_restricted(ledger: Ledger, me: Actor, count: int, importers: Collection[str]) -> Iterator[str]:
    """`importers` are the formats' own agents, whose tokens were never shown."""
    if not count:
        return
    yield (
        f"Entries that only some could read: {count:,}. They go below the scope {RESTRICTED}/, outside any"
        " --scope. Default grants leave that out, but an actor that was granted all scopes can read them."
    )
    if me.role != "owner":  # Nobody else may list the actors.
        return
    readers = [
        actor.name
        for actor in ledger.actors()
        if actor.role in ("user", "agent")
        and not {"", RESTRICTED}.isdisjoint(actor.read)
        and not actor.reads_by_default
        and actor.name not in importers
    ]
    if readers:
        more = f" and {len(readers) - _NAMED:,} more" if len(readers) > _NAMED else ""
        yield (
            f"Besides owners, these can read all of them: {', '.join(readers[:_NAMED])}{more}."
            " Narrow each with `mnemolog grant NAME --read SCOPE`."
        )


def on_erased_elsewhere(count: int) -> Iterator[str]:
    if count:
        yield (
            f"Entries left out because they were erased where another import had put them: {count:,}."
            " If that erasure was not meant for this scope, --allow-erased-elsewhere takes them."
        )


def on_gone(found: Findings, options: Options, entries: int, dry_run: bool) -> Iterator[str]:
    lead = "Memories whose entries have been removed or rewritten"
    if found.expired:
        when = " as of --valid-from" if options.valid_from else ""
        yield f"{lead}, and that {'would be' if dry_run else 'were'} expired{when}: {found.expired:,}."
    if found.current and not options.expire_gone:
        yield f"{lead}: {found.current:,}. They stay current, unless you import again with --expire-gone."
    elif found.current:
        why = "A person must agree to expire them" if entries else "It has no entries, so none is expired"
        yield f"{lead}: {found.current:,}. {why}."
