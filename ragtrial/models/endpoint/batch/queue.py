"""Calls to one model that wait for a batch, and the results that have come back.

The job makes all of its calls again in each round. A call whose batch has ended gets its result as if the
endpoint had just sent it, so batched replies are read by the same code as direct ones.
"""

import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import IO, Protocol

from ragtrial.config.models import ModelConfig
from ragtrial.errors import InputError, Stopped
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.endpoint.batch.api import BatchApi
from ragtrial.models.endpoint.batch.folder import BatchFolder
from ragtrial.models.endpoint.batch.lines import RequestLine, spool_request
from ragtrial.models.endpoint.connection import Connection
from ragtrial.models.endpoint.cost import CostMeter, PricedCall
from ragtrial.models.endpoint.responses import CallResult, Unavailable

_WAITING = CallResult(Failure("waiting for a batch"))
_MAX_BATCHES = 6  # the most that one request may go through, counting repairs and refused parameters
_RETRIES = 2


class BatchRunner(Protocol):
    """Where batches run: on the Batch API, or by hand through a folder."""

    def ready(self) -> Mapping[str, CallResult]:
        """Results that are there before anything is submitted."""

    def already_sent(self, lines: Sequence[RequestLine]) -> set[str]:
        """The ids of the lines that an earlier, interrupted job already submitted."""

    def submit(self, lines: Sequence[RequestLine]) -> None: ...

    def results(self) -> Iterator[tuple[str, CallResult]]: ...

    def close(self) -> None: ...


class BatchQueue:
    def __init__(self, connection: Connection, settings: ModelConfig, meter: CostMeter, calls: Calls) -> None:
        self._connection, self._meter = connection, meter
        self._runner: BatchRunner
        if isinstance(calls.batch, Path):
            self._runner = BatchFolder(calls.batch, meter.name)
        elif settings.provider in ("openai", "azure") and calls.cache:
            self._runner = BatchApi(connection, meter.name, calls.cache, calls.report, settings.provider == "azure")
        else:
            raise InputError(f"--batch needs OpenAI's Batch API, which '{meter.name}' does not have. Leave it out.")
        self._outcomes = dict(self._runner.ready())
        self._recorded: set[str] = set()
        self._waiting: dict[str, RequestLine] = {}
        self._sent: list[RequestLine] = []
        self._spool: IO[bytes] | None = None
        self._lock = threading.Lock()
        calls.queues.append(self)

    def sender(self, key: str) -> Callable[[PricedCall], CallResult]:
        """A send function for one request. Its calls' ids are the key and a counter, so a resumed job finds them."""
        ids = [f"{key}-{number}" for number in range(_MAX_BATCHES)]

        def send(call: PricedCall) -> CallResult:
            outcome = CallResult(Failure(f"no usable reply in {_MAX_BATCHES} batches"))
            for _ in range(_RETRIES + 1):
                with self._lock:
                    # Use the first id that has a result. Earlier ones may be missing, if a result file was overwritten.
                    custom_id = next((each for each in ids if each in self._outcomes), None)
                    if custom_id is None:
                        return self._enqueue(ids[0], call) if ids else outcome
                    del ids[: ids.index(custom_id) + 1]
                    outcome = self._connection.masked(self._outcomes[custom_id])
                    if custom_id not in self._recorded:
                        self._recorded.add(custom_id)
                        self._meter.record(call, outcome)
                if not isinstance(outcome.result, Unavailable):
                    break
            return outcome

        return send

    def submit(self) -> bool:
        lines = list(self._waiting.values())
        if lines:
            earlier = self._runner.already_sent(lines)
            lines.sort(key=lambda line: line.custom_id not in earlier)
            self._sent = lines[: self._meter.budget.reserve([line.worst_case for line in lines], len(earlier))]
            self._runner.submit(self._sent)
        return bool(lines)

    def collect(self) -> None:
        self._outcomes.update(self._runner.results())
        self._meter.budget.release([line.worst_case for line in self._sent])
        self._waiting.clear()
        if self._spool:
            self._spool.close()
            self._spool = None

    def close(self) -> None:
        self._runner.close()

    def _enqueue(self, custom_id: str, call: PricedCall) -> CallResult:
        try:
            self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115 (it lives for one round)
            if custom_id not in self._waiting:
                self._waiting[custom_id] = spool_request(custom_id, call.body, call.worst_case, self._spool)
        except OSError as error:
            raise Stopped(f"Can't write in {tempfile.gettempdir()}: {error.strerror}. Make room there.") from error
        return _WAITING
