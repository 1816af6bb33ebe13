"""What every job that calls models sets up first."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ragtrial.config import load_config
from ragtrial.errors import InputError
from ragtrial.models.budget import Budget
from ragtrial.models.cache import Cache
from ragtrial.models.calls import Calls, Progress
from ragtrial.models.cluster import connected


@contextmanager
def model_calls(
    *,
    config: str | Path | None = None,
    cache: str | Path | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    scheduler: str | None = None,
    batch: bool | str | Path = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Iterator[Calls]:
    if concurrency is not None and concurrency < 1:
        raise InputError(f"--concurrency is {concurrency}. Give 1 or more.")
    settings, budget = load_config(config), Budget(max_cost, max_calls, max_tokens)
    batches = batch if isinstance(batch, bool) else Path(batch)
    with closing(Cache(cache)) as store, connected(scheduler) as cluster:
        yield Calls(settings, store, budget, concurrency, progress, dry_run, cluster, batches)
