"""The one path of every model call: look in the cache, hand the rest to an executor, store each result as it comes."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from ragtrial.config import Config
from ragtrial.files import digest
from ragtrial.models.budget import Budget
from ragtrial.models.cache import Cache
from ragtrial.models.cluster import Cluster

DEFAULT_CONCURRENCY = 8


@dataclass(frozen=True)
class Failure:
    """A call that gave nothing usable. It is never cached, and never becomes a score."""

    reason: str


# Is told the name of a step, how much of it is done, and its size.
Progress = Callable[[str, int, int], None]
# Runs requests, and yields batches of results (JSON values, or Failures) by position, as they finish.
Executor = Callable[[Sequence[Any]], Iterable[Mapping[int, Any]]]


@dataclass
class Calls:
    """What the models and judges of one job share."""

    config: Config = field(default_factory=Config)
    cache: Cache | None = field(default_factory=Cache)  # None for a system under test, which is always asked afresh
    budget: Budget = field(default_factory=Budget)
    concurrency: int | None = None  # overrides each model's and target's own
    progress: Progress | None = None
    dry_run: bool = False  # nothing is called: endpoints count what they would send, and every new call fails
    cluster: Cluster | None = None  # where parsing and local models run, if not on this machine
    batch: None = None

    def run(
        self, model: Mapping[str, Any], requests: Sequence[Any], execute: Executor, step: str, *, paid: bool = False
    ) -> list[Any]:
        """A result or a Failure for each request. `model` holds everything else that the results depend on."""
        identity = digest(model)
        keys = [digest([identity, request], 40) for request in requests]
        results = self.cache.get(set(keys)) if self.cache else {}
        if paid:
            self.budget.record_cached(len(results))
        missing = {key: request for key, request in zip(keys, requests, strict=True) if key not in results}
        if missing and self.dry_run and not paid:
            results |= dict.fromkeys(missing, Failure("dry run"))
        elif missing:
            order, done = list(missing), 0
            self.report(step, done, len(order))
            for batch in execute(list(missing.values())):
                finished = {order[position]: result for position, result in batch.items()}
                if self.cache:
                    self.cache.put({key: value for key, value in finished.items() if not isinstance(value, Failure)})
                results |= finished
                done += len(finished)
                self.report(step, done, len(order))
        return [results[key] for key in keys]

    def settle_batches(self, ask_everything: Callable[[], object]) -> None:
        """With --batch, get every reply that the function asks for into the cache. It is called once for each round."""

    def report(self, step: str, done: int, total: int) -> None:
        if self.progress:
            self.progress(step, done, total)
