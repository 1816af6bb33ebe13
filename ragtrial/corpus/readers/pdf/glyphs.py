"""PDFium's record of the letters on a page."""

import ctypes
import re
from collections import Counter
from collections.abc import Iterator
from typing import Any

from ragtrial.corpus.readers.markdown_writer import raised

BROKEN = "\x02"  # how PDFium writes a hyphen that ends a line

_LEFTWARDS = re.compile(r"(\W*?)([\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]{2,}+)(\W*)")

Box = tuple[float, float, float]  # left, right and baseline


class Letters:
    """The page is turned so that most of the text runs left to right."""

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

    def word(self, start: int, end: int, line: tuple[str, float, float] | None) -> str:
        """Figures at its end that are small and high are kept apart. `line` is the text, size and baseline so far."""
        word = self.text[start:end]
        if not word.isascii() and (leftwards := _LEFTWARDS.fullmatch(word)):
            return self._in_spoken_order(leftwards, start)
        if not word[-1].isdecimal() or (line is None and len(word) == 1):
            return word
        earlier, size, y = line or ("", self.size(start), self._baseline(start))
        cut = end
        while cut > max(start, end - 3) and self.text[cut - 1].isdecimal():
            if self.size(cut - 1) > size * 0.85 or self._baseline(cut - 1) > y - size * 0.2:
                break
            cut -= 1
        before = self.text[start:cut]
        return before + raised(before or earlier, self.text[cut:end])

    def close(self) -> None:
        self._page.close()

    def _in_spoken_order(self, word: re.Match[str], start: int) -> str:
        """PDFium leaves some Arabic and Hebrew words, and the marks beside them, in the order of drawing."""
        lefts = [self.box(at, at + 1)[0] for at in range(start, start + word.end())]
        first, last = lefts[word.start(2)], lefts[word.end(2) - 1]
        letters = word[2][::-1] if first < last or (first == last and len(word[2]) > 2) else word[2]
        marks = [(lefts[at], mark) for at, mark in enumerate(word[0]) if not word.start(2) <= at < word.end(2)]
        placed = sorted([(max(first, last), letters), *marks], key=lambda each: -each[0])
        return "".join(text for _, text in placed)

    def _baseline(self, position: int) -> float:
        self._pdfium.FPDFText_GetCharOrigin(self._raw, position, self._x, self._y)
        return self._x.value * self._up - self._y.value * self._across

    def _directions(self) -> Iterator[tuple[int, int]]:
        for position in range(0, len(self.text), len(self.text) // 15 + 1):
            if not self.text[position].isspace():
                self._pdfium.FPDFText_GetMatrix(self._raw, position, self._matrix)
                across, up = self._matrix.a, self._matrix.b
                yield (1 if across > 0 else -1, 0) if abs(across) >= abs(up) else (0, 1 if up > 0 else -1)
