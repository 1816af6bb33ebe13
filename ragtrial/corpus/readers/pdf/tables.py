"""Finding tables, which a PDF holds only as words that line up."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from ragtrial.corpus.readers.pdf.text_runs import Piece

Stack = list[Piece]  # The lines of one cell.
Column = tuple[float, float]  # Its left and right edges.

_MOST_LINES = 8  # In a cell. More lines make a column of the page.
_MOST_COLUMNS = 40
_CLAUSE = re.compile(r"\d{1,2}(?:\.\d{1,2})+|\(?(?:[ivx]+|[A-Z])[.)]")


@dataclass
class Table:
    columns: list[Column]
    rows: list[list[Stack]] = field(default_factory=list)

    def take(self, row: Sequence[Stack]) -> bool:
        """Add the row if each of its cells falls under a column of its own."""
        columns = self.columns
        first = _extent(row[0])
        room = 0 if _place(_extent(row[1]), columns) == 0 else row[0][0].size * 4
        has_blank_corner = len(self.rows) == 1 and first[1] + room < columns[0][0]
        if has_blank_corner:
            columns = [first, *columns]
        places = _places([_extent(cell) for cell in row], columns)
        if len(set(places)) < len(places):
            return False
        if has_blank_corner:
            self.rows[0].insert(0, [])
        cells = dict(zip(places, row, strict=True))
        self.rows.append([cells.get(place, []) for place in range(len(columns))])
        self.columns = columns
        if len(row) == len(columns):  # A shorter row may have merged cells, so it sets no edges.
            extents = zip(columns, map(_extent, self.rows[-1]), strict=True)
            self.columns = [(min(old[0], new[0]), max(old[1], new[1])) for old, new in extents]
        return True


def with_tables(pieces: Sequence[Piece], carried: Table | None) -> list[Piece | Table]:
    """Return a page's lines and tables. `carried` is a table that ended the page before, and may continue here."""
    found: list[Piece | Table] = []
    index = 0
    while index < len(pieces):
        table, end = _table_at(pieces, index)
        if table and (_is_sure(table) or (carried and lines_up(carried, table))):
            found.append(table)
            index = end
            continue
        piece, last = pieces[index], found[-1] if found else None
        if isinstance(last, Piece) and abs(piece.y - last.y) < last.size / 2:
            left, right = min(last.left, piece.left), max(last.right, piece.right)
            in_cells = not re.fullmatch(r"[\d.]+|[A-Z][\d.]*", last.text)  # Not after a heading's number.
            text, bold = f"{last.text} {piece.text}", last.bold and piece.bold
            found[-1] = Piece(text, left, right, last.y, last.size, bold, in_cells=in_cells)
        else:
            found.append(piece)
        index += 1
    return found


def lines_up(first: Table, second: Table) -> bool:
    return _places(second.columns, first.columns) == list(range(len(first.columns)))


def _is_sure(table: Table) -> bool:
    """True for three rows, or for a bold header and one row. Any other two rows may line up by chance."""
    bold = [all(piece.bold for cell in row for piece in cell) for row in table.rows[:3]]
    return len(bold) == 3 or (bold == [True, False] and len(table.columns) > 2 and all(table.rows[1]))


def _table_at(pieces: Sequence[Piece], index: int) -> tuple[Table | None, int]:
    row, end = _row_at(pieces, index)
    if len(row) < 2:
        return None, index
    table = Table([_extent(cell) for cell in row], [row])
    while end < len(pieces):
        bottom = max(cell[-1].y for cell in row)
        row, following = _row_at(pieces, end)
        step = (row[0][0].y - bottom) / row[0][0].size
        is_next_header = len(table.rows) > 1 and step > 2.5 and all(cell[0].bold for cell in row)
        if len(row) < 2 or not 0 < step < 5 or is_next_header or not table.take(row):
            break
        end = following
    texts = [piece.text for row in table.rows for cell in row for piece in cell]
    is_prose_in_columns = sum(len(text) > 25 and text[0].islower() for text in texts) > len(texts) / 2
    labels = ["".join(piece.text for piece in row[0]) for row in table.rows]
    is_numbered_text = len(table.columns) == 2 and all(map(_CLAUSE.fullmatch, labels))
    return None if is_prose_in_columns or is_numbered_text else table, end


def _row_at(pieces: Sequence[Piece], index: int) -> tuple[list[Stack], int]:
    """Return the row that starts at `index`, and where it ends. Cells are drawn one by one, from left to right."""
    row = [[pieces[index]]]
    for end in range(index + 1, len(pieces)):
        piece, cell = pieces[end], row[-1]
        left, right = _extent(cell)
        # A cell may be centred beside a taller one, but starts no lower than that.
        lowest = max(each[0].y + (each[-1].y - each[0].y) / 2 for each in row) + piece.size / 3
        is_level = row[0][0].y - piece.size * _MOST_LINES / 2 < piece.y < lowest
        is_below = 0 < piece.y - cell[-1].y < piece.size * 1.6 and piece.left < right and piece.right > left
        is_clear = len(row) == 1 or piece.left > _extent(row[-2])[1]
        if piece.left > right and is_level and len(row) < _MOST_COLUMNS:
            row.append([piece])
        elif is_below and is_clear and len(cell) < _MOST_LINES and piece.size == cell[-1].size:
            cell.append(piece)
        else:
            return row, end
    return row, len(pieces)


def _extent(cell: Stack) -> Column:
    return min(piece.left for piece in cell), max(piece.right for piece in cell)


def _places(extents: Sequence[Column], columns: Sequence[Column]) -> list[int]:
    """Return each cell's column. A full row takes them in order, unless a cell reaches into the next column."""
    if len(extents) == len(columns) and all(
        columns[at][1] < extents[at + 1][0] and extents[at][1] < columns[at + 1][0] for at in range(len(columns) - 1)
    ):
        return list(range(len(columns)))
    return [_place(extent, columns) for extent in extents]


def _place(extent: Column, columns: Sequence[Column]) -> int:
    """Return the first column that a cell overlaps, or else the nearest, as a header may be centred."""
    gaps = [max(0, extent[0] - right, left - extent[1]) for left, right in columns]
    return gaps.index(min(gaps))
