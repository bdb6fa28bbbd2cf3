"""What the owner tells a plugin. Every host takes the same settings."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import webencodings
from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from mnemolog.events.errors import Invalid
from mnemolog.ledger.inputs import Label, ScopePath, Scopes, explain
from mnemolog.storage import files


class HostSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # As for `mnemolog.open`. With no `ledger`, it is the one in the user's data folder.
    ledger: Label | None = None
    database: Label | None = Field(default=None, repr=False)
    space: Label | None = None
    token: Label | None = Field(default=None, repr=False)
    master_key_file: Label | None = None
    embedder: Label | None = None
    # Short, because a person is waiting for the reply.
    timeout: float = Field(default=5, gt=0, le=600)

    # The actor to be, where there is no token to say.
    agent: Label = "agent"
    # It confines the model, which may read `also_read` besides.
    scope: ScopePath | None = None
    also_read: Scopes = ()
    budget: int = Field(default=4000, ge=200, le=100_000)
    read_only: bool = False
    capture: bool = False
    capture_days: float = Field(default=30, gt=0, le=365_000)

    # By sender, such as `telegram:4711`, the person's name in the ledger; and by name, their token.
    people: dict[Label, Label] = {}
    tokens: dict[Label, Label] = Field(default={}, repr=False)
    # Treat a sender who is not in `people` as a guest, even if the host let them in.
    people_only: bool = False
    # Any other sender, and a run with none, has a scope of its own and may read these besides.
    public: Scopes = ()
    # Give them, and the synced files, all that the agent has instead.
    trust_senders: bool = False

    # Keep the host's MEMORY.md and USER.md up to date from the ledger.
    sync_files: bool = False

    @field_validator("public", "also_read")
    @classmethod
    def _named(cls, scopes: Sequence[str]) -> Sequence[str]:
        if not all(scopes):
            raise ValueError("has an empty scope, which would be the whole space")
        return scopes

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> "HostSettings":
        """Raises `Invalid`, naming the setting and never its value."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            raise explain(error) from None

    @classmethod
    def load(cls, file: Path) -> "HostSettings":
        try:
            return cls.of(json.loads(webencodings.decode(file.read_bytes(), "utf-8", errors="strict")[0]))
        except OSError as error:
            raise Invalid(f"cannot read {file}: {error.strerror}") from None
        except ValueError:
            raise Invalid(f"{file} is not JSON in UTF-8") from None
        except Invalid as error:
            raise Invalid(f"in {file}, {error}") from None

    def save(self, file: Path) -> None:
        write_privately(file, self.model_dump_json(exclude_defaults=True, indent=2) + "\n")

    @property
    def capture_scope(self) -> str:
        """Turns have a scope of their own, so that their retention rule reaches no other raw text."""
        return self._below("turns")

    @property
    def senders_scope(self) -> str:
        return self._below("senders")

    @property
    def capture_scopes(self) -> list[str]:
        return [self.capture_scope] if self.trust_senders else [self.capture_scope, self.senders_scope]

    def _below(self, name: str) -> str:
        return f"{self.scope}/{name}" if self.scope else name


def write_privately(file: Path, text: str) -> None:
    """All at once, and for its owner's eyes only, since settings hold tokens. A link stays a link."""
    file.resolve().parent.mkdir(parents=True, exist_ok=True)
    files.write(file, text.encode())
