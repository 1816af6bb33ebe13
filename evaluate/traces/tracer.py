"""A trace for each question that a system is asked. Nothing here happens unless the user asks for it."""

import secrets
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from ragtrial.errors import InputError
from ragtrial.records import Question, Row

from ..targets.protocol import Ask, Response, Target

if TYPE_CHECKING:
    from .exporter import Exporter


class Tracing:
    def __init__(self, trace: bool, otlp: str | None, dry_run: bool) -> None:
        self._on = (trace or otlp is not None) and not dry_run
        self._exporter: Exporter | None = None
        if otlp is not None:
            try:
                from . import exporter as exporting
            except ImportError as error:  # the user's own application may bring an older SDK, or another exporter
                raise InputError(
                    '--otlp needs OpenTelemetry. Install the extra: pip install ".[otel]" in a clone of ragtrial.'
                ) from error
            self._exporter = None if dry_run else exporting.Exporter(otlp)

    def follow(self, target: Target) -> Target:
        return _Traced(target, self._exporter) if self._on else target

    def send(self, rows: Iterable[Row]) -> None:
        if self._exporter:
            self._exporter.send_scores(rows)

    @property
    def notes(self) -> list[str]:
        return self._exporter.notes() if self._exporter else []


class _Traced:
    def __init__(self, target: Target, exporter: "Exporter | None") -> None:
        self._target, self._exporter = target, exporter
        self.identity, self.takes_contexts, self.provides = target.identity, target.takes_contexts, target.provides
        self.takes_history = target.takes_history

    def values_of(self, question: Question) -> Mapping[str, Any]:
        return self._target.values_of(question)

    def answer(self, asks: Sequence[Ask]) -> Iterator[tuple[int, Response]]:
        ids = [(secrets.token_hex(16), secrets.token_hex(8)) for _ in asks]
        # The flag 01 asks the system to keep the trace, whatever share of its traffic it samples.
        traced = [replace(ask, traceparent="00-{}-{}-01".format(*pair)) for ask, pair in zip(asks, ids, strict=True)]
        try:
            for position, plain in self._target.answer(traced):
                response = replace(plain, trace_id=ids[position][0], span_id=ids[position][1])
                if self._exporter:
                    self._exporter.add_question(response)
                yield position, response
        finally:
            if self._exporter:
                self._exporter.flush()
