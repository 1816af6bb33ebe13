"""One route of an OTLP/HTTP receiver, reached through the SDK's exporter."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

import requests
from google.protobuf.message import DecodeError

from ragtrial.secrets import mask_message, secrets_in_url

_BATCH = 500
_TRIAL_SECONDS = 3


class Route:
    """Sends records in batches and counts those lost. It stops after a failed batch, so as not to stall the run."""

    def __init__(self, exporter_class: Any, reply_class: Any, url: str, sample: Any = None) -> None:
        """Test the route with an empty request. If the receiver answers 400 to that, as MLflow does, try `sample`."""
        self._exporter_class, self._reply_class, self._url = exporter_class, reply_class, url
        self._waiting: list[Any] = []
        self._reply: requests.Response | None = None  # to the last request
        self.lost = 0
        self.refusal = self._export([], timeout=_TRIAL_SECONDS)  # why sending has stopped
        if sample and self._reply is not None and self._reply.status_code == 400:  # as MLflow does
            self.refusal = self._export([sample], timeout=_TRIAL_SECONDS)
        self._rejection: str | None = None

    @property
    def problem(self) -> str | None:
        return self.refusal or self._rejection

    def add(self, record: Any) -> None:
        self._waiting.append(record)
        if len(self._waiting) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        batch, self._waiting = self._waiting, []
        if batch:
            self.refusal = self.refusal or self._export(batch)
            self.lost += len(batch) if self.refusal else self._rejected()

    def _export(self, batch: Sequence[Any], timeout: float | None = None) -> str | None:
        """Send a batch, and return the error message if it failed."""
        self._reply, session = None, requests.Session()
        session.hooks["response"].append(self._keep)  # the exporter does not read a reply's body
        with _captured_log(self._exporter_class.__module__) as messages, _captured_log("opentelemetry.util.re"):
            exporter = self._exporter_class(endpoint=self._url, timeout=timeout, session=session)
            try:
                if exporter.export(batch).name == "SUCCESS":
                    return None
            finally:
                exporter.shutdown()
        return self._masked(messages[0] if messages else "no reason given")

    def _keep(self, reply: requests.Response, **options: Any) -> None:
        self._reply = reply

    def _rejected(self) -> int:
        """How many records of a request that succeeded the receiver still rejected."""
        try:
            partial = self._reply_class.FromString(self._reply.content if self._reply else b"").partial_success
        except DecodeError:
            return 0
        count: int = getattr(partial, "rejected_spans", 0) or getattr(partial, "rejected_log_records", 0)
        if count:
            self._rejection = self._masked(f"it rejected some: {partial.error_message or 'no reason given'}")
        return count

    def _masked(self, text: str) -> str:
        known = [*_header_values(), *secrets_in_url(self._url)]
        return mask_message(text, known).rstrip(".")[:300]


@contextmanager
def _captured_log(name: str) -> Iterator[list[str]]:
    """Capture this thread's SDK log instead of printing it. It gives the cause of a failure, but may quote a key."""
    captured: list[str] = []
    thread = threading.get_ident()

    def capture(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            captured.append(record.getMessage())
        return record.thread != thread

    filters = logging.getLogger(name).filters
    filters.insert(0, capture)  # before the SDK's own filter, which drops repeated messages
    try:
        yield captured
    finally:
        filters.remove(capture)


def _header_values() -> list[str]:
    settings = [os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}HEADERS", "") for signal in ("", "LOGS_", "TRACES_")]
    values = [unquote(pair.partition("=")[2]).strip() for pair in ",".join(settings).split(",")]
    return [part for value in values for part in (value, value.rpartition(" ")[2]) if len(part) >= 6]
