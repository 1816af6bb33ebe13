"""Reading an xlsx workbook's cells as the text that Excel shows."""

import io
import re
import warnings
from collections.abc import Iterator
from datetime import date, datetime, time
from typing import Any

from ragtrial.errors import Unreadable
from ragtrial.io import limits
from ragtrial.io.text import unix_lines
from ragtrial.tables.cells import Spoiled, jsonable
from ragtrial.tables.formats.grid import ROWS_TO_SNIFF, Naming, Placed, filled, grid_records, header_position, known
from ragtrial.tables.problems import Faults
from ragtrial.text.number_formats import unrounded

_CONTINUED = re.compile(r"(.+) \(continued \d+\)", re.DOTALL)  # the column for the rest of a text too long for a cell
_MAX_CELLS = limits.UNPACKED_BYTES // 16  # empty ones take no room in the file, but time to read

Grid = list[list[str]]


def read_workbook(data: bytes, name: str, field_of: Naming) -> tuple[str, Grid]:
    """Return a name for messages and the cells of the one visible sheet that holds the table."""
    try:
        limits.check_zip(data)
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions, which are not read
            sheets = {title: grid for title, grid in _sheets(data).items() if any(map(filled, grid))}
    except limits.OverLimit:
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each raise their own kinds
        raise Unreadable(
            "it is damaged, or not an xlsx workbook. Save it again as xlsx or CSV, or unpack it."
        ) from error
    if len(sheets) <= 1:
        return name, next(iter(sheets.values()), [])
    fits = {title: _fit(grid, field_of) for title, grid in sheets.items()}
    best = [title for title, fit in fits.items() if fit == max(fits.values())]
    if len(best) > 1:
        raise Unreadable(
            f"its sheets {', '.join(map(repr, best))} could each be the table. "
            "Hide all but one, or save that one on its own."
        )
    return f"{name} sheet '{best[0]}'", sheets[best[0]]


def workbook_records(grid: Grid, name: str, field_of: Naming, faults: Faults) -> Iterator[Placed]:
    for place, record in grid_records(lambda _: iter(grid), name, field_of, faults):
        for column in list(record):
            if (continued := _CONTINUED.fullmatch(column)) and continued[1] in record:
                record[continued[1]] = (record[continued[1]] or "") + (record.pop(column) or "") or None
        record.update({column: _unescaped(text) for column, text in record.items() if text and "_x" in text})
        yield place, record


def _fit(grid: Grid, field_of: Naming) -> tuple[bool, bool]:
    """Whether the header names a question, and whether it names two fields or more."""
    header = grid[header_position(grid, field_of) or 0][: ROWS_TO_SNIFF * 10]
    return "input" in map(field_of, header), known(header, field_of) > 1


def _sheets(data: bytes) -> dict[str, Grid]:
    sheets: dict[str, Grid] = {}
    formulas = False
    for title, cells in _rows(data, results=False):
        formulas = formulas or any(cell.data_type == "f" for cell in cells)
        sheets.setdefault(title, []).append([_cell_text(cell) for cell in cells])
    if formulas:  # openpyxl gives their results only if the file is read again.
        rows = (row for grid in sheets.values() for row in grid)
        for row, (_, cells) in zip(rows, _rows(data, results=True), strict=True):
            for at, cell in enumerate(cells):
                if isinstance(row[at], Spoiled) and (cell.value is not None or cell.data_type == "str"):
                    row[at] = _cell_text(cell)
    return sheets


def _rows(data: bytes, *, results: bool) -> Iterator[tuple[str, Any]]:
    import openpyxl

    seen = 0
    for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=results).worksheets:
        if sheet.sheet_state == "visible":
            sheet.reset_dimensions()  # some programs state them wrongly
            for number, cells in enumerate(sheet.iter_rows(), 1):
                seen += len(cells)
                if seen > _MAX_CELLS or number > limits.SHEET_ROWS:
                    raise limits.OverLimit(
                        f"it spans more than the limit of {_MAX_CELLS:,} cells or {limits.SHEET_ROWS:,} rows. "
                        "Save it as CSV."
                    )
                yield sheet.title, cells


def _cell_text(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if cell.data_type == "f":
        cause = "is a formula with no stored result. Open and save the workbook in a spreadsheet, or store it as text."
        return Spoiled(getattr(value, "text", value), cause)
    if cell.data_type == "e":
        return Spoiled(value, f"shows the spreadsheet error {value}. Format the cell as text, and enter it again.")
    if isinstance(value, str):
        return unix_lines(value)
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return unrounded(value, cell.number_format)
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
    if isinstance(value, time) and not value.second:
        return value.isoformat("minutes")
    return value.isoformat() if isinstance(value, date | time) else str(value)


def _unescaped(text: str) -> str:
    """Decode escapes such as _x000C_, which a workbook uses for the control characters that XML can't hold."""
    if isinstance(text, Spoiled):
        return text
    return unix_lines(jsonable(re.sub(r"_x([0-9A-Fa-f]{4})_", lambda found: chr(int(found[1], 16)), text)))
