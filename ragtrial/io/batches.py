"""Working through a stream in small batches.

A processor runs one step over many items much faster than many steps over one item, because the step's code stays in
its caches.
"""

from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")

BATCH_SIZE = 32  # larger batches hold more in memory, and gain little


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, BATCH_SIZE)):
        yield batch
