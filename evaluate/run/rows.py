"""Sequences of rows that need not fit in memory."""

import json
import os
import sys
import threading
import weakref
from array import array
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from tempfile import SpooledTemporaryFile, gettempdir
from typing import IO, Any, NamedTuple, TypeVar, overload

from ragtrial.errors import InputError
from ragtrial.forking import forked_map
from ragtrial.records import Row
from ragtrial.tables.cells import jsonable

from .score_index import Outcome

Result = TypeVar("Result")

_IN_MEMORY = 16 * 2**20  # bytes; more than this go to a temporary file
_PIECE = 2**20
_BLOCK = 100  # rows that a core takes at a time
_MANY_ROWS = 5000  # with fewer, more cores hardly matter


class Lazy(Sequence[Row]):
    """Rows that are made anew each time they are read."""

    def __init__(self, outcomes: Sequence[Outcome], read: Callable[[int], Row]) -> None:
        self.outcomes, self._count, self._read = outcomes, len(outcomes), read

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[Row]:
        return map(self._read, range(self._count))

    @overload
    def __getitem__(self, index: int) -> Row: ...
    @overload
    def __getitem__(self, index: slice) -> list[Row]: ...
    def __getitem__(self, index: int | slice) -> Row | list[Row]:
        chosen = range(self._count)[index]
        return list(map(self._read, chosen)) if isinstance(chosen, range) else self._read(chosen)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sequence):
            return NotImplemented
        return len(self) == len(other) and all(ours == theirs for ours, theirs in zip(self, other, strict=True))

    def __repr__(self) -> str:
        return f"<{self._count} rows>"


def changed(rows: Sequence[Row], change: Callable[[Row], Row]) -> Sequence[Row]:
    """Each row is changed as it is read, which spares a copy of them all. Like rows must gain and lose like fields."""
    return Lazy(outcomes_of(rows), lambda index: change(rows[index]))


def outcomes_of(rows: Sequence[Row]) -> Sequence[Outcome]:
    return rows.outcomes if isinstance(rows, Lazy) else [Outcome.of(row, at) for at, row in enumerate(rows)]


class Packed(NamedTuple):
    """A row as `Rows` keeps it, which another process can prepare."""

    outcome: Outcome
    line: bytes


def packed(row: Row) -> Packed:
    return Packed(Outcome.of(row, 0), _encoded(row) + b"\n")


class Rows(Lazy):
    """Rows kept as lines of JSON. It is a copy: no later change to a file can alter it."""

    def __init__(self, rows: Iterable[Row | Packed] = ()) -> None:
        outcomes: list[Outcome] = []

        def line_of(row: Row | Packed) -> bytes:
            outcome, line = row if isinstance(row, Packed) else packed(row)
            outcome.position = len(outcomes)
            outcomes.append(outcome)
            return line

        self.lines = lines = _Lines(map(line_of, rows))
        super().__init__(outcomes, lambda index: decoded(lines[index]))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (list(self),)


def by_blocks(work: Callable[[Sequence[Row]], Result], rows: Sequence[Row]) -> Iterator[Result]:
    """For work without side effects, which gets all cores if there are many rows."""
    each = forked_map if len(rows) >= _MANY_ROWS else map
    return each(lambda start: work(rows[start : start + _BLOCK]), range(0, len(rows), _BLOCK))


def changed_by_blocks(
    rows: Sequence[Row],
    change: Callable[[Sequence[Row]], Iterable[Row]],
    report: Callable[[int, int], None] = lambda done, total: None,
) -> Rows:
    def results() -> Generator[Packed, None, None]:
        for number, block in enumerate(by_blocks(lambda some: list(map(packed, change(some))), rows)):
            yield from block
            report(number * _BLOCK + len(block), len(rows))

    with closing(results()) as changed_rows:  # a kept exception must not keep other processes waiting
        return Rows(changed_rows)


class _Lines:
    def __init__(self, lines: Iterable[bytes]) -> None:
        self._file = SpooledTemporaryFile(_IN_MEMORY, buffering=_PIECE)  # noqa: SIM115
        weakref.finalize(self, _discard, self._file)
        self._starts = array("q", [0])
        self._lock = threading.Lock()
        for line in lines:
            self._write(self._file.write, line)
            self._starts.append(self._starts[-1] + len(line))
        self._write(self._file.flush)

    @staticmethod
    def _write(step: Callable[..., object], *arguments: bytes) -> None:
        try:
            step(*arguments)
        except OSError as error:
            raise InputError(
                f"Can't keep the rows in {gettempdir()}: {error.strerror}. Make room, or set TMPDIR to another folder."
            ) from error

    def __getitem__(self, index: int) -> bytes:
        return self._read(self._starts[index], self._starts[index + 1] - self._starts[index])

    def pieces(self) -> Iterator[bytes]:
        """All the lines, cut anywhere."""
        return (self._read(start, _PIECE) for start in range(0, self._starts[-1], _PIECE))

    def _read(self, start: int, size: int) -> bytes:
        if self._starts[-1] > _IN_MEMORY and sys.platform != "win32":
            return os.pread(self._file.fileno(), size, start)  # copies of this process share the file's position
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # on a full disk, closing tries the failed write again
        file.close()


def _encoded(row: Row) -> bytes:
    try:
        return row.__pydantic_serializer__.to_json(row)
    except ValueError:  # half a surrogate pair, or deeper nesting than pydantic's own writer takes
        return json.dumps(jsonable(row.model_dump()), ensure_ascii=False).encode()


def decoded(line: bytes) -> Row:
    try:
        return Row.model_validate_json(line)
    except ValueError:  # the standard reader also takes a byte order mark, and deeper nesting
        return Row.model_validate(jsonable(json.loads(line)))
