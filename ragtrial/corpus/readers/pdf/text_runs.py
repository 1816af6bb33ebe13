"""The runs of words on a page, with where and how they are printed."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from ragtrial.corpus.readers.pdf.glyphs import BROKEN, Letters

_WORD = re.compile(rf"[^\s\x00{BROKEN}]+{BROKEN}?|{BROKEN}")
_BULLET = re.compile(r"[•◦▪▫‣●○■□➢➤✓·*\ue000-\uf8ff]")  # Word's bullets are private-use signs
_MARKER = re.compile(rf"{_BULLET.pattern}|\(?(?:\d{{1,2}}\.)*(?:\d{{1,2}}|[a-z])[.)]")
# Times the size of the type. Between the two, a gap parts cells only if the text after it lines up with other rows.
_WORD_GAP, _CELL_GAP = 0.65, 1.1
_WIDEST_STRETCH = 8  # of a space in a justified line


@dataclass
class Piece:
    """A line, or the part of it between wide gaps. Lengths are in points, and `y` grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool
    span: tuple[int, int] = (0, 0)  # of its letters among the page's
    in_cells: bool = False  # it was put together from parts far apart, as a line of a form is


def pieces_of(page: Any) -> list[Piece]:
    """In drawing order."""
    letters = Letters(page)
    pieces = _with_spaces_closed(_runs(letters))
    for piece in pieces:
        start, end = piece.span
        samples = [letters.letter_near(position, start) for position in (start, (start + end) // 2, end - 1)]
        piece.size = round(sorted(map(letters.size, samples))[1], 1)
        piece.bold = all(map(letters.is_bold, samples))
        piece.text = _tidy(piece.text)
    letters.close()
    return [piece for piece in pieces if piece.text]


def _runs(letters: Letters) -> list[Piece]:
    """Words with no more than an ordinary space between them."""
    runs: list[Piece] = []
    for word in _WORD.finditer(letters.text):
        left, right, y = letters.box(*word.span())
        last = runs[-1] if runs else None
        line = (last.text, last.size, last.y) if last and _is_level(last, y) else None
        text = letters.word(*word.span(), line)
        if last and line and not (last.text.isdecimal() and y - last.y > 1) and _adjoins(last, left, right):
            is_note = text.startswith(("[", "^")) and not word[0].startswith(("[", "^"))
            _extend(last, text if is_note else f" {text}", left, right, word.end())
        elif last and last.text.isdecimal() and _marks_note(last, left, y, size := letters.size(word.start())):
            runs[-1] = Piece(f"[{last.text}] {text}", last.left, right, y, size, False, word.span())
        else:
            runs.append(Piece(text, left, right, y, letters.size(word.start()), False, word.span()))
    return runs


def _with_spaces_closed(runs: list[Piece]) -> list[Piece]:
    """A justified line may have wider spaces than a tight table has between its cells."""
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
    """Whether it is printed small and high before the text of a footnote."""
    return figure.size < size * 0.85 and 0 < y - figure.y < size * 0.6 and 0 <= left - figure.right < size


def _is_level(piece: Piece, y: float) -> bool:
    return abs(y - piece.y) < piece.size * 0.6


def _gap(piece: Piece, left: float, right: float) -> float:
    return max(left - piece.right, piece.left - right) / piece.size  # some scripts run leftwards


def _adjoins(piece: Piece, left: float, right: float) -> bool:
    return _gap(piece, left, right) < (4 if len(piece.text) < 10 and _MARKER.fullmatch(piece.text) else _WORD_GAP)


def _tidy(text: str) -> str:
    if text.isascii() and text.isprintable():
        return text
    # Ligatures, the joined forms of Arabic letters, and radicals that stand in for Chinese characters.
    text = re.sub("[\u2f00-\u2fdf\ufb00-\ufdff\ufe70-\ufefc]+", lambda run: unicodedata.normalize("NFKC", run[0]), text)
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")  # half a pair can't be stored
    text = re.sub(rf"^{_BULLET.pattern} |^[•●] ?", "- ", text)
    text = re.sub("\xad(?!$)|[\u200b\ufeff\U000f0000-\U0010ffff]", "", text)
    text = re.sub(f"{BROKEN}(?!$)", "-", text)
    return unicodedata.normalize("NFC", re.sub(r"[\x01\x03-\x1f\ufffe\uffff]", "\ufffd", text)).strip()
