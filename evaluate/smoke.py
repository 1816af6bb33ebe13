"""Chooses the rows of a smoke test."""

from collections import defaultdict
from itertools import chain, islice, zip_longest

from ragtrial.io.files import digest

from .run.rows import Rows


def spread_sample(rows: Rows, limit: int) -> Rows:
    """Take `limit` rows, one of each pattern and variant in turn. The same rows always give the same sample.

    A variant is taken only together with its original, since its loss is measured against that.
    """
    positions = {entry.id: entry.position for entry in rows.indexed}
    kinds: dict[tuple[bool, str], list[tuple[str, list[int]]]] = defaultdict(list)
    for position, row in enumerate(rows):
        if row.review != "needs_review":
            original = row.variant_of if row.is_variant and row.variant_of else row.id
            kind = (row.is_variant, (row.variant if row.is_variant else row.pattern) or row.expected)
            kinds[kind].append((digest(original), [positions.get(original, position), position]))
    turns = zip_longest(*([taken for _, taken in sorted(kinds[kind])] for kind in sorted(kinds)), fillvalue=[])
    chosen = islice(dict.fromkeys(chain.from_iterable(chain.from_iterable(turns))), limit)
    return Rows(rows[position] for position in sorted(chosen) or range(limit))
