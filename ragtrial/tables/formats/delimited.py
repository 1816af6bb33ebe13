"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import count, islice
from pathlib import Path

from ragtrial.io import limits
from ragtrial.io.text import TextFile
from ragtrial.tables.formats.grid import ROWS_TO_SNIFF, Naming, Placed, filled, grid_records, header_position, known
from ragtrial.tables.problems import Faults

_DELIMITERS = ",;\t|"
# A spreadsheet would run such a cell as a formula. It is written behind an apostrophe, which reading takes off again.
_FORMULA = re.compile(r"['\s]*+[=+\-@＝＋－＠]")


def write_delimited(path: Path, rows: Iterable[Sequence[str | float]]) -> None:
    """Write CSV with the byte order mark that Excel needs. Text is quoted, so no other delimiter can split it."""
    with path.open("w", encoding="utf-8-sig", newline="") as file:
        csv.writer(file, quoting=csv.QUOTE_NONNUMERIC).writerows(
            [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row] for row in rows
        )


def read_delimited(text: TextFile, name: str, default: str, field_of: Naming, faults: Faults) -> Iterator[Placed]:
    # The default of 128 KiB is less than a row's retrieved passages can take.
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_BYTES))
    declared = re.match(r'(?i)"?sep=(.)"?\n', text.head)  # Excel's hint, which it does not show as a row
    delimiter = declared[1] if declared else max(default + _DELIMITERS, key=lambda it: _fit(text.head, it, field_of))

    def lines() -> Iterator[str]:
        return islice(text.lines(), bool(declared), None)

    def quoted(faults: Faults) -> Iterator[list[str]]:
        return _rows(lines(), delimiter, name, faults)

    def unquoted(faults: Faults) -> Iterator[list[str]]:
        return (line.removesuffix("\n").split("\t") for line in lines())

    read = quoted
    if delimiter == "\t":  # many scripts write TSV with no quoting, so that a quote is just a character
        broken = Faults()
        for _ in quoted(broken):
            if broken:
                break
        if broken and len({len(cells) for cells in unquoted(broken) if filled(cells)}) == 1:
            read = unquoted
    return grid_records(read, name, field_of, faults, f"Put double quotes around any cell that holds {delimiter!r}.")


def _fit(head: str, delimiter: str, field_of: Naming) -> tuple[int, int]:
    """Score a delimiter by the header row that it gives. The rows below are prose, which contains every delimiter."""
    with suppress(csv.Error):
        rows = list(islice(csv.reader(io.StringIO(head), delimiter=delimiter, skipinitialspace=True), ROWS_TO_SNIFF))
        if (top := header_position(rows, field_of)) is not None:
            return known(rows[top], field_of), filled(rows[top]) * (ROWS_TO_SNIFF - top)
    return 0, 0


def _rows(lines: Iterator[str], delimiter: str, name: str, faults: Faults) -> Iterator[list[str]]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    for number in count(1):
        line = reader.line_num
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            lost = reader.line_num > line + 1  # The quote ran over several lines, so the next row can't be found.
            faults.add(
                f"{name} row {number}",
                'has a quoted cell that does not end properly. Close the quote, and write a quote inside a cell as "".'
                + (" The rows after it could not be checked." if lost else ""),
            )
            if lost:
                return
            cells = []
        yield [cell[1:] if cell[:1] == "'" and _FORMULA.match(cell) else cell for cell in cells]
