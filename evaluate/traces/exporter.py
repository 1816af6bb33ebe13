"""Sending a run's questions as spans, and its scores as evaluation events. No question or answer is sent."""

import re
import secrets
import time
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

from opentelemetry.exporter.otlp.proto.http.log_exporter import OTLPLogExporter
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.logs import LogRecord, SeverityNumber
from opentelemetry.proto.collector.logs.v1.logs_service_pb2 import ExportLogsServiceResponse
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceResponse
from opentelemetry.sdk.logs import ReadableLogRecord
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import Event, ReadableSpan
from opentelemetry.sdk.util.instrumentation import InstrumentationScope
from opentelemetry.trace import NonRecordingSpan, SpanContext, SpanKind, Status, StatusCode, TraceFlags
from opentelemetry.trace.propagation import set_span_in_context

from ragtrial.errors import InputError
from ragtrial.records import Row, Score
from ragtrial.secrets import mask_message, secrets_in_url
from ragtrial.traces import conventions

from ..targets.protocol import Response
from .receiver import Route

_ADDRESS = re.compile(r"(https?://[^\s/?#@]+(?:/[^\s?#]*?)??)(?:/v1/(?:logs|traces))?/?")
_LONGEST_EXPLANATION = 2000


class Exporter:
    """Sends spans and events over OTLP. It sets no tracer provider, so the user's own tracing is unaffected."""

    def __init__(self, url: str) -> None:
        if not (address := _ADDRESS.fullmatch(url)):
            raise InputError(
                "--otlp needs the address of an OTLP/HTTP receiver, such as http://host:4318. "
                "Put a key in OTEL_EXPORTER_OTLP_HEADERS, not in the address."
            )
        resource = Resource.create()
        if str(resource.attributes["service.name"]).startswith("unknown_service"):
            resource = resource.merge(Resource({"service.name": "ragtrial"}))
        self._origin: dict[str, Any] = {
            "resource": resource,
            "instrumentation_scope": InstrumentationScope("ragtrial", version("ragtrial")),
        }
        self._scores = self._untraced = 0
        url = address[1]
        self._url = mask_message(url, secrets_in_url(url))  # for messages
        self._spans = Route(OTLPSpanExporter, ExportTraceServiceResponse, f"{url}/v1/traces", self._sample_span())
        self._events = Route(OTLPLogExporter, ExportLogsServiceResponse, f"{url}/v1/logs")
        if self._spans.problem and self._events.problem:
            raise InputError(
                f"Can't send to the OTLP receiver at {self._url} ({self._spans.problem}). Give its HTTP port, "
                "which is usually 4318, and put any key in OTEL_EXPORTER_OTLP_HEADERS."
            )
        self._takes_events = not self._events.problem
        self._takes_spans = not self._spans.problem

    def add_question(self, response: Response) -> None:
        """Queue the root span of a question's trace, which is the parent of the system's own spans."""
        end = time.time_ns()
        span = ReadableSpan(
            "ask",
            _context(response.trace_id, response.span_id),
            kind=SpanKind.CLIENT,
            status=Status(StatusCode.ERROR if response.error else StatusCode.UNSET),
            start_time=end - int((response.latency or 0) * 1e9),
            end_time=end,
            **self._origin,
        )
        if self._takes_spans:
            self._spans.add(span)

    def send_scores(self, rows: Iterable[Row]) -> None:
        for row in rows:
            results = [_result(row, *each) for each in row.scores.items() if each[1].status != "not_applicable"]
            scored = _context(row.trace_id, row.span_id)
            self._scores += len(results)
            self._untraced += bool(results) and not scored.trace_id
            if self._takes_events:
                for result in results:
                    self._events.add(self._event(result, scored))
            elif results:
                self._spans.add(self._evaluation_span(results, scored))
        self.flush()

    def flush(self) -> None:
        self._spans.flush()
        self._events.flush()

    def notes(self) -> list[str]:
        route = self._events if self._takes_events else self._spans
        if route.lost:
            return [
                f"Not all scores reached {self._url} ({route.problem}). To send them again, give this run as the data, "
                "with the same --judge, --metrics and --otlp."
            ]
        how = "" if self._takes_events else f", on spans, as it takes no logs ({self._events.problem})"
        notes = [f"{self._scores:,} scores were sent to {self._url}{how}."]
        if self._spans.lost:
            notes.append(f"{self._spans.lost:,} questions' spans did not reach it ({self._spans.problem}).")
        if self._untraced:
            notes.append(
                f"{self._untraced:,} rows have no trace_id of 32 hex digits, so their scores lead to no trace."
            )
        return notes

    def _sample_span(self) -> ReadableSpan:
        now, context = time.time_ns(), _context(secrets.token_hex(16), secrets.token_hex(8))
        return ReadableSpan("connection check", context, start_time=now, end_time=now, **self._origin)

    def _event(self, result: dict[str, Any], scored: SpanContext) -> ReadableLogRecord:
        record = LogRecord(
            timestamp=time.time_ns(),
            context=set_span_in_context(NonRecordingSpan(scored)),
            severity_number=SeverityNumber.INFO,
            attributes=result,
            event_name=conventions.EVALUATION_EVENT,
        )
        return ReadableLogRecord(record, **self._origin)

    def _evaluation_span(self, results: list[dict[str, Any]], scored: SpanContext) -> ReadableSpan:
        now = time.time_ns()
        trace_id = f"{scored.trace_id:032x}" if scored.trace_id else secrets.token_hex(16)
        return ReadableSpan(
            "evaluate",
            _context(trace_id, secrets.token_hex(8)),
            parent=scored if scored.is_valid else None,
            attributes={conventions.SPAN_KIND: "EVALUATOR", conventions.ROW_ID: results[0][conventions.ROW_ID]},
            events=[Event(conventions.EVALUATION_EVENT, result, now) for result in results],
            start_time=now,
            end_time=now,
            **self._origin,
        )


def _result(row: Row, metric: str, score: Score) -> dict[str, Any]:
    """The attributes of one score's event. A failed score has an error type and no value."""
    verdict = None if score.passed is None else "pass" if score.passed else "fail"
    failure = None if score.status != "failed" else "target_failed" if row.error else "scoring_failed"
    attributes = {
        conventions.EVALUATION_NAME: metric,
        conventions.EVALUATION_VALUE: None if score.value is None else float(score.value),
        conventions.EVALUATION_LABEL: "disputed" if score.status == "disputed" else score.label or verdict,
        conventions.EVALUATION_EXPLANATION: score.reason and score.reason[:_LONGEST_EXPLANATION],
        conventions.ERROR_TYPE: failure,
        conventions.PASSED: score.passed,
        conventions.ROW_ID: row.id,
    }
    return {
        name: value.encode(errors="replace").decode() if isinstance(value, str) else value
        for name, value in attributes.items()
        if value is not None
    }


def _context(trace_id: str | None, span_id: str | None) -> SpanContext:
    """The span context for these ids. A missing or malformed id becomes 0."""

    def number(text: str | None, digits: int) -> int:
        bare = (text or "").strip().lower().removeprefix("0x").replace("-", "")
        return int(bare, 16) if re.fullmatch(rf"[0-9a-f]{{{digits}}}", bare) else 0

    trace = number(trace_id, 32)
    return SpanContext(trace, number(span_id, 16) if trace else 0, False, TraceFlags(TraceFlags.SAMPLED))
