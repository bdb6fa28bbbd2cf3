"""Who is speaking, from what Hermes knows and never from the message."""

from typing import Any

TERMINAL = "cli:local"
_LOCAL_PLATFORMS = ("cli", "tui", "desktop", "acp")


def sender(platform: str, user_id: object, chat_id: object = None) -> dict[str, Any] | None:
    """For a message that Hermes has let in. None where nobody speaks, as in a scheduled job."""
    if user_id:
        return {"id": f"{platform}:{user_id}", "authenticated": True}
    if platform in _LOCAL_PLATFORMS:
        return {"id": TERMINAL, "authenticated": True}
    return {"id": f"{platform}:anonymous", "authenticated": False} if chat_id else None
