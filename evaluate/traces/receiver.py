"""One route of an OTLP/HTTP receiver, reached through the SDK's exporter."""

import logging
import os
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from urllib.parse import unquote

from ragtrial.secrets import mask_message, secrets_in_url

_BATCH = 500
_TRIAL_SECONDS = 3


class Route:
    """Sends in batches, and counts. After one batch is lost it sends no more, or a dead receiver would stall a run."""

    def __init__(self, exporter_class: Any, url: str) -> None:
        self._exporter_class, self._url = exporter_class, url
        self._waiting: list[Any] = []
        self.lost = 0
        self.problem = self._export([], timeout=_TRIAL_SECONDS)

    def add(self, record: Any) -> None:
        self._waiting.append(record)
        if len(self._waiting) >= _BATCH:
            self.flush()

    def flush(self) -> None:
        batch, self._waiting = self._waiting, []
        if batch:
            self.problem = self.problem or self._export(batch)
        if self.problem:
            self.lost += len(batch)

    def _export(self, batch: Sequence[Any], timeout: float | None = None) -> str | None:
        """What went wrong, if anything did."""
        with _overheard(self._exporter_class.__module__) as complaints, _overheard("opentelemetry.util.re"):
            exporter = self._exporter_class(endpoint=self._url, timeout=timeout)
            try:
                if exporter.export(batch).name == "SUCCESS":
                    return None
            finally:
                exporter.shutdown()
        known = [*_header_values(), *secrets_in_url(self._url)]
        return mask_message(complaints[0] if complaints else "no reason given", known).rstrip(".")[:300]


@contextmanager
def _overheard(name: str) -> Iterator[list[str]]:
    """The SDK says why it failed only to its log, where it may quote a header. Keep this thread's words from there."""
    said: list[str] = []
    thread = threading.get_ident()

    def overhear(record: logging.LogRecord) -> bool:
        if record.thread == thread:
            said.append(record.getMessage())
        return record.thread != thread

    filters = logging.getLogger(name).filters
    filters.insert(0, overhear)  # ahead of the SDK's own, which drops repeats
    try:
        yield said
    finally:
        filters.remove(overhear)


def _header_values() -> list[str]:
    settings = [os.environ.get(f"OTEL_EXPORTER_OTLP_{signal}HEADERS", "") for signal in ("", "LOGS_", "TRACES_")]
    values = [unquote(pair.partition("=")[2]).strip() for pair in ",".join(settings).split(",")]
    return [part for value in values for part in (value, value.rpartition(" ")[2]) if len(part) >= 6]
