"""Mnemolog for Hermes Agent. This folder is copied into Hermes, and needs only the standard library."""

from typing import Any

_START_SECONDS = 10
# A hook holds up every chat of a gateway.
_HOOK_SECONDS = 1


def register(ctx: Any) -> None:
    """Hermes calls this twice, with a different `ctx`: for a memory provider, and for an ordinary plugin."""
    from . import chat_command, memory_files, provider, replies

    if hasattr(ctx, "register_memory_provider"):
        ctx.register_memory_provider(provider.MnemologProvider())
    if hasattr(ctx, "register_command"):
        ctx.register_hook("pre_gateway_dispatch", chat_command.note_sender)
        ctx.register_hook("post_llm_call", replies.note)
        ctx.register_command(
            "mnemolog",
            chat_command.handle,
            description="Correct, approve or forget a memory, in your own name",
            args_hint="[command]",
        )
        # Hermes reads its memory files before it calls a provider. These moments come earlier.
        memory_files.sync(_START_SECONDS)
        for hook in ("pre_gateway_dispatch", "on_session_finalize"):
            ctx.register_hook(hook, lambda **_: memory_files.sync(_HOOK_SECONDS))
