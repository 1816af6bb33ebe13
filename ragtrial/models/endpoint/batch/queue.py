"""Calls to one model that wait for a batch, and the results that have come back.

Nothing here is a second way to read replies. The job asks for everything again in each round, and a call is then
given its batch's result as if the endpoint had just sent it.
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
from ragtrial.models.endpoint.batch.lines import Line, spooled
from ragtrial.models.endpoint.connection import Connection
from ragtrial.models.endpoint.cost import Call, Meter
from ragtrial.models.endpoint.responses import Outcome, Unavailable

_WAITING = Outcome(Failure("waiting for a batch"))
_MOST_BATCHES = 6  # for one request, with its repair and any refused parameters
_RETRIES = 2


class Runner(Protocol):
    def ready(self) -> Mapping[str, Outcome]:
        """Results that are there before anything is submitted."""

    def already_sent(self, lines: Sequence[Line]) -> set[str]:
        """The ids of those that an earlier job submitted."""

    def submit(self, lines: Sequence[Line]) -> None: ...

    def results(self) -> Iterator[tuple[str, Outcome]]: ...

    def close(self) -> None: ...


class BatchQueue:
    def __init__(self, connection: Connection, settings: ModelConfig, meter: Meter, calls: Calls) -> None:
        self._connection, self._meter = connection, meter
        self._runner: Runner
        if isinstance(calls.batch, Path):
            self._runner = BatchFolder(calls.batch, meter.name)
        elif settings.provider in ("openai", "azure") and calls.cache:
            self._runner = BatchApi(connection, meter.name, calls.cache, calls.report, settings.provider == "azure")
        else:
            raise InputError(f"--batch needs OpenAI's Batch API, which '{meter.name}' does not have. Leave it out.")
        self._outcomes = dict(self._runner.ready())
        self._recorded: set[str] = set()
        self._waiting: dict[str, Line] = {}
        self._sent: list[Line] = []
        self._spool: IO[bytes] | None = None
        self._lock = threading.Lock()
        calls.queues.append(self)

    def sender(self, key: str) -> Callable[[Call], Outcome]:
        """Sends the calls that one request takes. Their ids are its key and a count, so every job finds the same."""
        ids = [f"{key}-{number}" for number in range(_MOST_BATCHES)]

        def send(call: Call) -> Outcome:
            outcome = Outcome(Failure(f"no usable reply in {_MOST_BATCHES} batches"))
            for _ in range(_RETRIES + 1):
                with self._lock:
                    # An earlier result may be gone, as when a runner writes over its file.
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
            self._sent = lines[: self._meter.budget.reserve([line.most for line in lines], len(earlier))]
            self._runner.submit(self._sent)
        return bool(lines)

    def collect(self) -> None:
        self._outcomes.update(self._runner.results())
        self._meter.budget.release([line.most for line in self._sent])
        self._waiting.clear()
        if self._spool:
            self._spool.close()
            self._spool = None

    def close(self) -> None:
        self._runner.close()

    def _enqueue(self, custom_id: str, call: Call) -> Outcome:
        try:
            self._spool = self._spool or tempfile.TemporaryFile()  # noqa: SIM115 (it lives for one round)
            if custom_id not in self._waiting:
                self._waiting[custom_id] = spooled(custom_id, call.body, call.most, self._spool)
        except OSError as error:
            raise Stopped(f"Can't write in {tempfile.gettempdir()}: {error.strerror}. Make room there.") from error
        return _WAITING
