"""A call is a function over a store, and `@operation` makes it part of the public contract.

Its signature is the one statement of its arguments. Calls are validated from it, and its blocking and
asyncio methods, its HTTP route and its command's options are all derived from it.
"""

import inspect
from collections.abc import AsyncIterator, Callable, Coroutine, Iterator
from functools import cache
from typing import (
    TYPE_CHECKING,
    Any,
    Concatenate,
    Generic,
    Literal,
    ParamSpec,
    Protocol,
    TypeVar,
    Unpack,
    get_args,
    get_origin,
    overload,
)

from pydantic import BaseModel, ConfigDict, ValidationError, create_model

from mnemolog.events.errors import Invalid
from mnemolog.ledger import spans
from mnemolog.ledger.inputs import explain

if TYPE_CHECKING:
    from mnemolog.aio import AsyncLedger
    from mnemolog.ledger.api import Ledger
    from mnemolog.ledger.core import Store

# The least that a caller must be. Guests can call nothing, and grants narrow every call further.
Needs = Literal["agent", "person", "privacy", "owner"]

Arguments = ParamSpec("Arguments")
Returned = TypeVar("Returned")
Returned_co = TypeVar("Returned_co", covariant=True)
Item = TypeVar("Item")

# A callback cannot cross a network, so it is passed through unvalidated, and only locally.
LOCAL_ONLY = "progress"


class Performer(Protocol):
    """Carries out one actor's calls in one space: a `Store`, or a `Remote` that asks a server to."""

    @property
    def space_name(self) -> str: ...

    @property
    def token(self) -> str | None: ...

    @property
    def store(self) -> "Store":
        """Raises `Forbidden` if the store is behind a server."""
        ...

    def perform(self, operation: "Operation", arguments: dict[str, Any]) -> Any: ...

    def as_actor(self, name: str) -> "Performer": ...

    def as_token(self, token: str) -> "Performer": ...

    def close(self) -> None: ...


class Call(Generic[Arguments, Returned_co]):
    """A function that is a method of each facade, once `api.Calls` lists it.

    As a decorator, it is for one that is made of operations, such as an iterator over their pages.
    """

    def __init__(self, function: Callable[Concatenate[Any, Arguments], Returned_co]) -> None:
        self.function: Callable[..., Any] = function
        self.name: str = function.__name__
        self.signature = _as_method(function)
        self.parameters = list(self.signature.parameters.values())[1:]
        self.returns: Any = self.signature.return_annotation

    def __call__(
        self, performer: Performer, /, *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Returned_co:
        result: Returned_co = self._run(performer, args, kwargs)
        return result

    def _run(self, performer: Performer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.function(performer, *args, **kwargs)

    if TYPE_CHECKING:
        # What `api.with_calls` makes of it on each facade.
        @overload
        def __get__(self, facade: "Ledger", owner: object) -> Callable[Arguments, Returned_co]: ...
        @overload
        def __get__(
            self: "Call[Arguments, Iterator[Item]]", facade: "AsyncLedger", owner: object
        ) -> Callable[Arguments, AsyncIterator[Item]]: ...
        @overload
        def __get__(
            self, facade: "AsyncLedger", owner: object
        ) -> Callable[Arguments, Coroutine[Any, Any, Returned_co]]: ...
        @overload
        def __get__(
            self, facade: None, owner: "type[Ledger]"
        ) -> "Callable[Concatenate[Ledger, Arguments], Returned_co]": ...
        @overload
        def __get__(self, facade: None, owner: object) -> Callable[..., Any]: ...
        def __get__(self, facade: Any, owner: Any) -> Any: ...


def _as_method(function: Callable[..., Any]) -> inspect.Signature:
    """The keys of a `**fields: Unpack[...]` are spelled out, as its first keywords."""
    declared = inspect.signature(function)
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    keywords: list[inspect.Parameter] = []
    for each in list(declared.parameters.values())[1:]:
        if get_origin(each.annotation) is Unpack:
            parameters += [
                inspect.Parameter(name, each.KEYWORD_ONLY, default=None, annotation=hint)
                for name, hint in get_args(each.annotation)[0].__annotations__.items()
            ]
        else:
            (keywords if each.kind == each.KEYWORD_ONLY else parameters).append(each)
    return declared.replace(parameters=[*parameters, *keywords])


class _Direct(Call[Arguments, Returned_co]):
    def _run(self, performer: Performer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return self.function(performer.store, *args, **kwargs)


def direct(function: "Callable[Concatenate[Store, Arguments], Returned]") -> Call[Arguments, Returned]:
    """A call that no server offers, since it needs the store itself."""
    return _Direct(function)


class Operation(Call[..., Any]):
    """A call that is validated from its signature, and that a server offers too."""

    def __init__(self, function: Callable[..., Any], needs: Needs, writes: bool) -> None:
        super().__init__(function)
        self.needs, self.writes = needs, writes
        self.reports_progress = LOCAL_ONLY in self.signature.parameters
        self._positional = [each.name for each in self.parameters if each.kind != each.KEYWORD_ONLY]

    def _run(self, performer: Performer, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return spans.traced(self.name, lambda: performer.perform(self, self.validate(args, kwargs)))

    @property
    def arguments(self) -> type[BaseModel]:
        return _model_of(self)

    def validate(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> dict[str, Any]:
        """The arguments that were given, by name, checked and in their standard form."""
        if len(args) > len(self._positional) or not kwargs.keys().isdisjoint(self._positional[: len(args)]):
            raise Invalid(f"{self.name} takes only ({', '.join(self._positional)}) by position, each once")
        given = dict(zip(self._positional, args, strict=False), **kwargs)
        local = {LOCAL_ONLY: given.pop(LOCAL_ONLY)} if self.reports_progress and LOCAL_ONLY in given else {}
        try:
            checked = self.arguments.model_validate(given)
        except ValidationError as error:
            raise explain(error) from None
        return {name: getattr(checked, name) for name in given} | local


# Not a `cached_property`: on Python 3.11 that holds a lock, which a forked child could inherit held.
@cache
def _model_of(operation: Operation) -> type[BaseModel]:
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in operation.parameters
        if each.name != LOCAL_ONLY
    }
    title = f"{operation.name.title().replace('_', '')}Arguments"
    return create_model(title, __config__=ConfigDict(extra="forbid"), **fields)


OPERATIONS: dict[str, Operation] = {}


def operation(
    *, needs: Needs = "agent", writes: bool = False
) -> "Callable[[Callable[Concatenate[Store, Arguments], Returned]], Call[Arguments, Returned]]":
    def register(function: Callable[..., Any]) -> Any:
        described = OPERATIONS[function.__name__] = Operation(function, needs, writes)
        return described

    return register
