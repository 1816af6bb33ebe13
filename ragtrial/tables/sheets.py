"""Writing and reading sheets that people edit. Text is never cut or turned into a formula, number or date."""

import io
import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from tempfile import gettempdir
from typing import Any

from ragtrial.errors import InputError
from ragtrial.io import limits
from ragtrial.io.files import replacing
from ragtrial.io.text import unix_lines
from ragtrial.tables.cells import Spoiled, as_text, jsonable
from ragtrial.tables.formats.delimited import write_delimited
from ragtrial.tables.problems import Faults
from ragtrial.tables.sources import file_source

Cell = str | float

_CELL_LENGTH = 32_767  # Excel's limit, in UTF-16 units
# Characters that XML can't hold, and text that would be mistaken for their escapes.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_WIDEST, _TALLEST = 60, 12  # the widest column in characters, and the tallest row in lines


def check_sheet_name(path: Path) -> None:
    if path.suffix.lower() not in (".csv", ".xlsx"):
        raise InputError(f"{path} is not a sheet's name. End it with .xlsx or .csv.")


def write_sheet(
    path: Path,
    columns: Sequence[str],
    rows: Iterable[Mapping[str, Any]],
    *,
    choices: Mapping[str, Sequence[str]] | None = None,
    suffix: str | None = None,
) -> None:
    """CSV or xlsx, by the suffix. Lists and mappings are written as JSON. In xlsx, `choices` become drop-down lists."""
    if suffix is None:
        check_sheet_name(path)
    cells = [[_cell(row.get(column)) for column in columns] for row in rows]
    with replacing(path) as scratch:
        if (suffix or path.suffix.lower()) == ".csv":
            write_delimited(scratch, [columns, *cells])
        elif len(cells) >= limits.SHEET_ROWS:
            raise InputError(f"{len(cells):,} rows are more than a worksheet holds. Write CSV instead.")
        else:
            _write_workbook(scratch, *_split_long_cells(columns, cells), choices or {})


def read_sheet(path: Path) -> list[tuple[str, dict[str, str]]]:
    """Each row's place and its cells, as text. Empty cells and blank rows are left out."""
    faults, rows = Faults(), []
    for place, record in file_source(path)(faults):
        for column, value in record.items():
            if isinstance(value, Spoiled):
                faults.add(place, f"'{column}' {value.cause}")
        rows.append((place, {column: as_text(_cell(value)) for column, value in record.items() if value is not None}))
    faults.raise_any()
    return rows


def columns_of(path: Path) -> list[str]:
    """A sheet's column names, or an empty list if the file is not a table."""
    try:
        return next((list(record) for _, record in file_source(path)(Faults())), [])
    except InputError:
        return []


def _cell(value: Any) -> Cell:
    value = jsonable(value)
    if isinstance(value, bool | list | dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else unix_lines(value) if isinstance(value, str) else value


def _split_long_cells(columns: Sequence[str], rows: list[list[Cell]]) -> tuple[list[str], list[list[Cell]]]:
    """Split text that is too long for one cell across extra columns. Reading the sheet joins them again."""
    split = [[_pieces(cell) for cell in row] for row in rows]
    widths = [max((len(row[at]) for row in split), default=1) for at in range(len(columns))]
    header = [
        f"{column} (continued {part})" if part else column
        for column, width in zip(columns, widths, strict=True)
        for part in range(width)
    ]
    return header, [
        [piece for pieces, width in zip(row, widths, strict=True) for piece in pieces + [""] * (width - len(pieces))]
        for row in split
    ]


def _pieces(cell: Cell) -> list[Cell]:
    if not isinstance(cell, str):
        return [cell]
    text = _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", cell)
    pieces: list[Cell] = []
    start = 0
    while start < len(text) or not pieces:
        piece = text[start : start + _CELL_LENGTH].encode("utf-16-le")[: 2 * _CELL_LENGTH].decode("utf-16-le", "ignore")
        if len(text) > len(piece) and piece.isspace():  # it would be read as an empty cell
            piece = piece[: _CELL_LENGTH - 6]
            pieces.append(f"_x{ord(piece[0]):04X}_{piece[1:]}")
        else:
            pieces.append(piece)
        start += len(piece)
    return pieces


def _write_workbook(
    path: Path, header: list[str], rows: list[list[Cell]], choices: Mapping[str, Sequence[str]]
) -> None:
    from lxml.etree import SerialisationError
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Alignment, Font
    from openpyxl.utils import get_column_letter
    from openpyxl.worksheet.datavalidation import DataValidation

    book = Workbook(write_only=True)
    sheet = book.create_sheet("ragtrial")
    sheet.freeze_panes = "A2"
    wrapped, bold = Alignment(wrap_text=True, vertical="top"), Font(bold=True)
    for at, name in enumerate(header):
        letter = get_column_letter(at + 1)
        column = sheet.column_dimensions[letter]
        column.width = min(_WIDEST, max(10, len(name), *(len(str(row[at])) for row in rows)) + 2)
        column.number_format, column.alignment = "@", wrapped  # what is typed in later is text too
        if name in choices:
            listed = DataValidation(type="list", formula1=f'"{",".join(choices[name])}"', allow_blank=True)
            listed.add(f"{letter}2:{letter}{limits.SHEET_ROWS}")
            sheet.data_validations.append(listed)

    def styled(value: Cell, heading: bool) -> Any:
        cell = WriteOnlyCell(sheet, None if value == "" else value)
        cell.alignment = wrapped
        if isinstance(value, str):
            cell.number_format = "@"
            if value:
                cell.data_type = "s"  # openpyxl takes =... for a formula and #N/A for an error
        if heading:
            cell.font = bold
        return cell

    try:
        sheet.append([styled(name, True) for name in header])
        for number, row in enumerate(rows, 2):
            if any(len(str(cell)) > _WIDEST * _TALLEST for cell in row):
                # Fix the height, in points. An automatic one would fill the screen.
                sheet.row_dimensions[number].height = 15 * _TALLEST
            sheet.append([styled(cell, False) for cell in row])
        book.save(packed := io.BytesIO())
    except SerialisationError as error:  # how lxml reports a failed write to openpyxl's temporary file
        raise OSError(f"{error} in {gettempdir()}") from error
    path.write_bytes(packed.getvalue())
