"""Sequences of rows that need not fit in memory."""

import json
import threading
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any, overload

from ragtrial.errors import InputError
from ragtrial.io.batches import batches
from ragtrial.records import ADDED_FIELDS, ADDED_ROW_FIELDS, Row, upgraded
from ragtrial.tables.cells import jsonable

from .score_index import IndexedRow

_MEMORY_BYTES = 16 * 2**20  # more than this goes to a temporary file
_BUFFER_BYTES = 2**20
_READ_AHEAD_BYTES = 2**16  # rows are mostly read in order


class LazyRows(Sequence[Row]):
    """Rows that are built each time they are read. Only their index stays in memory."""

    def __init__(self, indexed: Sequence[IndexedRow], read: Callable[[Sequence[int]], list[Row]]) -> None:
        """`read` builds the rows at some positions."""
        self.indexed, self._read = indexed, read

    def __len__(self) -> int:
        return len(self.indexed)

    def __iter__(self) -> Iterator[Row]:
        return self.at(range(len(self)))

    def at(self, positions: Iterable[int]) -> Iterator[Row]:
        """The rows at these positions, built a batch at a time."""
        return chain.from_iterable(map(self._read, batches(positions)))

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        chosen = range(len(self))[index]
        return self._read(chosen) if isinstance(chosen, range) else self._read([chosen])[0]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(ours == theirs for ours, theirs in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<{len(self)} rows>"


def lazy_map(change: Callable[[Row], Row], rows: Sequence[Row]) -> Sequence[Row]:
    """Apply `change` to each row when it is read, instead of copying all the rows.

    The index is not rebuilt, so rows that had the same fields filled must still have the same fields filled afterwards.
    """
    return LazyRows(index_of(rows), lambda positions: list(map(change, [rows[at] for at in positions])))


def index_of(rows: Sequence[Row]) -> Sequence[IndexedRow]:
    return rows.indexed if isinstance(rows, LazyRows) else [IndexedRow.of(row, at) for at, row in enumerate(rows)]


class Rows(LazyRows):
    """A private copy of some rows, kept as lines of JSON in memory or, when large, in a temporary file."""

    def __init__(self, rows: Iterable[Row] = ()) -> None:
        self.lines = lines = _LineFile()
        self._index: list[IndexedRow] = []
        super().__init__(self._index, lambda positions: [decode_row(lines[at]) for at in positions])
        for batch in batches(rows):
            self._extend(batch)
        lines.flush()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)

    def edited(self, needs_edit: Callable[[bytes], object], edit: Callable[[Row], Row]) -> "Rows":
        """These rows, with `edit` applied to each whose line of JSON passes `needs_edit`. No other row is parsed."""
        chosen = {position for position in range(len(self)) if needs_edit(self.lines[position])}
        if not chosen:
            return self
        copy = Rows()
        for position, entry in enumerate(self._index):
            if position in chosen:
                copy._extend([edit(self[position])])
            else:
                copy._index.append(entry)
                copy.lines.append(self.lines[position])
        copy.lines.flush()
        return copy

    def _extend(self, rows: Sequence[Row]) -> None:
        self._index += [IndexedRow.of(row, position) for position, row in enumerate(rows, len(self._index))]
        for row in rows:
            self.lines.append(_encode_row(row) + b"\n")


class _LineFile:
    """Lines that are first appended and then read by position."""

    def __init__(self) -> None:
        self._file = SpooledTemporaryFile(_MEMORY_BYTES, buffering=_READ_AHEAD_BYTES)  # noqa: SIM115
        weakref.finalize(self, _close, self._file)
        self._starts = array("q", [0])
        self._unwritten = bytearray()
        self._lock = threading.Lock()

    def append(self, line: bytes) -> None:
        self._starts.append(self._starts[-1] + len(line))
        self._unwritten += line
        if len(self._unwritten) >= _BUFFER_BYTES:
            self.flush()

    def flush(self) -> None:
        try:
            self._file.write(self._unwritten)
            self._file.flush()
        except OSError as error:
            raise InputError(
                f"Can't keep the rows in {gettempdir()}: {error.strerror}. Make room, or set TMPDIR to another folder."
            ) from error
        self._unwritten.clear()

    def __getitem__(self, position: int) -> bytes:
        return self._read(self._starts[position], self._starts[position + 1] - self._starts[position])

    def pieces(self) -> Iterator[bytes]:
        """The whole file, in pieces that may end in the middle of a line."""
        return (self._read(start, _BUFFER_BYTES) for start in range(0, self._starts[-1], _BUFFER_BYTES))

    def _read(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


def _close(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries the failed write again
        file.close()


def _encode_row(row: Row) -> bytes:
    try:
        return row.__pydantic_serializer__.to_json(row)
    except ValueError:  # half a surrogate pair, or deeper nesting than pydantic's own writer accepts
        return json.dumps(jsonable(row.model_dump()), ensure_ascii=False).encode()


def decode_row(line: bytes) -> Row:
    with suppress(ValueError):  # the standard parser also accepts a byte order mark, and deeper nesting
        row = Row.model_validate_json(line)
        if row.model_fields_set >= ADDED_FIELDS or row.model_fields_set.isdisjoint(ADDED_ROW_FIELDS):
            return row
    record = jsonable(json.loads(line))
    return Row.model_validate(upgraded(record) if isinstance(record, dict) else record)
