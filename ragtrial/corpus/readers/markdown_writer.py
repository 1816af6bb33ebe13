"""Writing blocks, lists and tables as Markdown, in the same way for every document format."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ragtrial.io import limits
from ragtrial.text.blocks import GAP

LONGEST_ALT = 60  # Characters. A longer alt text describes a picture, and does not stand for a word.

_LIST_ITEM = re.compile(r" *(?:-|\(?(?:\d+|[a-z]|[ivx]+)[.)]) ")
_INVISIBLE = re.compile("[\xad\u200b\u2060\ufeff]")
_YEAR = re.compile(r"(?:19|20)\d\d")
_LONGEST_VALUE = 80
_ROMAN = [(100, "c"), (90, "xc"), (50, "l"), (40, "xl"), (10, "x"), (9, "ix"), (5, "v"), (4, "iv"), (1, "i")]


@dataclass(frozen=True)
class Cell:
    text: str
    is_header: bool = False
    continues: bool = False  # True if the cell is merged with the one to its left.


def visible(text: str) -> str:
    """Remove soft hyphens and zero-width spaces, which are invisible but split words for a search."""
    return text if text.isascii() else _INVISIBLE.sub("", text).replace("\xa0", " ")


def one_line(text: str) -> str:
    return " ".join(text.split())


def cell_text(lines: Iterable[str]) -> str:
    """Join a cell's lines, keeping the numbers of two lines apart."""
    return one_line(spaced("\n".join(lines), "\n"))


def spaced(text: str, separator: str) -> str:
    """Replace a line break or a tab with a space. Between numbers it gets a semicolon, as "4 500" would read as one."""
    return re.sub(r"(?<=\d)\s++(?=\d)", lambda gap: "; " if separator in gap[0] else gap[0], text).replace(
        separator, " "
    )


def not_a_heading(text: str) -> str:
    """Escape a `#` at the start of a line, so that the line is not read as a heading."""
    return re.sub(r"(?m)^(?=#{1,6}\s)", r"\\", text)


def joined(blocks: Iterable[str]) -> str:
    """Join blocks with blank lines, except between the items of a list."""
    parts: list[str] = []
    for block in blocks:
        if parts:
            parts.append("\n" if _LIST_ITEM.match(block) and _LIST_ITEM.match(parts[-1]) else "\n\n")
        parts.append(block)
    return "".join(parts) + "\n"


def lead_in(label: str, following: str) -> str:
    """Write the label of a tab or a panel, with what separates it from the text that follows.

    A name joins the first paragraph ("Free: 60 requests"), so that no passage has the one without the other.
    """
    if label.endswith(("?", "？", ".", "!", "。")):
        return f"{label}\n\n"
    opens_block = not following or re.match(r"#|\||```|~~~|\x00|[-*+] |\d+[.)] ", following)
    return label.rstrip(":") + (":\n\n" if opens_block else ": ")


def list_number(number: int, form: str) -> str:
    """Write an item's number in one of Word's formats, such as `lowerLetter` or `upperRoman`."""
    text = "" if form == "none" else f"{number:02}" if form == "decimalZero" else str(number)
    if form.endswith("Letter") and 0 < number < 400:
        text = chr(ord("a") + (number - 1) % 26) * ((number + 25) // 26)
    elif form.endswith("Roman") and 0 < number < 400:
        text = ""
        for worth, letters in _ROMAN:
            times, number = divmod(number, worth)
            text += letters * times
    return text.upper() if form.startswith("upper") else text


def is_mid_sentence(before: str, after: str) -> bool:
    """True if something between these two parts of a line, such as a picture, takes the place of a word."""
    before, after = before.rpartition("\n")[2].strip(), after.partition("\n")[0].strip()
    return bool(before) and not before.endswith((".", "!", "?", "。")) and (bool(after) or len(before.split()) < 6)


def gap_warnings(text: str, source: str = "") -> list[str]:
    """Warn of the gaps that a reader left in the text. The `source` may have such marks of its own, in quotations."""
    count = text.count(GAP) - source.count(GAP)
    if count <= 0:
        return []
    place = text.index(GAP)
    example = one_line(text[max(0, place - 40) : place + 20])
    return [
        f"{GAP} marks {count:,} {'place' if count == 1 else 'places'} that can't be read as text, such as a picture, a "
        f'symbol or included content: "{example}". No question rests on a gap. Put the missing words in the document.'
    ]


def table_lines(grid: Sequence[Sequence[Cell]]) -> list[str]:
    """Write a table that lies inside a cell as words: "Size, Fee;" and "Small, 4;"."""
    used = {at for row in grid for at, cell in enumerate(row) if cell.text}  # A blank keeps its place among these.
    rows = ([cell.text for at, cell in enumerate(row) if at in used and not cell.continues] for row in grid)
    return [", ".join(row).rstrip(", ") + ";" for row in rows if any(row)]


def table_blocks(grid: Sequence[Sequence[Cell]]) -> list[str]:
    """Write a table with exactly one header row, which may be blank. Title rows come first, as paragraphs."""
    rows = [row for row in grid if any(cell.text for cell in row)]
    width = max((at for row in rows for at, cell in enumerate(row, 1) if cell.text), default=0)
    rows = [row[:width] for row in rows]
    limits.check_cells(width * len(rows))
    if width == 1:
        return [row[0].text for row in rows]
    blocks = []
    while rows and _is_title(rows[0], width):
        blocks.append(rows.pop(0)[0].text)
    if not rows:
        return blocks
    rows = [[*row, *[Cell("")] * (width - len(row))] for row in rows]
    depth = _header_depth(rows)
    header = [
        " ".join(dict.fromkeys(row[column].text for row in rows[:depth] if row[column].text)) for column in range(width)
    ]
    return [*blocks, pipe_table(header, [_values(row) for row in rows[depth:]])]


def pipe_table(header: Sequence[str], body: Sequence[Sequence[str]]) -> str:
    """Write a Markdown table, leaving out empty columns."""
    width = max(map(len, [header, *body]))
    limits.check_cells(width * len(body))
    rows = [[*row, *[""] * (width - len(row))] for row in [header, *body]]
    used = [column for column in range(width) if any(row[column] for row in rows)]
    cells = [[row[column].replace("|", "\\|") for column in used] for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [cells[0], ["---"] * len(used), *cells[1:]])


def _values(row: Sequence[Cell]) -> list[str]:
    """A row's cell texts. A merged value repeats in each column, but a row label or a long note appears once."""
    label = next((column for column, cell in enumerate(row) if column and not cell.continues), len(row))
    return [
        "" if cell.continues and (column < label or len(cell.text) > _LONGEST_VALUE) else cell.text
        for column, cell in enumerate(row)
    ]


def _is_title(row: Sequence[Cell], width: int) -> bool:
    return len(row) == width and all(cell.continues for cell in row[1:])


def _header_depth(rows: Sequence[Sequence[Cell]]) -> int:
    """Count the header rows. A further row counts only if it subdivides a merged header above it."""
    marked = [all(cell.is_header for cell in row if cell.text) for row in rows[:3]]
    if not marked[0] and _holds_values(rows[0], rows[1:]):
        return 0
    depth = 1
    while depth < min(3, len(rows) - 1) and _divides(rows[depth - 1], rows[depth]):
        corner_is_merged = rows[depth][0].text in ("", rows[0][0].text)
        if not (marked[depth] or (corner_is_merged and not _holds_values(rows[depth], rows[depth + 1 :]))):
            break
        depth += 1
    return depth


def _divides(above: Sequence[Cell], row: Sequence[Cell]) -> bool:
    return any(upper.continues and upper.text and not cell.continues for upper, cell in zip(above, row, strict=True))


def _holds_values(row: Sequence[Cell], below: Sequence[Sequence[Cell]]) -> bool:
    """True if the row is data, not a header: it starts with a label and a colon, or has numbers like those below."""
    if row[0].text.endswith(":") and not row[-1].text.endswith(":"):
        return True
    if not row[0].text or all(_YEAR.fullmatch(cell.text) for cell in row[1:]):
        return False
    return any(
        re.search(r"\d", cell.text) and any(_shape(other[column].text) == _shape(cell.text) for other in below[:20])
        for column, cell in enumerate(row)
    ) and not all(re.fullmatch(r"\D+ [\d. ]+", cell.text) for cell in row if cell.text)


def _shape(text: str) -> str:
    """Replace words with "a" and numbers with "0", to compare the formats of cells."""
    return re.sub(r"\d[\d.,]*", "0", re.sub(r"[^\W\d]+", "a", text))
