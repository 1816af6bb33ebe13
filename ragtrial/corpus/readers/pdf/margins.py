"""Removing running headers, footers and page numbers."""

import re
from collections import Counter
from collections.abc import Sequence

from ragtrial.corpus.readers.pdf.text_runs import Piece

_PAGE_NUMBER = re.compile(
    r"(?i)[-–—\[( ]*(?:(?:page|p\.|seite|página) ?)?(?:\d{1,4}|[ivx]{1,6})(?: ?(?:of|/|von|de|sur) ?\d{1,4})?[-–—\]) ]*"
)
# These are margins even in a file of one page. A browser prints the time above, and the address below.
_PLAIN_MARGIN = re.compile(r"(?i)\bpage \d{1,4} of \d{1,4}$|^(?:https?|file)://\S+ \d{1,4}/\d{1,4}$")
_PRINT_TIME = re.compile(r"\d{1,4}[./-]\d{1,2}[./-]\d{1,4},? \d\d?:\d\d\b")
_MOST_LINES = 4  # In a header or a footer.

Line = list[Piece]


def without_margins(pages: Sequence[list[Piece]], body_size: float) -> list[list[Piece]]:
    """Remove the lines that recur at the edge of the pages, unchanged except for the page number."""
    lines = [_lines([piece for piece in page if not piece.is_turned]) for page in pages]
    turned = [[piece for piece in page if piece.is_turned] for page in pages]
    stamps = Counter(page[0].text for page in turned if len(page) == 1)  # One line, printed up the side.
    unwanted = {id(page[0]) for page in turned if page and stamps[page[0].text] > max(2, len(pages) / 2)}
    for edges in (lines, [page[::-1] for page in lines]):
        keys = [[_keys(line, number) for line in page[: _MOST_LINES + 1]] for number, page in enumerate(edges)]
        counts = Counter(key for page in keys for key in set().union(*page))
        met: set[str] = set()
        for page, page_keys in zip(edges, keys, strict=True):
            repeats = [max(counts[key] for key in each) for each in page_keys]
            for line in page[: _margin_depth(page, repeats, sum(map(bool, pages)), body_size)]:
                # A title may also serve as the header: it stays where it first appears.
                if line[0].size <= body_size * 1.15 or _text(line) in met:
                    unwanted |= set(map(id, line))
                met.add(_text(line))
    return [[piece for piece in page if id(piece) not in unwanted] for page in pages]


def _margin_depth(lines: Sequence[Line], repeats: Sequence[int], pages: int, body_size: float) -> int:
    """Count the lines at a page's edge that are margin.

    A line must recur on most pages. If a wide space separates it from the body, a few pages are enough.
    """
    depth, on_most = 0, True
    for index, line in enumerate(lines[: min(_MOST_LINES, len(lines) - 1)]):
        text, is_fine_print = _text(line), line[0].size < min(body_size, lines[index + 1][0].size) * 0.85
        is_stamp = _PLAIN_MARGIN.search(text) or (is_fine_print and _PRINT_TIME.match(text))
        is_number = bool(_PAGE_NUMBER.fullmatch(text) or is_stamp)
        is_small = line[0].size <= body_size * 1.15
        on_most = on_most and repeats[index] > max(1, pages / 2)
        if not (on_most or is_number or (is_small and repeats[index] >= min(3, max(2, pages - 1)))):
            break
        if (depth and not is_number and line[0].size >= body_size) or (
            not is_fine_print and _heads_a_table(line, lines[index + 1])
        ):
            break
        gap = abs(lines[index + 1][0].y - line[0].y) / max(line[0].size, body_size)
        is_apart = gap > (1.8 if on_most or is_number else 2.4) or (is_fine_print and (on_most or is_stamp))
        is_plainly_repeated = not depth and on_most and pages > 2 and repeats[index + 1] == 1
        if is_apart or (is_plainly_repeated and not text.endswith(".")):
            depth = index + 1
    return depth


def _heads_a_table(line: Line, following: Line) -> bool:
    return len(line) == len(following) > 1 and abs(following[0].y - line[0].y) < line[0].size * 3


def _lines(pieces: Sequence[Piece]) -> list[Line]:
    """Group the pieces into lines, from top to bottom."""
    lines: list[Line] = []
    for piece in sorted(pieces, key=lambda piece: piece.y):
        if lines and piece.y - lines[-1][0].y < piece.size / 2:
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return lines


def _keys(line: Line, page: int) -> set[str]:
    """Return the keys by which a line is matched across pages: its text, and its text with a number as page number."""
    text = _text(line)
    figures = list(re.finditer(r"(?<!\d)\d{1,4}(?!\d)", text))
    if len(text.split()) > 4 and text.endswith(".") and "page" not in text.lower():  # A sentence has no page number.
        return {text}
    counted = (
        f"{text[: each.start()]}\0{int(each[0]) - page}\0{text[each.end() :]}" for each in figures[:2] + figures[-2:]
    )
    # A page number that stands apart is matched alone, as the chapter's name beside it changes.
    apart = [piece.text for piece in line if len(line) == 2 and re.fullmatch(r"\d{1,4}", piece.text)]
    return {text, *counted, *(f"\0{int(figure) - page}" for figure in apart)}


def _text(line: Line) -> str:
    return " ".join(piece.text for piece in sorted(line, key=lambda piece: piece.left))
