"""Marks a `Ledger` method as part of the public contract.

Its signature is the one statement of its arguments: calls are validated from it, and the HTTP
routes, the remote client and the asyncio form are all derived from it.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, Literal, TypeVar, cast, get_type_hints

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from mnemolog.events.errors import Invalid
from mnemolog.ledger.inputs import explain

# The least that a caller must be. Guests can call nothing, and grants narrow every call further.
Needs = Literal["agent", "person", "owner"]
Method = TypeVar("Method", bound=Callable[..., Any])

# A callback cannot cross a network, so it is passed through unvalidated, and only locally.
LOCAL_ONLY = "progress"


@dataclass(frozen=True)
class Operation:
    function: Callable[..., Any]
    needs: Needs
    writes: bool

    @property
    def name(self) -> str:
        return self.function.__name__

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())[1:]

    @cached_property
    def returns(self) -> Any:
        return get_type_hints(self.function)["return"]

    @cached_property
    def arguments(self) -> type[BaseModel]:
        hints = get_type_hints(self.function, include_extras=True)
        fields: dict[str, Any] = {
            parameter.name: (
                hints[parameter.name],
                ... if parameter.default is parameter.empty else parameter.default,
            )
            for parameter in self.parameters
            if parameter.name != LOCAL_ONLY
        }
        title = f"{self.name.title().replace('_', '')}Arguments"
        return create_model(title, __config__=ConfigDict(extra="forbid"), **fields)

    @cached_property
    def _positional(self) -> list[str]:
        return [parameter.name for parameter in self.parameters if parameter.kind != parameter.KEYWORD_ONLY]

    def validate(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments that were given, by name, checked and in their standard form."""
        if len(args) > len(self._positional) or not kwargs.keys().isdisjoint(self._positional[: len(args)]):
            raise Invalid(f"{self.name} takes only ({', '.join(self._positional)}) by position, each once")
        given = dict(zip(self._positional, args, strict=False), **kwargs)
        local = {LOCAL_ONLY: given.pop(LOCAL_ONLY)} if self._reports_progress and LOCAL_ONLY in given else {}
        try:
            checked = self.arguments.model_validate(given)
        except ValidationError as error:
            raise explain(error) from None
        return {name: getattr(checked, name) for name in given} | local

    @cached_property
    def _reports_progress(self) -> bool:
        return any(parameter.name == LOCAL_ONLY for parameter in self.parameters)


OPERATIONS: dict[str, Operation] = {}


def operation(*, needs: Needs = "agent", writes: bool = False) -> Callable[[Method], Method]:
    def register(function: Method) -> Method:
        described = OPERATIONS[function.__name__] = Operation(function, needs, writes)

        @wraps(function)
        def call(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            return self._perform(described, described.validate(args, kwargs))

        return cast(Method, call)

    return register
