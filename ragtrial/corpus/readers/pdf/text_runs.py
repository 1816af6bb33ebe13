"""Grouping a page's words into pieces of lines, each with its position and font size."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ragtrial.corpus.readers.pdf.glyphs import BROKEN, RIGHT_TO_LEFT, Box, Letters
from ragtrial.corpus.readers.pdf.line_text import crosses, formatted, glyphs_of
from ragtrial.corpus.readers.pdf.right_to_left import in_logical_order
from ragtrial.text.blocks import GAP

_WORD = re.compile(rf"[^\s\x00{BROKEN}]+{BROKEN}?|{BROKEN}")
_BULLET = re.compile(r"[•◦▪▫‣●○■□❖◆⧫⬧❍➢➤✓·*\ue000-\uf8ff]")  # Word's bullets are private-use codes.
_MARKER = re.compile(rf"{_BULLET.pattern}|\(?(?:\d{{1,2}}\.)*(?:\d{{1,2}}|[a-z])[.)]")
# In font sizes. A gap between these two separates cells only if the text after it lines up with other rows.
_WORD_GAP, _CELL_GAP = 0.65, 1.1
_WIDEST_STRETCH = 8  # Font sizes, for a space in a justified line.
_UNNAMED = re.compile(r"[\x01\x03-\x1f\ufffd-\uffff\ue000-\uf8ff]")  # Glyphs whose font doesn't say what they mean.
_WATERMARK_SIZE = 40  # Points.
_LONGEST_LABEL = 30  # Characters. Turned text with a longer line is a block of its own, not a column's header.
_BLOCK_DISTANCE = 100_000  # Points. Each block of turned text is placed this far below the rest of the page.


@dataclass
class Piece:
    """A line, or the part of it between wide gaps. Lengths are in points, and `y` grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool
    span: tuple[int, int] = (0, 0)  # Of its characters in the page's text.
    in_cells: bool = False  # True if it was joined from parts that are far apart, like a line of a form.
    is_uneven: bool = False  # True if some characters stand above or below the baseline.
    is_turned: bool = False  # True if it belongs to a block that is printed sideways on an upright page.
    unread: int = 0  # How many of its glyphs have become gaps.


def pieces_of(page: Any, plain_text: Callable[[], str]) -> list[Piece]:
    """Return a PDFium page's pieces in drawing order, without watermarks. Blocks printed sideways come last."""
    letters = Letters(page)
    words: defaultdict[int, list[re.Match[str]]] = defaultdict(list)
    for word in _WORD.finditer(letters.text):
        words[letters.angle(word.start())].append(word)
    by_angle = {angle: _pieces_at(letters, found, angle, plain_text) for angle, found in words.items()}
    main = max(
        by_angle, key=lambda angle: (bool(by_angle[angle]), angle == letters.upright, len(words[angle])), default=0
    )
    pieces, blocks = by_angle.pop(main, []), list[Piece]()
    if not main:
        _add_check_boxes(page, pieces)
    for number, turned in enumerate(by_angle.values(), 1):
        if any(len(piece.text) > _LONGEST_LABEL for piece in turned):
            for piece in turned:
                piece.y, piece.is_turned = piece.y + number * _BLOCK_DISTANCE, True
            blocks += turned
        else:
            for piece in turned:
                piece.left, piece.right, piece.y = letters.box(*piece.span, main)
            pieces = sorted(pieces + turned, key=lambda piece: piece.span)
    letters.close()
    return pieces + blocks


def pieces_of_lines(text: str, size: float = 10) -> list[Piece]:
    """Lay out text that comes without positions, one line below the other."""
    lines = enumerate(" ".join(line.split()) for line in text.splitlines())
    pieces = [_tidied(Piece(line, 0, len(line) * size / 2, row * size * 1.2, size, False)) for row, line in lines]
    return [piece for piece in pieces if piece.text]


def _add_check_boxes(page: Any, pieces: list[Piece]) -> None:
    """Put the sign of each drawn check box in its line: with the label after it, or else as a piece of its own."""
    from ragtrial.corpus.readers.pdf.check_boxes import check_boxes  # It loads PDFium.

    for area, sign in check_boxes(page):
        level = [at for at, each in enumerate(pieces) if area.bottom < each.size * 0.3 - each.y < area.top]
        if not level or any(pieces[at].left < (area.left + area.right) / 2 < pieces[at].right for at in level):
            continue
        at = next((at for at in level if pieces[at].left > area.left), level[-1] + 1)
        if at in level and pieces[at].left - area.right < pieces[at].size * _CELL_GAP:
            pieces[at].text, pieces[at].left = f"{sign} {pieces[at].text}", area.left
        else:
            near = pieces[min(at, level[-1])]
            pieces.insert(at, Piece(sign, area.left, area.right, near.y, near.size, False, near.span))
        pieces[at].unread += sign == GAP


def _pieces_at(letters: Letters, words: list[re.Match[str]], angle: int, plain_text: Callable[[], str]) -> list[Piece]:
    """Build the pieces of the words that are written in one direction."""
    pieces = _with_spaces_closed(_runs(letters, words, angle))
    for piece in pieces:
        start, end = piece.span
        samples = [letters.letter_near(position, start) for position in (start, (start + end) // 2, end - 1)]
        piece.size = round(sorted(map(letters.size, samples))[1], 1)
        piece.bold = all(map(letters.is_bold, samples))
        piece.text = _text(letters, piece, angle, plain_text)
    repeats = Counter(piece.text for piece in pieces)
    is_slanted = angle % 90 != 0

    def is_watermark(piece: Piece) -> bool:
        is_large = piece.size >= _WATERMARK_SIZE
        if is_slanted:
            return piece.size >= _WATERMARK_SIZE / 2 or repeats[piece.text] > 2 or letters.is_pale(piece.span[0])
        is_stamp = piece.text.isupper() and not re.search(r"\d", piece.text) and len(piece.text) < _LONGEST_LABEL
        return is_large and is_stamp and letters.is_pale(piece.span[0])

    return [piece for piece in map(_tidied, [each for each in pieces if not is_watermark(each)]) if piece.text]


def _text(letters: Letters, piece: Piece, angle: int, plain_text: Callable[[], str]) -> str:
    """Return the piece's words, or read it again by character if anything about it needs that."""
    box, size = Box(piece.left, piece.right, piece.y), piece.size
    rules = [rule for rule in letters.rules if abs(rule.y - box.y) < size and not angle]
    rules = [rule for rule in rules if box.left - size < rule.left and rule.right < box.right + size]
    is_right_to_left = not piece.text.isascii() and bool(RIGHT_TO_LEFT.search(piece.text))
    has_symbols = any(abs(each.y - box.y) < size for each in letters.symbols) or _UNNAMED.search(piece.text)
    if not (is_right_to_left or has_symbols or piece.is_uneven or any(crosses(rule, box, size) for rule in rules)):
        return piece.text
    glyphs = glyphs_of(letters, *piece.span, angle)
    if not glyphs:
        return piece.text
    return in_logical_order(glyphs, plain_text) if is_right_to_left else formatted(glyphs, rules)


def _runs(letters: Letters, words: list[re.Match[str]], angle: int) -> list[Piece]:
    """Join the words that have no more than an ordinary space between them."""
    runs: list[Piece] = []
    done = 0
    for word in words:
        start, end = word.span()
        left, right, y = letters.box(start, end, angle)
        last = runs[-1] if runs and not letters.text[done:start].strip() else None
        done = end
        if last and _is_level(last, y) and _adjoins(last, left, right):
            if letters.size(start) * 0.85 > last.size and y > last.y:  # What came first was a footnote's number.
                last.y, last.size, last.is_uneven = y, letters.size(start), True
            _extend(last, f" {word[0]}", left, right, end)
        elif last and last.text.isdecimal() and _marks_note(last, left, y, size := letters.size(start)):
            runs[-1] = Piece(word[0], last.left, right, y, size, False, (last.span[0], end), is_uneven=True)
        else:
            runs.append(Piece(word[0], left, right, y, letters.size(start), False, (start, end)))
        checked = [end - 1] if word[0].isalpha() else range(start + 1, end)
        if abs(y - runs[-1].y) > 0.3 or any(abs(letters.baseline(at, angle) - y) > 0.3 for at in checked):
            runs[-1].is_uneven = True
    return runs


def _with_spaces_closed(runs: list[Piece]) -> list[Piece]:
    """Join the runs of each line, except across the gaps between cells. A justified line's spaces may be wider."""
    lines: list[list[Piece]] = []
    for run in runs:
        if lines and _is_level(lines[-1][-1], run.y):
            lines[-1].append(run)
        else:
            lines.append([run])
    measures = {_measure(line) for line in lines if len(line) == 1 and line[0].text.count(" ") > 1}
    justified = [_measure(line) in measures and _is_evenly_spaced(line) for line in lines]
    starts = Counter(
        round(run.left) for line, even in zip(lines, justified, strict=True) if not even for run in line[1:]
    )
    pieces: list[Piece] = []
    for line, is_justified in zip(lines, justified, strict=True):
        pieces.append(line[0])
        for run in line[1:]:
            last = pieces[-1]
            if is_justified or (_gap(last, run.left, run.right) < _CELL_GAP and starts[round(run.left)] < 3):
                _extend(last, f" {run.text}", run.left, run.right, run.span[1])
                last.is_uneven |= run.is_uneven
            else:
                pieces.append(run)
    return pieces


def _measure(line: list[Piece]) -> tuple[int, int]:
    return round(line[0].left), round(line[-1].right)


def _is_evenly_spaced(line: list[Piece]) -> bool:
    gaps = [_gap(run, following.left, following.right) for run, following in pairwise(line)] or [0]
    return max(gaps) < min(min(gaps) * 1.15, _WIDEST_STRETCH) and not any(" " in run.text for run in line)


def _extend(piece: Piece, text: str, left: float, right: float, end: int) -> None:
    piece.text += text
    piece.left, piece.right, piece.span = min(piece.left, left), max(piece.right, right), (piece.span[0], end)


def _marks_note(figure: Piece, left: float, y: float, size: float) -> bool:
    """True if the number is printed small and high before the text of a footnote."""
    return figure.size < size * 0.85 and 0 < y - figure.y < size * 0.6 and 0 <= left - figure.right < size


def _is_level(piece: Piece, y: float) -> bool:
    return abs(y - piece.y) < piece.size * 0.6


def _gap(piece: Piece, left: float, right: float) -> float:
    return max(left - piece.right, piece.left - right) / piece.size  # Some scripts run from right to left.


def _adjoins(piece: Piece, left: float, right: float) -> bool:
    return _gap(piece, left, right) < (4 if len(piece.text) < 10 and _MARKER.fullmatch(piece.text) else _WORD_GAP)


def _tidied(piece: Piece) -> Piece:
    """Write the piece's text in ordinary characters. Glyphs with no known meaning become a gap."""
    text = piece.text
    if text.isascii() and text.isprintable():
        return piece
    # Ligatures, the joined forms of Arabic letters, and radicals that stand in for Chinese characters.
    text = re.sub("[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]+", lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # Half a surrogate pair can't be stored.
    text = re.sub(rf"^{_BULLET.pattern} |^[•●] ?", "- ", text)
    text = re.sub("\xad(?!$)|[\u200b\ufeff\U000f0000-\U0010ffff]", "", text)
    text = re.sub(f"{BROKEN}(?!$)", "-", text)
    piece.unread = len(_UNNAMED.findall(text))
    piece.text = unicodedata.normalize("NFC", re.sub(f"{_UNNAMED.pattern}+", GAP, text)).strip()
    return piece
