"""Importing a large JSONL file on all cores, each part as a table of its own."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.forking import forked_map
from ragtrial.io import limits
from ragtrial.tables.column_map import ColumnMap, Pairs
from ragtrial.tables.formats.grid import Placed
from ragtrial.tables.formats.json_file import strict_record
from ragtrial.tables.load import Table, table_of

from .run.rows import Packed, Rows, packed

_PART = 2**19  # bytes
_FEWEST_PARTS = 8
Part = tuple[Table, list[Packed]]


class _NotApart(Exception):
    """The parts can't be read apart."""


def import_in_parts(path: Path, mapping: Pairs) -> Table | None:
    """None for a small file, and wherever a fault or one part's bearing on another calls for reading it in order."""
    size = path.stat().st_size if path.suffix == ".jsonl" and path.is_file() else 0
    if not _FEWEST_PARTS * _PART <= size <= limits.TABLE_BYTES:
        return None
    try:
        with closing(forked_map(partial(_part, path, mapping), range(0, size, _PART))) as parts:
            first = next(filter(None, parts), None)
            return first and replace(first[0], rows=Rows(_joined(first[0], chain([first], filter(None, parts)))))
    except (_NotApart, InputError, OSError):
        return None


def _joined(first: Table, parts: Iterable[Part]) -> Iterator[Packed]:
    ids: set[str] = set()
    for table, rows in parts:
        own = {row.outcome.id for row in rows}
        if replace(table, columns=set(table.columns)) != replace(first, columns=set(first.columns)) or own & ids:
            raise _NotApart
        ids |= own
        yield from rows


def _part(path: Path, mapping: Pairs, start: int) -> Part | None:
    """None where a long line leaves no row to begin in it."""
    if not (records := list(_records(path, start))):
        return None
    table = table_of(lambda _: iter(records), path.name, ColumnMap(mapping))
    return replace(table, rows=()), list(map(packed, table.rows))


def _records(path: Path, start: int) -> Iterator[Placed]:
    with path.open("rb", buffering=_PART) as file:
        if start:
            file.seek(start - 1)
            file.readline(limits.TEXT_BYTES)
        while (offset := file.tell()) < start + _PART and (line := file.readline(limits.TEXT_BYTES)):
            if (record := strict_record(line)) is not None and b"\r" not in line[:-2]:
                yield f"byte {offset}", record
            elif not line.isspace():
                raise _NotApart
