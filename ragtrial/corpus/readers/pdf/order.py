"""Sorting a page into reading order. Most files are drawn in that order, but titles and boxes may be drawn last."""

from collections.abc import Sequence

from ragtrial.corpus.readers.pdf.text_runs import Piece

_NEAR = 5  # Font sizes.
_MOST_NEAR = 40


def in_reading_order(pieces: Sequence[Piece]) -> list[Piece]:
    """Move each piece before any earlier text that lies directly below it. Columns and cells keep their order."""
    ordered: list[Piece] = []
    for piece in pieces:
        place = len(ordered)
        while place and ordered[place - 1].y > piece.y + piece.size / 2:
            place -= 1
        below = ordered[place : place + _MOST_NEAR]
        near = [each for each in below if each.y - below[0].y < below[0].size * _NEAR]
        is_over = any(each.left < piece.right for each in near) and any(each.right > piece.left for each in near)
        ordered.insert(place if is_over else len(ordered), piece)
    return ordered
