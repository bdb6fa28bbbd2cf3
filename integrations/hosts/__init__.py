"""What the plugins of every agent host share."""

from mnemolog.integrations.hosts.conversation import Conversation
from mnemolog.integrations.hosts.host import Host

__all__ = ["Conversation", "Host"]
