"""Reading XLSX and CSV files. A list of questions and answers becomes sections, and any other sheet becomes tables."""

import csv
import io
import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby, pairwise
from typing import Any

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.html_elements import parse_html, text_of
from ragtrial.corpus.readers.jsonl import is_html
from ragtrial.corpus.readers.markdown_writer import (
    Cell,
    cell_text,
    gap_warnings,
    joined,
    not_a_heading,
    one_line,
    table_blocks,
)
from ragtrial.corpus.readers.notation import Kind, Span, running_text
from ragtrial.corpus.readers.plain_text import read_plain
from ragtrial.corpus.readers.symbols import in_unicode
from ragtrial.errors import Unreadable
from ragtrial.io import limits
from ragtrial.io.text import unix_lines
from ragtrial.text.blocks import GAP
from ragtrial.text.display import first_few
from ragtrial.text.number_formats import shown

Grid = Sequence[Sequence[Cell]]

_QUESTIONS = {"question", "questions", "q", "faq", "frage", "pregunta", "pergunta", "domanda", "質問", "问题"}
_ANSWERS = {"answer", "answers", "a", "antwort", "réponse", "respuesta", "resposta", "risposta", "回答", "答案"}
# The columns of test sets, runs and review sheets, which hold questions about the documents and are none themselves.
_TEST_COLUMN = re.compile(
    r"(?:.* )?(?:contexts?|passages|evidence|verdict|pattern|ground truths?)"
    r"|(?:expected|retrieved|relevant|reference) .*"
)
_LABEL_SHEET = {"id", "note", "key"}
_ASKED = {*_QUESTIONS, "input", "user input", "query"}
_ANSWER_COLUMNS = {"reference", "expected", "output", "actual output", "response"}
_PERIOD = r"(?:FY ?|[QH][1-4] )?(?:19|20)\d\d|[QH][1-4]"  # Heads a column, though it has digits.
_LONGEST_HEADING = 6  # words
_MOST_ROWS = 500  # A longer table is taken for data.
_MOST_ADDRESSES = 10  # A table with more email addresses is taken for a list of people.
_SCRIPTS: dict[str, Kind] = {"superscript": "raised", "subscript": "lowered"}


def read_csv(data: bytes) -> Content:
    decoded = read_plain(data)
    declared = re.match(r'(?i)"?sep=(.)"?\n', decoded.text)  # Excel's hint, which it does not show as a row
    source = decoded.text[declared.end() if declared else 0 :]
    if fenced := re.fullmatch(r"(?s)```\w*\n(.*\n)```\s*", source):  # as copied from a chat
        source = fenced[1]
    csv.field_size_limit(max(csv.field_size_limit(), limits.TEXT_BYTES))
    rows: list[list[str]] = []
    try:
        delimiter = declared[1] if declared else max("\t;,|", key=lambda each: _fit(source, each))
        rows += csv.reader(io.StringIO(source), delimiter=delimiter, skipinitialspace=True, strict=True)
    except csv.Error as error:
        raise Unreadable(
            f"a cell in row {len(rows) + 1} starts with a quote but does not end with one. "
            'Quote the whole cell, and write a quote in it as "".'
        ) from error
    limits.check_cells(sum(map(len, rows)))
    uneven = []
    for number, width in list(_too_wide(rows)):  # Nothing says which column its cells belong to.
        rows[number - 1] = [GAP] * width
        uneven.append(number)
    grid = [[Cell(text.strip()) for text in row] for row in rows]
    notes = [f"left out row {first_few(uneven)}: it has more cells than the header. Quote its text."] if uneven else []
    return Content(joined(_blocks(grid)), warnings=decoded.warnings + notes, is_data=_is_data(grid))


def _too_wide(rows: list[list[str]]) -> Iterator[tuple[int, int]]:
    """Yield the number of each row with more cells than its header, and the header's width.

    After a blank line, two rows of one width begin a new table, as below the details of an export.
    """
    width = 0
    for at, row in enumerate(rows):
        begins_table = at and not rows[at - 1] and [len(row)] == list(map(len, rows[at + 1 : at + 2]))
        if sum(map(bool, row)) > 1 and (not width or begins_table):
            width = len(row)
        elif width and any(row[width:]):
            yield at + 1, width


def _fit(source: str, delimiter: str) -> int:
    """Count the first rows that this delimiter splits into as many cells as the first one that it splits at all."""
    widths = [len(row) for row in csv.reader(io.StringIO(source[:20_000]), delimiter=delimiter) if row][:50]
    header = next((width for width in widths[:3] if width > 1), 0)
    return widths.count(header) + len(widths) * (widths[:1] == [header])


def read_xlsx(data: bytes) -> Content:
    import openpyxl

    try:
        limits.check_zip(data)
        with warnings.catch_warnings(action="ignore"):  # about extensions, which are not read
            book = openpyxl.load_workbook(io.BytesIO(data), data_only=True, rich_text=True)
            formulas = openpyxl.load_workbook(io.BytesIO(data))
        visible = [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]
        grids = {sheet.title: _grid(sheet, formulas[sheet.title]) for sheet in visible}
    except (limits.OverLimit, MemoryError):
        raise
    except Exception as error:  # zipfile, the XML parser and openpyxl each raise their own kinds
        raise Unreadable("it is damaged, locked or no XLSX file. Save a copy as .xlsx without a password.") from error
    sections = {name: blocks for name, grid in grids.items() if (blocks := list(_blocks(grid)))}
    text = joined(block for name, blocks in sections.items() for block in (f"# {name}", *blocks))
    partly = [sheet.title for sheet in book.worksheets if sheet not in visible or any(_hidden(sheet))]
    notes = [f"hidden sheets, rows or columns are left out: see {first_few(partly)}."] if partly else []
    if ruled := [sheet.title for sheet in visible if _strikes_by_rule(sheet)]:
        notes.append(f"cells that conditional formatting strikes out are read: see {first_few(ruled)}. Delete them.")
    return Content(text, warnings=notes + gap_warnings(text), is_data=any(map(_is_data, grids.values())))


def _strikes_by_rule(sheet: Any) -> bool:
    rules = (rule for area in sheet.conditional_formatting for rule in area.rules)
    return any(rule.dxf and rule.dxf.font and rule.dxf.font.strike for rule in rules)


def _hidden(sheet: Any) -> tuple[set[int], set[int]]:
    """The numbers of the hidden rows, and of the hidden columns."""
    columns = (range(each.min, each.max + 1) for each in sheet.column_dimensions.values() if each.hidden)
    return {number for number, row in sheet.row_dimensions.items() if row.hidden}, set().union(*columns)


def _grid(sheet: Any, formulas: Any) -> Grid:
    limits.check_cells(sheet.max_row * sheet.max_column)
    cells = [
        [Cell(_text(cell, formulas[cell.coordinate]), bool(cell.font.b)) for cell in row] for row in sheet.iter_rows()
    ]
    rows, columns = _hidden(sheet)
    for area in sheet.merged_cells.ranges:
        first = cells[area.min_row - 1][area.min_col - 1]
        left = min(set(range(area.min_col, area.max_col + 1)) - columns, default=0)
        for row, column in area.cells:
            cells[row - 1][column - 1] = replace(first, continues=column > left)
    return [
        [cell for column, cell in enumerate(row, 1) if column not in columns]
        for number, row in enumerate(cells, 1)
        if number not in rows
    ]


def _text(cell: Any, formula: Any) -> str:
    if cell.data_type == "e" or (cell.value is None and formula.data_type == "f" and cell.data_type == "n"):
        return GAP  # an error, or a formula whose result was never stored
    if isinstance(cell.value, list):  # text with several kinds of formatting
        spans = [_span(str(part), getattr(part, "font", cell.font)) for part in cell.value]
    else:
        spans = [_span(shown(cell.value, cell.number_format), cell.font)]
    return unix_lines(running_text(spans).replace("_x000D_", "\r")).strip()


def _span(text: str, font: Any) -> Span:
    name = font.rFont if hasattr(font, "rFont") else font.name
    return Span(in_unicode(text, name), "struck" if font.strike else _SCRIPTS.get(font.vertAlign, "plain"))


def _names(row: Sequence[Cell]) -> list[str]:
    return [one_line(re.sub(r"[\W_]", " ", cell.text.lower())) for cell in row]


def _is_data(grid: Grid) -> bool:
    """Whether the sheet holds test questions or records, such as orders, and so is no part of a knowledge base."""
    headers = [set(names) for names in map(_names, grid[:5]) if _ASKED.intersection(names)]
    if any(names >= _LABEL_SHEET or any(map(_TEST_COLUMN.fullmatch, names)) for names in headers):
        return True
    if _faq_header(grid):
        return False
    is_questions = any(names & _ANSWER_COLUMNS or names <= {*_ASKED, "id", ""} for names in headers)
    addresses = {cell.text for row in grid for cell in row if re.fullmatch(r"[^\s@]+@[^\s@]+", cell.text)}
    return is_questions or len(grid) > _MOST_ROWS or len(addresses) > _MOST_ADDRESSES


def _faq_header(grid: Grid) -> tuple[int, int, int] | None:
    """The position of a header row that names questions and answers, and the positions of those two columns."""
    for top, names in enumerate(map(_names, grid[:5])):
        asked, answered = ([at for at, name in enumerate(names) if name in kind] for kind in (_QUESTIONS, _ANSWERS))
        if len(asked) == len(answered) == 1:
            return top, asked[0], answered[0]
    return None


def _blocks(grid: Grid) -> Iterator[str]:
    if not (found := _faq_header(grid)):
        yield from _tables(grid)
        return
    top, question, answer = found
    yield from _tables(grid[:top])
    for row in grid[top + 1 :]:
        texts = {at: cell.text for at, cell in enumerate(row) if cell.text and not cell.continues}
        if len(texts) == 1 and min(texts) < min(question, answer):  # It names the questions below, not the one above.
            yield f"# {one_line(texts.popitem()[1])}"
        if question in texts:
            yield f"## {one_line(texts.pop(question))}"
        if text := texts.pop(answer, ""):
            yield text_of(parse_html(text)).strip() if is_html(text) else not_a_heading(text)
        # Other columns, such as a plan or a region, may say when the answer holds.
        if texts:
            yield "; ".join(f"{grid[top][at].text}: {one_line(text)}".removeprefix(": ") for at, text in texts.items())


def _tables(grid: Grid) -> Iterator[str]:
    """Write a sheet's tables. Rows of one cell above a table are its caption."""
    for rows in (part for table in _split(grid) for part in _side_by_side(table)):
        start = next((at for at, row in enumerate(rows) if not _is_caption(row, rows[at + 1 : at + 2])), len(rows))
        yield from (not_a_heading(_own(row)[0]) for row in rows[:start])
        yield from table_blocks(rows[start:])


def _split(grid: Grid) -> list[Grid]:
    """Split a sheet at blank rows, unless a table goes on below them."""
    tables: list[list[Sequence[Cell]]] = []
    for run in (run for is_filled, run in groupby(grid, lambda row: bool(_own(row))) if is_filled):
        rows: list[Sequence[Cell]] = [[replace(cell, text=cell_text([cell.text])) for cell in row] for row in run]
        if tables and _goes_on(tables[-1], rows):
            tables[-1] += rows
        else:
            tables.append(rows)
    return [*tables]


def _goes_on(table: Grid, rows: Grid) -> bool:
    """True if the rows have the same kinds of values as the table's last row, and no header of their own."""
    has_sections = any(len(_own(row)) == 1 < len(_own(above)) for above, row in pairwise(table))
    if has_sections and len(_own(rows[0])) == 1 < len(rows):  # the name of the next section
        rows = rows[1:]
    kinds, above = _kinds(rows[0]), _kinds(table[-1])
    is_bold = all(cell.is_header for cell in rows[0] if cell.text)
    has_sentence = any(len(text.split()) > _LONGEST_HEADING for text in _own(rows[0]))
    if has_sentence and not is_bold and list(map(bool, kinds)) == list(map(bool, above)):
        return True  # No header has a sentence, and one may hold a figure or not.
    if kinds != above:
        return False
    has_figures = "0" in kinds and not all(re.fullmatch(_PERIOD, text) for text in _own(rows[0])[1:])
    return len(rows) == 1 or (has_figures and not is_bold)


def _side_by_side(rows: Grid) -> Iterator[Grid]:
    """Split at a blank column that stands between two tables, and is not just a space within one.

    Each side must have two columns, and the sides must repeat their header or end in different rows.
    """
    width = max(map(len, rows))
    used = [any(row[at].text for row in rows if at < len(row)) for at in range(width)]
    for at in range(2, width - 2):
        if used[at - 2 : at] == [True, True] and not used[at] and sum(used[at:]) > 1:
            left, right = ([part for row in rows if _own(part := row[side])] for side in (slice(at), slice(at, None)))
            if _are_apart(*([_own(row) for row in side if len(_own(row)) > 1] for side in (left, right))):
                yield left
                yield from _side_by_side(right)
                return
    yield rows


def _are_apart(left: list[list[str]], right: list[list[str]]) -> bool:
    has_labels = len(right) > 1 and all(re.search(r"[^\W\d]", row[0]) for row in right)
    is_keyed = has_labels and len({row[0] for row in right}) == len(right)
    return bool(left) and is_keyed and (len(left) != len(right) or left[0][0] == right[0][0])


def _kinds(row: Sequence[Cell]) -> list[str]:
    return ["0" if re.search(r"\d", cell.text) else "a" if cell.text else "" for cell in row]


def _own(row: Sequence[Cell]) -> list[str]:
    return [cell.text for cell in row if cell.text and not cell.continues]


def _is_caption(row: Sequence[Cell], below: Grid) -> bool:
    """True for a row of one cell, unless it is a header that stands to the right of the row labels below it."""
    return len(_own(row)) == 1 and all(_indent(row) <= _indent(each) for each in below)


def _indent(row: Sequence[Cell]) -> int:
    return next(at for at, cell in enumerate(row) if cell.text and not cell.continues)
