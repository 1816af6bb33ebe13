"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, zip_longest
from typing import Any

from ragtrial.errors import InputError
from ragtrial.tables.columns import field_of

_DELIMITERS = ",;\t|"
_ROWS_TO_SNIFF = 30
_LARGEST_CELL = 2**31 - 1  # the default of 128 KiB is less than a row's retrieved passages can take


def read_delimited(text: str, name: str, default: str = ",") -> list[tuple[str, dict[str, Any]]]:
    """A record for each row that holds anything, without its empty cells. Rows are numbered as a spreadsheet does."""
    csv.field_size_limit(max(csv.field_size_limit(), _LARGEST_CELL))
    if declared := re.match(r'(?i)"?sep=(.)"?\n', text):  # Excel's hint, which it does not show as a row
        text, delimiter = text[declared.end() :], declared[1]
    else:
        delimiter = max(default + _DELIMITERS, key=lambda candidate: _fit(text, candidate))
    rows = _rows(text, delimiter, name)
    top = _header_position(rows)
    if top is None:
        return []
    header = _header(rows[top], f"{name} row {top + 1}")
    records = []
    for number, cells in enumerate(rows[top + 1 :], top + 2):
        if not _filled(cells) or cells == rows[top]:  # files joined end to end repeat their header
            continue
        if _filled(cells[len(header) :]):
            raise InputError(
                f"{name} row {number} has {len(cells)} cells, but the header has {len(header)}. "
                f"Put double quotes around any cell that holds {delimiter!r}."
            )
        record = {column: cell for column, cell in zip_longest(header, cells, fillvalue="") if cell.strip()}
        records.append((f"{name} row {number}", record))
    for column in header:
        if field_of(column) in ("id", "relevant_ids", "retrieved_ids"):
            _restore_whole_numbers([record for _, record in records if column in record], column)
    return records


def _restore_whole_numbers(records: list[dict[str, Any]], column: str) -> None:
    """pandas writes 7 as 7.0 throughout a column that has a gap. Beside a 7.1, a 7.0 is meant, and stays."""
    if all(re.fullmatch(r"\d+\.0", record[column]) for record in records):
        for record in records:
            record[column] = record[column].removesuffix(".0")


def _reader(text: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=strict)


def _fit(text: str, delimiter: str) -> tuple[int, int]:
    """Judged by the header alone: the cells below it are prose, full of every delimiter."""
    with suppress(csv.Error):
        rows = list(islice(_reader(text[:100_000], delimiter, strict=False), _ROWS_TO_SNIFF))
        if (top := _header_position(rows)) is not None:
            return _known(rows[top]), len(rows[top])
    return 0, 0


def _rows(text: str, delimiter: str, name: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        rows.extend(_reader(text, delimiter, strict=True))
    except csv.Error as error:
        unquoted = [line.split("\t") for line in text.split("\n")]
        if delimiter == "\t" and len({len(cells) for cells in unquoted if _filled(cells)}) == 1:
            return unquoted  # many scripts write TSV with no quoting, so a quote is just a character
        raise InputError(
            f"{name} row {len(rows) + 1} has a quoted cell that does not end properly. "
            'Close the quote, and write a quote inside a cell as "".'
        ) from error
    return rows


def _header_position(rows: list[list[str]]) -> int | None:
    """The first row that holds anything, unless it is a title or a note above a row of names that we know."""
    filled = [position for position, cells in enumerate(rows[:_ROWS_TO_SNIFF]) if _filled(cells)]
    for position in filled:
        cells = rows[position]
        if _known(cells) > 1 or (
            _known(cells) and all(_filled(row) < max(2, _filled(cells)) for row in rows[:position])
        ):
            return position
    return next((position for position, cells in enumerate(rows) if _filled(cells)), None)


def _header(cells: list[str], place: str) -> list[str]:
    names = [cell.strip() or f"column_{number}" for number, cell in enumerate(cells, 1)]
    for position, name in enumerate(names):
        if name in names[:position]:
            raise InputError(f"{place} names the column '{name}' twice. Rename or remove one.")
    return names


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def _known(cells: list[str]) -> int:
    return len({field_of(cell) for cell in cells if len(cell) < 50} - {None})
