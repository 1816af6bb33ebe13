"""Runs every model call: look in the cache, pass the rest to an executor, and store each result as it comes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeVar

from ragtrial.call_options import Progress
from ragtrial.config import Config
from ragtrial.io.files import digest
from ragtrial.io.threads import pause
from ragtrial.models.budget import Budget
from ragtrial.models.cache import Cache
from ragtrial.models.cluster import Cluster

Result = TypeVar("Result")
DEFAULT_CONCURRENCY = 8


@dataclass(frozen=True)
class Failure:
    """A call that gave nothing usable. It is never cached, and never becomes a score."""

    reason: str


DRY_RUN = Failure("dry run")

# Runs requests, and yields batches of results (JSON values, or Failures) by position, as they finish.
Executor = Callable[[Sequence[Any]], Iterable[Mapping[int, Any]]]


class Queue(Protocol):
    """The calls to one model that wait for a batch."""

    def submit(self) -> bool:
        """Submit the waiting calls, and return whether there were any."""

    def collect(self) -> None: ...

    def close(self) -> None: ...


@dataclass
class Calls:
    """The state that a job's models and judges share: configuration, cache, budget and cluster."""

    config: Config = field(default_factory=Config)
    cache: Cache | None = field(default_factory=Cache)  # None for a system under test, which is always asked afresh
    budget: Budget = field(default_factory=Budget)
    concurrency: int | None = None  # overrides each model's and target's own
    progress: Progress | None = None
    dry_run: bool = False  # nothing is called: endpoints count what they would send, and every new call fails
    cluster: Cluster | None = None  # where parsing and local models run, if not on this machine
    batch: bool | Path = False  # True sends endpoint calls to the Batch API; a path, to files in that folder
    queues: list[Queue] = field(default_factory=list)
    # The endpoint models loaded so far, by spec, so that a model that is used twice shares its rate limits.
    endpoints: dict[str, Any] = field(default_factory=dict, init=False)

    def run(
        self,
        model: Mapping[str, Any],
        requests: Sequence[Any],
        execute: Executor,
        step: str,
        *,
        accept: Callable[[Any, Any], bool] | None = None,
        paid: bool = False,
    ) -> list[Any]:
        """A result or a Failure for each request. `model` holds everything else that the results depend on.

        `accept` gets each request with its cached result, and returns False to have it run again. A `paid` executor
        also runs in a dry run, to estimate the cost.
        """
        keys = _keys(model, requests)
        wanted = dict(zip(keys, requests, strict=True))
        cached = self.cache.get(wanted) if self.cache and wanted else {}
        results = {key: value for key, value in cached.items() if not accept or accept(wanted[key], value)}
        missing = [key for key in wanted if key not in results]
        if self.dry_run and not paid:
            results |= dict.fromkeys(missing, DRY_RUN)
        elif missing:
            done = 0
            self.report(step, done, len(missing))
            for batch in execute([wanted[key] for key in missing]):
                finished = {missing[position]: result for position, result in batch.items()}
                if self.cache and (
                    good := {k: value for k, value in finished.items() if not isinstance(value, Failure)}
                ):
                    self.cache.put(good)
                results |= finished
                done += len(finished)
                self.report(step, done, len(missing))
                if not paid:  # a paid executor handles cancellation itself, and first yields what was paid for
                    pause()
        return [results[key] for key in keys]

    def cached(self, model: Mapping[str, Any], requests: Sequence[Any]) -> list[Any]:
        """The cached result, or None, for each request."""
        keys = _keys(model, requests)
        found = self.cache.get(keys) if self.cache else {}
        return [found.get(key) for key in keys]

    def with_current_models(self, work: Callable[[], Result]) -> Result:
        """Run `work`, and repeat it if it used cached replies of a model that the endpoint has since replaced.

        Replies of the current model then come from the cache, so only the others are paid for.
        """
        while True:
            result = work()
            if not sum(endpoint.drop_outdated() for endpoint in self.endpoints.values()):
                return result

    def settle_batches(self, ask_everything: Callable[[], object]) -> None:
        """With --batch, get every reply that the function asks for into the cache.

        The function runs once per round, as one reply can lead to another call: a repair, or the next window.
        """
        if not self.batch or self.dry_run:
            return
        while True:
            ask_everything()
            if not (submitted := [queue for queue in self.queues if queue.submit()]):
                break
            for queue in submitted:
                queue.collect()
        for queue in self.queues:
            queue.close()

    def report(self, step: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(step, done, total)


def _keys(model: Mapping[str, Any], requests: Sequence[Any]) -> list[str]:
    identity = digest(model)
    return [digest([identity, request], 40) for request in requests]
