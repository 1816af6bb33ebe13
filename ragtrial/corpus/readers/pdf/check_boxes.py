"""Finding check boxes that are drawn as shapes, as browsers and word processors print them."""

import ctypes
from typing import Any, NamedTuple

import pypdfium2.raw as pdfium

from ragtrial.text.blocks import GAP

_SIDES = 6, 20  # Points. A smaller square is a bullet, and a larger one a frame.
_TICK_POINTS = 3, 6, 7  # Of a tick as a line, and as an outline.
_MOST_SQUARES = 400  # A page with more has a chart or a drawing.


class Area(NamedTuple):
    """A rectangle in points. Heights grow upwards."""

    left: float
    bottom: float
    right: float
    top: float

    def holds(self, other: "Area") -> bool:
        """True if the other's centre lies in this area."""
        across, up = (other.left + other.right) / 2, (other.bottom + other.top) / 2
        return self.left < across < self.right and self.bottom < up < self.top


def check_boxes(page: Any) -> list[tuple[Area, str]]:
    """Return each box of a PDFium page with its sign."""
    small = _small_objects(page)
    squares = [(area, drawn) for area, drawn in small if _is_square(area, drawn)]
    if len(squares) > _MOST_SQUARES:
        return []
    notes = _annotations(page) if squares else []
    boxes: list[tuple[Area, str]] = []
    for area, _ in squares:
        if any(found.holds(area) for found, _ in boxes):
            continue
        layers = [drawn for other, drawn in squares if area.holds(other)]
        marks = [drawn for other, drawn in small if area.holds(other) and drawn not in layers]
        kinds = set(map(pdfium.FPDFPageObj_GetType, marks))
        if pdfium.FPDF_PAGEOBJ_TEXT in kinds or len(marks) > 2:  # a sign that is read as text, or an icon
            continue
        if kinds - {pdfium.FPDF_PAGEOBJ_PATH} or any(map(area.holds, notes)):
            boxes.append((area, GAP))  # A picture, a form field or a pen stroke may or may not tick it.
        elif marks:
            is_tick = len(marks) == 1 and pdfium.FPDFPath_CountSegments(marks[0]) in _TICK_POINTS
            boxes.append((area, "☑" if is_tick else "☒"))
        elif not any(map(_is_coloured, layers)) and any(map(_is_outlined, layers)):  # not the key to a chart's colours
            boxes.append((area, "☐"))
    return boxes


def _small_objects(page: Any) -> list[tuple[Area, Any]]:
    bounds, found = [ctypes.c_float() for _ in range(4)], []
    for index in range(pdfium.FPDFPage_CountObjects(page.raw)):
        pdfium.FPDFPageObj_GetBounds(drawn := pdfium.FPDFPage_GetObject(page.raw, index), *bounds)
        area = Area(*(each.value for each in bounds))
        if max(area.right - area.left, area.top - area.bottom) < _SIDES[1]:
            found.append((area, drawn))
    return found


def _is_square(area: Area, drawn: Any) -> bool:
    """True for a square path, whose corners may be rounded: three to five of its lines are level or upright."""
    width, height = area.right - area.left, area.top - area.bottom
    if width < _SIDES[0] or abs(width - height) > width * 0.15:
        return False
    x, y = ctypes.c_float(), ctypes.c_float()
    sides, last = 0, (0.0, 0.0)
    for index in range(min(pdfium.FPDFPath_CountSegments(drawn), 40)):
        segment = pdfium.FPDFPath_GetPathSegment(drawn, index)
        pdfium.FPDFPathSegment_GetPoint(segment, x, y)
        is_line = pdfium.FPDFPathSegment_GetType(segment) == pdfium.FPDF_SEGMENT_LINETO
        sides += is_line and (abs(x.value - last[0]) < 0.01) != (abs(y.value - last[1]) < 0.01)
        last = x.value, y.value
    return 3 <= sides <= 5


def _is_outlined(drawn: Any) -> bool:
    return bool(_draw_mode(drawn)[1])


def _is_coloured(drawn: Any) -> bool:
    colour = [ctypes.c_uint() for _ in "rgba"]
    pdfium.FPDFPageObj_GetFillColor(drawn, *colour)
    return bool(_draw_mode(drawn)[0]) and min(each.value for each in colour[:3]) < 235


def _draw_mode(drawn: Any) -> tuple[int, int]:
    """Return whether a path is filled, and whether it is stroked."""
    fill, stroke = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDFPath_GetDrawMode(drawn, fill, stroke)
    return fill.value, stroke.value


def _annotations(page: Any) -> list[Area]:
    areas, rect = [], pdfium.FS_RECTF()
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        annotation = pdfium.FPDFPage_GetAnnot(page.raw, index)
        pdfium.FPDFAnnot_GetRect(annotation, rect)
        areas.append(Area(rect.left, rect.bottom, rect.right, rect.top))
        pdfium.FPDFPage_CloseAnnot(annotation)
    return areas
