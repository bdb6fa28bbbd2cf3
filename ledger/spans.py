"""OpenTelemetry: a span for each call, and the trace that a decision is part of. No span holds typed text."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TypeVar

from mnemolog.events.errors import MnemologError
from mnemolog.events.ids import is_well_formed

Returned = TypeVar("Returned")


def _is_in_use() -> bool:
    """A program that has not imported it has no spans, and is spared the import."""
    return "opentelemetry.trace" in sys.modules


def traced(name: str, call: Callable[[], Returned]) -> Returned:
    if not _is_in_use():
        return call()
    from opentelemetry import trace

    # An error's message may quote what was typed.
    with trace.get_tracer("mnemolog").start_as_current_span(
        f"mnemolog.{name}", record_exception=False, set_status_on_exception=False
    ) as span:
        try:
            result = call()
        except Exception as error:
            span.set_attribute("error.type", error.code if isinstance(error, MnemologError) else "error")
            span.set_status(trace.StatusCode.ERROR)
            raise
        if span.is_recording():
            span.set_attributes(dict(_attributes(result)))
        return result


def _attributes(result: object) -> Iterator[tuple[str, str | int]]:
    for field in ("id", "decision"):
        if isinstance(id := getattr(result, field, None), str) and is_well_formed(id):
            yield f"mnemolog.{field}", id
    if isinstance(found := getattr(result, "memories", result), list):
        yield "mnemolog.count", len(found)


def current_trace() -> dict[str, str]:
    """As metadata. Empty outside a trace."""
    if not _is_in_use():
        return {}
    from opentelemetry import trace

    span = trace.get_current_span().get_span_context()
    if not span.is_valid:
        return {}
    return {"trace_id": trace.format_trace_id(span.trace_id), "span_id": trace.format_span_id(span.span_id)}


def trace_headers() -> dict[str, str]:
    headers: dict[str, str] = {}
    if _is_in_use():
        from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

        TraceContextTextMapPropagator().inject(headers)
    return headers


@contextmanager
def continuing_trace(headers: Mapping[str, str]) -> Iterator[None]:
    """Within the trace that a request's `traceparent` names, if it has a valid one."""
    from opentelemetry import context
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    before = context.attach(TraceContextTextMapPropagator().extract(headers, context.get_current()))
    try:
        yield
    finally:
        context.detach(before)
