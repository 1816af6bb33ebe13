"""Joining a PDF's lines into paragraphs and headings, across columns and pages."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from ragtrial.corpus.readers.markdown_writer import Cell, not_a_heading, pipe_table, table_blocks
from ragtrial.corpus.readers.pdf.glyphs import BROKEN
from ragtrial.corpus.readers.pdf.hyphens import Hyphens
from ragtrial.corpus.readers.pdf.margins import without_margins
from ragtrial.corpus.readers.pdf.order import in_reading_order
from ragtrial.corpus.readers.pdf.tables import Table, lines_up, with_tables
from ragtrial.corpus.readers.pdf.text_runs import Piece
from ragtrial.text.blocks import LIST_MARKER

_ENDS_SENTENCE = re.compile(r"""[.!?:。！？：]["'”’)]?(?:\[\d+\])?$""")
_CONTENTS_ENTRY = re.compile(r"(?:\. ?){5}\s?\d{1,4}$")
_FULL_LINE = 15  # Font sizes. A narrower line ends in a deliberate break, not at the margin.
_LONGEST_HEADING = 120

Outline = Mapping[tuple[int, str], int]  # The level of each bookmark, by its page and title.


def flowed(pages: Sequence[list[Piece]], outline: Outline) -> tuple[str, list[int]]:
    """Return the text, and the offset at which each page begins."""
    sizes: Counter[float] = Counter()
    for piece in (piece for page in pages for piece in page):
        sizes[piece.size] += len(piece.text)
    body_size = sizes.most_common(1)[0][0]
    writer = _Writer(without_margins(pages, body_size), body_size, outline)
    parts: list[str] = []
    page_starts: list[int] = []
    length = 0
    for page, gap, text in writer.parts():
        page_starts += [length] * (page - len(page_starts))  # Pages without text.
        length += len(gap) if parts else 0
        page_starts += [length] * (page + 1 - len(page_starts))
        parts += [gap if parts else "", text]
        length += len(text)
    return "".join(parts), page_starts + [length] * (len(pages) - len(page_starts))


class _Writer:
    def __init__(self, pages: Sequence[list[Piece]], body_size: float, outline: Outline) -> None:
        self._body_size, self._outline = body_size, outline
        self._items: list[tuple[int, Piece | Table]] = []
        for number, page in enumerate(pages):
            last = self._items[-1][1] if self._items else None
            items = with_tables(in_reading_order(_without_contents(page)), last if isinstance(last, Table) else None)
            self._items += [(number, item) for item in items]
        self._hyphens = Hyphens([piece.text for page in pages for piece in page])
        lines = [item for _, item in self._items if isinstance(item, Piece)]
        steps = sorted(step for a, b in pairwise(lines) if 0.8 < (step := (b.y - a.y) / b.size) < 3)
        self._leading = steps[len(steps) // 4] if steps else 1.2  # The usual line spacing, in font sizes.
        self._is_all_bold = sum(line.bold for line in lines) > len(lines) * 0.7

    def parts(self) -> Iterator[tuple[int, str, str]]:
        """Yield the text in parts, each with its page and the separator that goes before it."""
        header: list[str] = []
        for block in self._blocks():
            page, item = self._items[block[0]]
            before_page, before = self._items[block[0] - 1] if block[0] else (page, None)
            if isinstance(item, Piece):
                lines = [each for index in block if isinstance(each := self._items[index][1], Piece)]
                texts = self._hyphens.mended([line.text for line in lines])
                mark = self._mark(lines) or self._outline_mark(page, "".join(texts))
                is_close = isinstance(before, Piece) and before_page == page and self._is_close(before, item)
                gap = "\n" if is_close and not mark and _same_type(before, item) else "\n\n"
                yield page, gap, mark + texts[0] if mark else not_a_heading(texts[0])
                yield from ((self._items[index][0], "", text) for index, text in zip(block[1:], texts[1:], strict=True))
                continue
            grid = [[self._cell(stack) for stack in row] for row in item.rows]
            cells = [[cell.text for cell in row] for row in grid]
            goes_on = isinstance(before, Table) and before_page < page and lines_up(before, item)
            if goes_on and not (cells[0] != header and all(cell.is_header for cell in grid[0])):
                rows = pipe_table(["-"] * len(cells[0]), cells[cells[0] == header :]).split("\n")[2:]
                yield page, "\n" * bool(rows), "\n".join(rows)
            else:
                header = cells[0]
                yield page, "\n\n", "\n\n".join(table_blocks(grid))

    def _cell(self, lines: list[Piece]) -> Cell:
        return Cell("".join(self._hyphens.mended([line.text for line in lines])), all(line.bold for line in lines))

    def _blocks(self) -> list[list[int]]:
        blocks: list[list[int]] = []
        for index in range(len(self._items)):
            if index and self._continues(index):
                blocks[-1].append(index)
            else:
                blocks.append([index])
        return blocks

    def _continues(self, index: int) -> bool:
        (page_above, above), (page, line) = self._items[index - 1 : index + 1]
        if isinstance(above, Table) or isinstance(line, Table) or abs(above.size - line.size) > line.size * 0.1:
            return False
        is_cut = above.text.endswith((BROKEN, "-", "\xad")) and above.text[-2:-1].isalnum()
        is_open = not _ENDS_SENTENCE.search(above.text[-10:])
        if LIST_MARKER.match(line.text) and not (is_open and line.text[0].isdigit() and self._wraps_to_figure(index)):
            return False
        runs_on = is_cut or (is_open and line.text[0].islower() and not re.match(r"\S*[.:/@]\w", line.text))
        if page != page_above or line.y < above.y:  # A new page or column.
            return runs_on or (is_open and _same_type(above, line) and self._is_full(index - 1, line))
        if not self._is_close(above, line):
            return runs_on and line.y - above.y < line.size * 3 and not above.bold
        if runs_on or (_same_type(above, line) and self._is_large(line) and not re.search(r"\d", line.text)):
            return True
        return (_same_type(above, line) or (is_open and not line.bold)) and self._is_full(index - 1, line)

    def _wraps_to_figure(self, index: int) -> bool:
        """True if a line such as "25. It is" continues a sentence, and does not start a list item."""
        near = [item for _, item in self._items[max(0, index - 6) : index + 7] if isinstance(item, Piece)]
        above, line = self._items[index - 1][1], self._items[index][1]
        if not isinstance(above, Piece) or not isinstance(line, Piece) or not _same_type(above, line):
            return False
        return sum(bool(LIST_MARKER.match(each.text)) for each in near) == 1 and self._is_full(index - 1, line)

    def _is_close(self, above: Piece, line: Piece) -> bool:
        return 0 < line.y - above.y < line.size * self._leading * 1.25

    def _is_full(self, index: int, following: Piece) -> bool:
        """True if the first word of the following line would not have fitted on this one."""
        page, line = self._items[index]
        if not isinstance(line, Piece) or line.right - line.left < line.size * _FULL_LINE / 2:
            return False
        near = [each for number, each in self._items[max(0, index - 4) : index + 5] if number == page]
        column = [each for each in near if isinstance(each, Piece) and abs(each.left - line.left) < line.size * 4]
        is_justified = sum(abs(each.right - line.right) < 0.5 for each in column) > 3
        if line.right - line.left < line.size * _FULL_LINE and not is_justified:
            return False
        room = max(each.right for each in column) - line.right
        word = re.match(r"[\u3000-\u9fff]|\S+", following.text)
        letter = (following.right - following.left) / len(following.text)
        return room < letter * (len(word[0] if word else "") * 1.3 + 2)

    def _is_large(self, line: Piece) -> bool:
        return line.size > self._body_size * 1.15

    def _outline_mark(self, page: int, text: str) -> str:
        """Return the `#` marks for a line that a bookmark names, even though it is printed like the body."""
        level = self._outline.get((page, text))
        return "#" * min(level + 1, 6) + " " if level and not text.endswith(".") else ""

    def _mark(self, lines: Sequence[Piece]) -> str:
        """Return the `#` marks for short text that is large or bold, and "" for any other."""
        text = " ".join(line.text for line in lines)
        if len(text) > _LONGEST_HEADING or text.endswith((".", ",", ";", "。")) or not re.search(r"[^\W\d]{2}", text):
            return ""
        if any(line.in_cells for line in lines) or text.startswith(("- ", "– ", "☐", "☒", "✗")):
            return ""
        if self._is_large(lines[0]):
            return "# " if lines[0].size > self._body_size * 1.5 else "## "
        is_bold = all(line.bold for line in lines) and not self._is_all_bold and lines[0].size >= self._body_size
        return "### " if is_bold and not re.search(r": \S", text) else ""


def _without_contents(page: list[Piece]) -> list[Piece]:
    """Remove the lines of a table of contents, which end in a row of dots and a page number."""
    tails = {round(piece.y): "" for piece in page}
    for piece in page:
        tails[round(piece.y)] = f"{tails[round(piece.y)]} {piece.text}"[-20:]
    return [piece for piece in page if not _CONTENTS_ENTRY.search(tails[round(piece.y)])]


def _same_type(first: Piece | Table | None, second: Piece) -> bool:
    return isinstance(first, Piece) and first.bold == second.bold and abs(first.size - second.size) <= first.size * 0.1
