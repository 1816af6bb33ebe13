"""A Python callable as the system under test."""

import asyncio
import inspect
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, Literal

from ragtrial.errors import InputError
from ragtrial.records import Question
from ragtrial.secrets import environment_keys, mask_message

from .protocol import Ask, Response, one_by_one
from .returned import response_from
from .size import ReplySize, TooLarge


class FunctionTarget:
    provides = frozenset({"output", "contexts", "retrieved_ids"})

    def __init__(self, function: Callable[..., Any], concurrency: int | None) -> None:
        self.identity = name_of(function)
        if not callable(function):
            raise InputError(f"The target {self.identity} is not callable. Name a function that takes the question.")
        self._function = function
        self._workers = concurrency or 1  # the user's code may not be thread-safe
        self._extra = extra = _extra_parameters(function)
        self.takes_history = "history" in extra
        self.takes_contexts: Literal["never", "attacks", "always"] = (
            "never" if "contexts" not in extra else "always" if extra["contexts"] else "attacks"
        )

    def values_of(self, question: Question) -> dict[str, Any]:
        if "row" not in self._extra:
            return {}
        return question.model_dump(include={*Question.model_fields, *(question.model_extra or ())})

    def answer(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Response]]:
        with _background_loop() as loop:
            yield from one_by_one(lambda ask: self._call(ask, loop), asks, self._workers)

    def _call(self, ask: Ask, loop: asyncio.AbstractEventLoop) -> Response:
        try:
            with _within_trace(ask.traceparent):
                value = self._returned(ask, loop)
                return _read(value)  # inside the trace, as lazy contexts run the user's code
        except TooLarge as error:
            return Response(error=str(error))
        except (Exception, SystemExit) as error:
            return Response(error=mask_message(f"{type(error).__name__}: {error}", environment_keys())[:500])

    def _returned(self, ask: Ask, loop: asyncio.AbstractEventLoop) -> Any:
        arguments: dict[str, Any] = {} if ask.contexts is None else {"contexts": list(ask.contexts)}
        if self.takes_history and (ask.history or self._extra["history"]):
            arguments["history"] = [turn.model_dump() for turn in ask.history]
        if "row" in self._extra:
            arguments["row"] = dict(ask.values)
        value = self._function(ask.question, **arguments)
        if inspect.isawaitable(value) or isinstance(value, AsyncIterator):
            value = asyncio.run_coroutine_threadsafe(_finished(value), loop).result()
        return _joined(value) if isinstance(value, Iterator) else value


def _read(value: Any) -> Response:
    try:
        return replace(response_from(value), raw=repr(value))
    except ValueError as error:
        return Response(error=str(error), raw=repr(value))


def _joined(pieces: Iterator[Any]) -> str:
    size = ReplySize()
    return "".join(size.add(_text(piece)) for piece in pieces)


def _text(piece: Any) -> str:
    if not isinstance(piece, str):
        raise TypeError(f"it yielded {type(piece).__name__}; yield the answer's pieces as text")
    return piece


@contextmanager
def _within_trace(traceparent: str | None) -> Iterator[None]:
    """Set the OpenTelemetry context, so that spans which the user's function starts join the question's trace."""
    if not (traceparent and find_spec("opentelemetry")):
        yield
        return
    from opentelemetry import context
    from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator

    token = context.attach(TraceContextTextMapPropagator().extract({"traceparent": traceparent}))
    try:
        yield
    finally:
        context.detach(token)


def name_of(function: Any) -> str:
    named = function if hasattr(function, "__qualname__") else type(function)
    return f"python:{getattr(named, '__module__', None) or 'builtins'}:{named.__qualname__}"


def _extra_parameters(function: Callable[..., Any]) -> dict[str, bool]:
    """Which of `contexts`, `history` and `row` the function takes after the question, and whether each is required."""
    try:
        signature = inspect.signature(function)
    except ValueError:  # some built-in callables have none
        return {}
    later = list(signature.parameters.values())[1:]
    extra = {each.name: each.default is each.empty for each in later if each.name in ("contexts", "history", "row")}
    try:
        signature.bind("question", **extra)
    except TypeError as error:
        raise InputError(
            f"The target {name_of(function)} can't be called with a question ({error}). "
            "Wrap it in a function of (question), which may also take contexts=None, history and row."
        ) from error
    return extra


async def _finished(value: Awaitable[Any] | AsyncIterator[str]) -> Any:
    try:
        if not isinstance(value, AsyncIterator):
            return await value
        size = ReplySize()
        return "".join([size.add(_text(piece)) async for piece in value])
    except SystemExit as error:  # it would stop the loop, and leave every caller waiting
        raise RuntimeError(f"the target called exit({error.code})") from error


@contextmanager
def _background_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """An event loop in its own thread. Async clients need the same loop for every call, and the caller may run one."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join(timeout=0.3)  # a target that blocks the loop must not hold up Ctrl-C
        if not thread.is_alive():
            loop.close()
