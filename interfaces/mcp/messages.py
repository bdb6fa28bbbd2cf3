"""Mends what the SDK would answer with a protocol error, after which some hosts give up on a server."""

import json
import re
from contextlib import suppress

from mnemolog.events.errors import Invalid
from mnemolog.integrations.hosts.arguments import as_object, is_blank

# An escaped backslash and a whole pair are matched so that they are passed over.
_HALF_A_CHARACTER = re.compile(rb"(?i)(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}")
_ARGUMENTS_AS_TEXT = re.compile(rb'"arguments"\s*:\s*"')


def mended(message: bytes) -> bytes:
    if _ARGUMENTS_AS_TEXT.search(message):
        with suppress(Invalid, ValueError, LookupError, TypeError, RecursionError):
            request = json.loads(message)
            given = request["params"]["arguments"]
            request["params"]["arguments"] = {} if is_blank(given) else as_object("arguments", given)
            message = json.dumps(request).encode()
    return _HALF_A_CHARACTER.sub(lambda found: found[1] or rb"\ufffd", message)
