"""The characters of a page as PDFium reports them, with their positions and fonts."""

import cmath
import ctypes
import math
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ragtrial.corpus.readers.symbols import is_symbol_font

BROKEN = "\x02"  # How PDFium writes a hyphen that ends a line.
RIGHT_TO_LEFT = re.compile("[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]")  # Hebrew, Arabic and their kin.

_THICKEST_RULE = 3.0  # Points.
_SKEW = 10  # Degrees. Text that is turned by less than this, as in a scan, counts as straight.


class Box(NamedTuple):
    """A place on a line, in points. The page is turned so that the line is level, and `y` grows downwards."""

    left: float
    right: float
    y: float  # Of the baseline.


class Letters:
    """A page's characters. Each method takes positions in `text`."""

    def __init__(self, page: Any) -> None:
        import pypdfium2.raw as pdfium

        self._pdfium, self._page = pdfium, page.get_textpage()
        self._raw = self._page.raw
        self._rect, self._matrix = pdfium.FS_RECTF(), pdfium.FS_MATRIX()
        self._x, self._y = ctypes.c_double(), ctypes.c_double()
        self._name = ctypes.create_string_buffer(256)
        count = self._page.count_chars()
        self.text: str = self._page.get_text_range().replace("\ufffe", BROKEN) if count > 0 else ""
        if len(self.text) != count:  # Positions in the text must match PDFium's character indexes.
            self.text = "".join(chr(min(pdfium.FPDFText_GetUnicode(self._raw, at), 0x10FFFF)) for at in range(count))
        self.upright: int = page.get_rotation()  # The angle of text that is level when the page is shown.
        self.rules: list[Box] = list(self._struck_by_annotations(page))  # Thin level lines, on the unturned page.
        self.symbols: list[Box] = []  # Where text in a symbol font starts and ends.
        self._find_rules_and_symbols(page)

    def angle(self, position: int) -> int:
        """Return the direction of writing, in degrees anticlockwise. A slight skew is rounded away."""
        self._pdfium.FPDFText_GetMatrix(self._raw, position, self._matrix)
        angle = math.degrees(math.atan2(self._matrix.b, self._matrix.a))
        square = round(angle / 90) * 90
        return (square if abs(angle - square) < _SKEW else round(angle)) % 360

    def box(self, start: int, end: int, angle: int) -> Box:
        """Return the place of a span, on the page turned so that text at this angle is level."""
        edges: list[float] = []
        rect, turn = self._rect, cmath.rect(1, -math.radians(angle))
        # The ends of a right-to-left word need not be its outermost letters.
        for position in range(start, end) if RIGHT_TO_LEFT.search(self.text, start, end) else {start, end - 1}:
            self._pdfium.FPDFText_GetLooseCharBox(self._raw, position, rect)
            edges += [(complex(x, y) * turn).real for x in (rect.left, rect.right) for y in (rect.top, rect.bottom)]
        return Box(min(edges), max(edges), self.baseline(start, angle))

    def baseline(self, position: int, angle: int) -> float:
        self._pdfium.FPDFText_GetCharOrigin(self._raw, position, self._x, self._y)
        return -(complex(self._x.value, self._y.value) * cmath.rect(1, -math.radians(angle))).imag

    def size(self, position: int) -> float:
        self._pdfium.FPDFText_GetMatrix(self._raw, position, self._matrix)
        scale = abs(complex(self._matrix.c, self._matrix.d))
        return max(1.0, float(abs(self._pdfium.FPDFText_GetFontSize(self._raw, position)) * scale))

    def font(self, position: int) -> str:
        self._name.value = b""
        self._pdfium.FPDFText_GetFontInfo(self._raw, position, self._name, len(self._name), None)
        return self._font_name()

    def is_bold(self, position: int) -> bool:
        return bool(re.search(r"(?i)bold|black|heavy|demi|-medi$|[cs][mf]bx", self.font(position)))

    def is_pale(self, position: int) -> bool:
        """True for light or translucent text. White text is not pale, as it stands on a dark ground."""
        colour = [ctypes.c_uint() for _ in "rgba"]
        found = self._pdfium.FPDFText_GetFillColor(self._raw, position, *colour)
        *rgb, alpha = (each.value for each in colour)
        return bool(found) and (0 < alpha < 160 or 150 < min(rgb) < 245)

    def letter_near(self, position: int, start: int) -> int:
        """Step back to a character that is not a space. PDFium adds spaces of its own, which have no font."""
        while position > start and self.text[position].isspace():
            position -= 1
        return position

    def close(self) -> None:
        self._page.close()

    def _font_name(self) -> str:
        """Return the name in the buffer, without the prefix of an embedded subset."""
        return self._name.value.decode("latin-1").rpartition("+")[2]

    def _find_rules_and_symbols(self, page: Any) -> None:
        pdfium = self._pdfium
        left, bottom, right, top = bounds = [ctypes.c_float() for _ in range(4)]
        for index in range(pdfium.FPDFPage_CountObjects(page.raw)):
            drawn = pdfium.FPDFPage_GetObject(page.raw, index)
            kind = pdfium.FPDFPageObj_GetType(drawn)
            if kind == pdfium.FPDF_PAGEOBJ_TEXT:
                pdfium.FPDFFont_GetBaseFontName(pdfium.FPDFTextObj_GetFont(drawn), self._name, len(self._name))
                if is_symbol_font(self._font_name()) and pdfium.FPDFPageObj_GetBounds(drawn, *bounds):
                    self.symbols.append(Box(left.value, right.value, -bottom.value))
            elif kind == pdfium.FPDF_PAGEOBJ_PATH:
                pdfium.FPDFPageObj_GetBounds(drawn, *bounds)
                if top.value - bottom.value < _THICKEST_RULE < right.value - left.value:
                    self.rules.append(Box(left.value, right.value, -(top.value + bottom.value) / 2))

    def _struck_by_annotations(self, page: Any) -> Iterator[Box]:
        """Yield the lines that a PDF editor's strike-out tool draws."""
        pdfium, quad = self._pdfium, self._pdfium.FS_QUADPOINTSF()
        for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
            annotation = pdfium.FPDFPage_GetAnnot(page.raw, index)
            if pdfium.FPDFAnnot_GetSubtype(annotation) == pdfium.FPDF_ANNOT_STRIKEOUT:
                for part in range(pdfium.FPDFAnnot_CountAttachmentPoints(annotation)):
                    pdfium.FPDFAnnot_GetAttachmentPoints(annotation, part, quad)
                    yield Box(quad.x1, quad.x2, -(quad.y1 + quad.y3) / 2)
            pdfium.FPDFPage_CloseAnnot(annotation)
