"""Converting the rows of cells in a CSV file or a worksheet to records."""

import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import chain, islice, zip_longest
from typing import Any

from ragtrial.errors import InputError
from ragtrial.tables.problems import Faults

Placed = tuple[str, dict[str, Any]]  # A record's place in its file, and the record.
Naming = Callable[[str], str | None]  # the field that a column stands for

ROWS_TO_SNIFF = 30
_ID_FIELDS = ("id", "relevant_ids", "retrieved_ids")


class GridRecord(dict[str, Any]):
    """A record from a format that has no null, where None stands for an empty cell."""


def grid_records(
    read: Callable[[Faults], Iterator[list[str]]], name: str, field_of: Naming, faults: Faults, overflow: str = ""
) -> Iterator[Placed]:
    """Yield a record for each non-empty row, with None for empty cells, numbered as a spreadsheet shows it.

    If `overflow` is given, a cell beyond the header's last column is an error, and `overflow` is the advice shown.
    Otherwise the cell starts a new column.
    """
    rows = read(faults)
    first = list(islice(rows, ROWS_TO_SNIFF))
    while first and not any(map(filled, first)) and (more := list(islice(rows, max(len(first), ROWS_TO_SNIFF)))):
        first += more
    top = header_position(first, field_of)
    if top is None:
        return
    header = _header(first[top], f"{name} row {top + 1}")
    unnamed = {column for column, cell in zip(header, first[top], strict=True) if not cell.strip()}
    id_columns = [(at, column, field_of(column)) for at, column in enumerate(header) if field_of(column) in _ID_FIELDS]

    @cache
    def has_fractions(at: int) -> bool:
        cells = (row[at] for row in read(Faults()) if len(row) > at)
        return any(re.fullmatch(r"\s*\d+[.,]0*[1-9]\d*\s*", cell) for cell in cells)

    for number, cells in enumerate(chain(first[top + 1 :], rows), top + 2):
        if not filled(cells) or _repeats_header(cells, first[top]):
            continue
        if len(cells) > len(header) and filled(cells[len(header) :]):
            if overflow:
                cause = f"has {len(cells)} cells, but the header has {len(header)}. {overflow}"
                faults.add(f"{name} row {number}", cause)
                continue
            added = [f"column_{position + 1}" for position in range(len(header), len(cells))]
            header, unnamed = header + added, unnamed.union(added)
        record = {
            column: cell if cell and not cell.isspace() else None
            for column, cell in zip_longest(header, cells[: len(header)])
            if column not in unnamed or (cell and not cell.isspace())
        }
        for at, column, field in id_columns:
            # Spreadsheets and pandas write 7 as 7.0. If the column also has a 7.1, the 7.0 is real and is kept.
            pattern = r"\s*(\d+)[.,]0+\s*" if field == "id" else r"\s*(\d+)\.0+\s*"
            whole = re.fullmatch(pattern, record.get(column) or "")
            if whole and not has_fractions(at):
                record[column] = whole[1]
        yield f"{name} row {number}", GridRecord(record)


def header_position(rows: Sequence[list[str]], field_of: Naming) -> int | None:
    """Find the header row: the first non-empty one, unless that is a title above a row of known column names."""
    used = [position for position, cells in enumerate(rows) if filled(cells)]
    for position in used[:ROWS_TO_SNIFF]:
        cells = rows[position]
        names = known(cells, field_of)
        if names > 1 or (names and all(filled(row) < max(2, filled(cells)) for row in rows[:position])):
            return position
    # No row has a known column name. Skip rows with a single cell, which are probably titles.
    return next((position for position in used if filled(rows[position]) > 1), used[0] if used else None)


def filled(cells: Sequence[str]) -> int:
    """Count the non-blank cells."""
    return sum(1 for cell in cells if cell and not cell.isspace())


def known(cells: Sequence[str], field_of: Naming) -> int:
    """Count the different fields that these cells name."""
    return len({field_of(cell) for cell in cells if len(cell) < 200} - {None})


def _repeats_header(cells: list[str], header: list[str]) -> bool:
    """True if the row is the header again, as in files that were concatenated."""
    return cells[1:] == header[1:] and cells[0].lstrip("\ufeff").strip('"') == header[0]


def _header(cells: list[str], place: str) -> list[str]:
    names = [cell.strip() or f"column_{number}" for number, cell in enumerate(cells, 1)]
    if len(set(names)) < len(names):
        twice = next(name for position, name in enumerate(names) if name in names[:position])
        raise InputError(f"{place} names the column '{twice}' twice. Rename or remove one.")
    return names
