"""Turns the call options into the `Calls` that a job uses."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Unpack

from ragtrial.call_options import CallOptions
from ragtrial.config import load_config
from ragtrial.errors import InputError
from ragtrial.models.budget import Budget
from ragtrial.models.cache import Cache
from ragtrial.models.calls import Calls
from ragtrial.models.cluster import connected


@contextmanager
def model_calls(*, batch: bool | str | Path = False, **options: Unpack[CallOptions]) -> Iterator[Calls]:
    """Read the configuration, open the cache and connect to the cluster, for the length of the block."""
    concurrency = options.get("concurrency")
    if concurrency is not None and concurrency < 1:
        raise InputError(f"--concurrency is {concurrency}. Give 1 or more.")
    config = load_config(options.get("config"))
    budget = Budget(options.get("max_cost"), options.get("max_calls"), options.get("max_tokens"))
    progress, dry_run = options.get("progress"), options.get("dry_run", False)
    batches = batch if isinstance(batch, bool) else Path(batch)
    with closing(Cache(options.get("cache"))) as cache, connected(options.get("scheduler")) as cluster:
        yield Calls(config, cache, budget, concurrency, progress, dry_run, cluster, batches)
