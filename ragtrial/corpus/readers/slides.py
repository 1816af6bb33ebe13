"""Reading PowerPoint files: each slide's text, tables and notes, under a heading with its number."""

import io
from collections.abc import Iterator
from math import inf
from typing import Any

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.equations import linear
from ragtrial.corpus.readers.markdown_writer import (
    Cell,
    cell_text,
    gap_warnings,
    joined,
    list_number,
    not_a_heading,
    table_blocks,
    visible,
)
from ragtrial.corpus.readers.notation import Kind, Span, running_text
from ragtrial.corpus.readers.slide_layout import Placed, arranged, box_of
from ragtrial.corpus.readers.symbols import PRIVATE_USE, in_unicode, telling_bullet
from ragtrial.errors import Unreadable
from ragtrial.io import limits
from ragtrial.text.blocks import GAP
from ragtrial.text.display import first_few

Element = Any  # An lxml element. The library has no type annotations.

_TITLES = ("title", "ctrTitle")
_MARGINS = ("sldNum", "dt", "ftr", "hdr", "sldImg")
_NUMBER_FORMS = {"alphaLc": "lowerLetter", "alphaUc": "upperLetter", "romanLc": "lowerRoman", "romanUc": "upperRoman"}
_YES = ("1", "true")


def read_pptx(data: bytes) -> Content:
    from pptx import Presentation

    try:
        limits.check_zip(data)
        deck = Presentation(io.BytesIO(data))
        slides = list(deck.slides)
        for slide in slides:
            _remove_outside(slide.element.find(".//{*}spTree"), deck.slide_width or inf, deck.slide_height or inf)
        hidden = [number for number, slide in enumerate(slides, 1) if slide.element.get("show") in ("0", "false")]
        pages = ["" if number in hidden else _slide(slide, number) for number, slide in enumerate(slides, 1)]
        title = next(filter(None, (_title(slide) for slide, page in zip(slides, pages, strict=True) if page)), "")
    except (limits.OverLimit, MemoryError):
        raise
    except Exception as error:  # zipfile, lxml and python-pptx each raise their own kinds
        raise Unreadable("it is damaged, locked or no PPTX file. Save a copy as .pptx without a password.") from error
    text, starts = "", []
    for page in pages:
        text += "\n" * bool(text and page)
        starts.append(len(text))
        text += page
    warnings = [f"hidden slides are left out: {first_few(hidden)}."] if hidden else []
    return Content(text, title, page_starts=starts, warnings=warnings + gap_warnings(text))


def _remove_outside(shapes: Element, width: float, height: float) -> None:
    """Remove the shapes that lie beside the slide, where authors park drafts. The audience never sees them."""
    for shape in list(shapes):
        if (box := box_of(shape)) and (box.right < 0 or box.bottom < 0 or box.left > width or box.top > height):
            shapes.remove(shape)


def _slide(slide: Any, number: int) -> str:
    title, blocks = _title(slide), _shapes(slide.element.find(".//{*}spTree"))
    if slide.has_notes_slide and (notes := _shapes(slide.notes_slide.element.find(".//{*}spTree"))):
        blocks += [f"Notes: {notes[0]}", *notes[1:]]
    return joined([f"# Slide {number}" + f": {title}" * bool(title), *blocks]) if title or blocks else ""


def _title(slide: Any) -> str:
    return " ".join(_in_one_line(shape) for shape in slide.element.iter("{*}sp") if _role(shape) in _TITLES).strip()


def _role(shape: Element) -> str | None:
    placeholder = shape.find("*/*/{*}ph")
    return None if placeholder is None else placeholder.get("type")


def _shapes(group: Element) -> list[str]:
    """Return the blocks in reading order. The XML is walked, as python-pptx omits shapes with equations."""
    shapes = group.iterchildren("{*}sp", "{*}grpSp", "{*}graphicFrame", "{*}AlternateContent")
    return arranged([Placed(blocks, box_of(shape)) for shape in shapes if (blocks := _blocks(shape))])


def _blocks(shape: Element) -> list[str]:
    kind, properties = shape.tag.rpartition("}")[2], shape.find("*/{*}cNvPr")
    if _role(shape) in (*_TITLES, *_MARGINS) or (properties is not None and properties.get("hidden") in _YES):
        return []
    if kind == "sp":
        return list(_paragraphs(shape))
    if kind != "graphicFrame":
        return _shapes(shape if kind == "grpSp" else shape[0])
    table = shape.find(".//{*}tbl")
    return [GAP] if table is None else table_blocks(_grid(table))  # The gap is a chart, a diagram or an embedded file.


def _grid(table: Element) -> list[list[Cell]]:
    has_header = any(each.get("firstRow") in _YES for each in table.iterchildren("{*}tblPr"))
    grid: list[list[Cell]] = []
    for row in table.iterchildren("{*}tr"):
        cells: list[Cell] = []
        for cell in row.iterchildren("{*}tc"):
            continues = cell.get("hMerge") in _YES
            above = grid[-1][len(cells)].text if cell.get("vMerge") in _YES else None
            text = cells[-1].text if continues else _in_one_line(cell) if above is None else above
            cells.append(Cell(text, has_header and not grid, continues))
        grid.append(cells)
    return grid


def _in_one_line(shape: Element) -> str:
    return cell_text(_paragraphs(shape))


def _paragraphs(shape: Element) -> Iterator[str]:
    numbers: dict[int, int] = {}  # The last automatic number at each level.
    for paragraph in shape.iterfind("{*}txBody/{*}p"):
        settings, numbering = paragraph.find("{*}pPr"), paragraph.find("{*}pPr/{*}buAutoNum")
        level = 0 if settings is None else int(settings.get("lvl", 0))
        usual = shape.find(f"{{*}}txBody/{{*}}lstStyle/{{*}}lvl{level + 1}pPr/{{*}}defRPr")
        if not (text := visible(running_text(_span(run, usual) for run in paragraph)).strip()):
            continue
        numbers = {at: last for at, last in numbers.items() if at < level + (numbering is not None)}
        if numbering is not None:
            numbers[level] = numbers.get(level, int(numbering.get("startAt", 1)) - 1) + 1
            form = _NUMBER_FORMS.get(numbering.get("type", "")[:7], "decimal")
            yield f"{'  ' * level}{list_number(numbers[level], form)}. {text}"
        elif level or paragraph.find("{*}pPr/{*}buChar") is not None:
            yield f"{'  ' * level}- {_bullet(paragraph)}{text}"
        else:
            yield not_a_heading(text)


def _bullet(paragraph: Element) -> str:
    sign, font = paragraph.find("{*}pPr/{*}buChar"), paragraph.find("{*}pPr/{*}buFont")
    telling = sign is not None and telling_bullet(sign.get("char", ""), None if font is None else font.get("typeface"))
    return f"{telling} " if telling else ""


def _span(run: Element, usual: Element | None) -> Span:
    """`usual` is the text box's own style, which holds wherever the run sets nothing else."""
    if run.tag.endswith("}br"):
        return Span("\n")
    if run.tag.endswith("}m"):
        return Span(" ".join(map(linear, run)), "apart")
    text, styles = run.findtext("{*}t") or "", [each for each in (usual, run.find("{*}rPr")) if each is not None]
    style = {name: setting for each in styles for name, setting in each.items()}
    faces = (face for each in styles for face in each.iterchildren("{*}latin", "{*}sym"))
    fonts = {face.tag.rpartition("}")[2]: face.get("typeface") for face in faces}
    if fonts.get("sym"):
        text = PRIVATE_USE.sub(lambda sign: in_unicode(sign[0], fonts["sym"]), text)
    height = float(style.get("baseline", "0").rstrip("%"))
    kind: Kind = "raised" if height > 0 else "lowered" if height < 0 else "plain"
    return Span(
        in_unicode(text, fonts.get("latin")), kind if style.get("strike", "noStrike") == "noStrike" else "struck"
    )
