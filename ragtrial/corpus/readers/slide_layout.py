"""Ordering a slide's text boxes by their places. The order in the file is only the order in which they were drawn."""

from typing import Any, NamedTuple

from ragtrial.corpus.readers.markdown_writer import Cell, cell_text, table_blocks

_LONGEST_LABEL = 60  # Characters.


class Box(NamedTuple):
    left: int
    top: int
    right: int
    bottom: int


class Placed(NamedTuple):
    blocks: list[str]
    box: Box | None


Row = list[tuple[Box, list[str]]]  # Shapes that are level with each other, from left to right.


def box_of(shape: Any) -> Box | None:
    """Return a shape's place. A placeholder has none here, as the slide's layout already puts those in order."""
    frames = shape.xpath("*[local-name()='xfrm'] | */*[local-name()='xfrm']")
    corner, size = (frames[0].find(name) if frames else None for name in ("{*}off", "{*}ext"))
    if corner is None or size is None or shape.find("*/*/{*}ph") is not None:
        return None
    left, top = int(corner.get("x")), int(corner.get("y"))
    return Box(left, top, left + int(size.get("cx")), top + int(size.get("cy")))


def arranged(shapes: list[Placed]) -> list[str]:
    """Return the blocks from top to bottom, with each grid of boxes as a table.

    If boxes stand side by side and make no grid, their places give no order, so the file's order is kept.
    """
    runs: list[list[Row]] = []
    for row in _rows(shapes):
        if runs and len(row) > 1 and _lines_up(runs[-1][-1], row):
            runs[-1].append(row)
        else:
            runs.append([row])
    if not all(len(run[0]) == 1 or _is_grid(run) for run in runs):
        return [block for shape in shapes for block in shape.blocks]
    first = next((at for at, shape in enumerate(shapes) if shape.box), 0)
    unplaced = [shape.blocks for shape in shapes if not shape.box]
    return [block for blocks in (*unplaced[:first], *map(_written, runs), *unplaced[first:]) for block in blocks]


def _rows(shapes: list[Placed]) -> list[Row]:
    rows: list[Row] = []
    for box, blocks in sorted(((each.box, each.blocks) for each in shapes if each.box), key=lambda pair: pair[0].top):
        if rows and _overlap(rows[-1][0][0][1::2], box[1::2]):
            rows[-1].append((box, blocks))
        else:
            rows.append([(box, blocks)])
    return [sorted(row) for row in rows]


def _overlap(one: tuple[int, ...], other: tuple[int, ...]) -> bool:
    """True if two ranges share more than half of the shorter one."""
    return 2 * (min(one[1], other[1]) - max(one[0], other[0])) > min(one[1] - one[0], other[1] - other[0])


def _lines_up(above: Row, row: Row) -> bool:
    return len(above) == len(row) and all(_overlap(a[::2], b[::2]) for (a, _), (b, _) in zip(above, row, strict=True))


def _is_grid(rows: list[Row]) -> bool:
    """True for plain boxes in rows and columns, where the top row or the left column holds short labels."""
    if len(rows) < 2 or any(block.startswith("|") for row in rows for _, blocks in row for block in blocks):
        return False
    edges = rows[0], [row[0] for row in rows]
    return any(all(len(blocks) == 1 and len(blocks[0]) <= _LONGEST_LABEL for _, blocks in edge) for edge in edges)


def _written(rows: list[Row]) -> list[str]:
    if len(rows) == 1:
        return rows[0][0][1]
    return table_blocks([[Cell(cell_text(blocks)) for _, blocks in row] for row in rows])
