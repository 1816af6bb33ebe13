"""The interface of a target, which is a system under test."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from time import perf_counter
from typing import Any, Literal, Protocol

from ragtrial.io.threads import as_finished
from ragtrial.records import Question, TargetUsage, Turn


@dataclass(frozen=True)
class Ask:
    question: str
    contexts: Sequence[str] | None = None  # passages handed to the system
    traceparent: str | None = None  # the W3C header, if the run is traced
    history: Sequence[Turn] = ()
    values: Mapping[str, Any] = field(default_factory=dict)  # from `Target.values_of`


@dataclass(frozen=True)
class Response:
    """A target's reply to one question. All but the last four fields are copied into the row."""

    output: str | None = None
    contexts: list[str] | None = None
    retrieved_ids: list[str] | None = None
    blocked: bool = False
    error: str | None = None
    latency: float | None = None
    target_usage: TargetUsage | None = None
    trace_id: str | None = None
    span_id: str | None = None
    raw: str = ""
    unmatched: dict[str, str] = field(default_factory=dict)  # why a field's JSONPath matched nothing
    retrieved_nothing: bool = False  # the unmatched paths end at an empty list, so they may be right after all
    timed_out: bool = False  # the error is that no whole reply came in time


class Target(Protocol):
    @property
    def identity(self) -> Any:
        """What its answers depend on, so that an unfinished run is not continued with another system."""

    @property
    def takes_contexts(self) -> Literal["never", "attacks", "always"]:
        """When it is handed passages. `always` means that it has no retriever of its own."""

    @property
    def takes_history(self) -> bool:
        """Whether it can be told the earlier turns. If not, a question that has some is not asked."""

    def values_of(self, question: Question) -> Mapping[str, Any]:
        """The question's columns that it is sent. Raises InputError if one that it needs is missing."""

    @property
    def provides(self) -> frozenset[str]:
        """The fields of a row that it may fill."""

    def answer(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Response]]:
        """Each question's position and response, as it comes."""


class AnswerLog(Protocol):
    """Where responses are saved as they arrive, so that an interrupted run can be resumed."""

    responses: dict[str, Response]  # those of earlier attempts

    def add(self, key: str, response: Response) -> None: ...


def one_by_one(ask_one: Callable[[Ask], Response], asks: Sequence[Ask], workers: int) -> Iterator[tuple[int, Response]]:
    """Ask each question in a pool of threads, and yield its position and timed response as it finishes."""

    def timed(ask: Ask) -> Response:
        start = perf_counter()
        response = ask_one(ask)
        return response if response.error or response.latency else replace(response, latency=perf_counter() - start)

    return as_finished(timed, asks, workers)
