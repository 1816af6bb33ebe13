"""The runs of words on a page, with where and how they are printed."""

import ctypes
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ragtrial.corpus.notation import raised

BROKEN = "\x02"  # how PDFium writes a hyphen that ends a line

_WORD = re.compile(rf"[^\s\x00{BROKEN}]+{BROKEN}?|{BROKEN}")
_BULLET = re.compile(r"[•◦▪▫‣●○■□➢➤✓·*\ue000-\uf8ff]")  # Word's bullets are private-use signs
_MARKER = re.compile(rf"{_BULLET.pattern}|\(?(?:\d{{1,2}}\.)*(?:\d{{1,2}}|[a-z])[.)]")
_LEFTWARDS = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")
_CELL_GAP = 1.1  # times the size of the type

Box = tuple[float, float, float]  # left, right and baseline


@dataclass
class Piece:
    """A line, or the part of it between wide gaps. Lengths are in points, and `y` grows down the page."""

    text: str
    left: float
    right: float
    y: float
    size: float
    bold: bool
    in_cells: bool = False  # it was put together from parts far apart, as a line of a form is


def pieces_of(page: Any) -> list[Piece]:
    """In drawing order."""
    letters = _Letters(page)
    pieces: list[Piece] = []
    words: list[tuple[int, int]] = []
    for word in _WORD.finditer(letters.text):
        left, right, y = letters.box(*word.span())
        last = pieces[-1] if pieces else None
        text = letters.word(*word.span(), last if last and abs(y - last.y) < last.size * 0.6 else None)
        if last and not (last.text.isdecimal() and y - last.y > 1) and _adjoins(last, left, right, y):
            is_note = text.startswith(("[", "^")) and not word[0].startswith(("[", "^"))
            last.text += text if is_note else f" {text}"
            last.left, last.right = min(last.left, left), max(last.right, right)
            words[-1] = words[-1][0], word.end()
        elif last and last.text.isdecimal() and _marks_note(last, left, y, size := letters.size(word.start())):
            pieces[-1] = Piece(f"[{last.text}] {text}", last.left, right, y, size, bold=False)
            words[-1] = word.span()
        else:
            pieces.append(Piece(text, left, right, y, letters.size(word.start()), bold=False))
            words.append(word.span())
    for piece, (start, end) in zip(pieces, words, strict=True):
        samples = [letters.letter_near(position, start) for position in (start, (start + end) // 2, end - 1)]
        piece.size = round(sorted(map(letters.size, samples))[1], 1)
        piece.bold = all(map(letters.is_bold, samples))
        piece.text = _tidy(piece.text)
    letters.close()
    return [piece for piece in pieces if piece.text]


def _marks_note(figure: Piece, left: float, y: float, size: float) -> bool:
    """Whether it is printed small and high before the text of a footnote."""
    return figure.size < size * 0.85 and 0 < y - figure.y < size * 0.6 and 0 <= left - figure.right < size


def _adjoins(piece: Piece, left: float, right: float, y: float) -> bool:
    if abs(y - piece.y) > piece.size * 0.6:
        return False
    gap = max(left - piece.right, piece.left - right)  # some scripts run leftwards
    return gap < piece.size * (4 if len(piece.text) < 10 and _MARKER.fullmatch(piece.text) else _CELL_GAP)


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


class _Letters:
    """PDFium's record of each letter of a page, turned so that most of the text runs left to right."""

    def __init__(self, page: Any) -> None:
        import pypdfium2.raw as pdfium

        self._pdfium, self._page = pdfium, page.get_textpage()
        self._raw = self._page.raw
        self._rect, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._name = ctypes.create_string_buffer(256)
        count = self._page.count_chars()
        self.text: str = self._page.get_text_range().replace("\ufffe", BROKEN) if count > 0 else ""
        if len(self.text) != count:  # positions in the text must be those of the letters
            self.text = "".join(chr(min(pdfium.FPDFText_GetUnicode(self._raw, at), 0x10FFFF)) for at in range(count))
        directions = Counter(self._directions())
        self._across, self._up = directions.most_common(1)[0][0] if directions else (1, 0)

    def box(self, start: int, end: int) -> Box:
        edges: list[float] = []
        rect = self._rect
        for position in (start, end - 1):
            self._pdfium.FPDFText_GetLooseCharBox(self._raw, position, rect)
            edges += (
                (rect.left * self._across, rect.right * self._across)
                if self._across
                else (rect.bottom * self._up, rect.top * self._up)
            )
        return min(edges), max(edges), self._baseline(start)

    def size(self, position: int) -> float:
        self._pdfium.FPDFText_GetMatrix(self._raw, position, self._matrix)
        scale = abs(complex(self._matrix.c, self._matrix.d))
        return max(1.0, float(abs(self._pdfium.FPDFText_GetFontSize(self._raw, position)) * scale))

    def is_bold(self, position: int) -> bool:
        self._name.value = b""
        self._pdfium.FPDFText_GetFontInfo(self._raw, position, self._name, len(self._name), None)
        return bool(re.search(rb"(?i)bold|black|heavy|demi|-medi$|[cs][mf]bx", self._name.value))

    def letter_near(self, position: int, start: int) -> int:
        """Spaces are often PDFium's own, and have no font."""
        while position > start and self.text[position].isspace():
            position -= 1
        return position

    def word(self, start: int, end: int, line: Piece | None) -> str:
        """Any figures at its end that are printed small and high are kept apart from it."""
        word = self.text[start:end]
        if _LEFTWARDS.match(word[-2:]) and self._runs_rightwards(start, end):
            return word[::-1]
        if not word[-1].isdecimal() or (line is None and len(word) == 1):
            return word
        size, y = (line.size, line.y) if line else (self.size(start), self._baseline(start))
        cut = end
        while cut > max(start, end - 3) and self.text[cut - 1].isdecimal():
            if self.size(cut - 1) > size * 0.85 or self._baseline(cut - 1) > y - size * 0.2:
                break
            cut -= 1
        before = self.text[start:cut]
        return before + raised(before or (line.text if line else ""), self.text[cut:end])

    def close(self) -> None:
        self._page.close()

    def _runs_rightwards(self, start: int, end: int) -> bool:
        """PDFium leaves some Arabic and Hebrew words in the order in which they were drawn."""
        return self.box(start, start + 1)[0] < self.box(end - 1, end)[0] and not re.search(
            r"[a-z\d]", self.text[start:end]
        )

    def _baseline(self, position: int) -> float:
        self._pdfium.FPDFText_GetCharOrigin(self._raw, position, self._x, self._y)
        return self._x.value * self._up - self._y.value * self._across

    def _directions(self) -> Iterator[tuple[int, int]]:
        for position in range(0, len(self.text), len(self.text) // 15 + 1):
            if not self.text[position].isspace():
                self._pdfium.FPDFText_GetMatrix(self._raw, position, self._matrix)
                across, up = self._matrix.a, self._matrix.b
                yield (1 if across > 0 else -1, 0) if abs(across) >= abs(up) else (0, 1 if up > 0 else -1)
