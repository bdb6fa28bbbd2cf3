"""Every event, by topic. Its class is its envelope: all that the rules see, and the log holds in the clear.

An envelope has ids, times, fixed words and random tokens, never anything that a user typed.
What was typed travels beside it, sealed, as the class that its `payload` names. A scope is one
token for each of its prefixes, outermost first.
"""

# ruff: noqa: F403

from mnemolog.events.types.actors import *
from mnemolog.events.types.base import *
from mnemolog.events.types.consumers import *
from mnemolog.events.types.decisions import *
from mnemolog.events.types.findings import *
from mnemolog.events.types.memories import *
from mnemolog.events.types.privacy import *
from mnemolog.events.types.reviews import *
from mnemolog.events.types.upkeep import *
