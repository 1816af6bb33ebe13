"""Reading a Word document as Markdown.

python-docx opens the file and gives its body, styles, fonts and properties. Its own `paragraphs` and `text` skip
tracked insertions, content controls and text boxes, so the walk here also descends into those.
"""

import re
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.markdown import title_of
from ragtrial.corpus.readers.markdown_writer import (
    Cell,
    cell_text,
    gap_warnings,
    joined,
    not_a_heading,
    one_line,
    table_blocks,
    table_lines,
)
from ragtrial.corpus.readers.word.list_numbers import Numbering
from ragtrial.corpus.readers.word.package import Element, W, is_on, open_document, related, value
from ragtrial.corpus.readers.word.runs import Runs, is_floating, is_left_out, is_object
from ragtrial.errors import Unreadable
from ragtrial.io import limits
from ragtrial.text.blocks import GAP

if TYPE_CHECKING:
    from docx.document import Document

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"


def read_docx(data: bytes) -> Content:
    if data.startswith(_OLE_SIGNATURE):
        raise Unreadable("it needs a password, or is an old .doc file. Save a copy as .docx without a password.")
    try:
        document = open_document(data)
        _join_paragraphs(document.element.body)
        writer = _Writer(document)
        blocks = list(writer.blocks(document.element.body))
        blocks += writer.notes([*related(document, "footnotes"), *related(document, "endnotes")])
        stated_title, keywords = document.core_properties.title, document.core_properties.keywords
    except (limits.OverLimit, MemoryError, ImportError):
        raise
    except Exception as error:  # A damaged file can raise almost any kind of error.
        raise Unreadable("it is damaged or not a Word document. Open it in Word, and save it as .docx.") from error
    text = joined(blocks)
    # The title property is often left over from a template, or is python-docx's default, so a heading wins.
    title = title_of(text) or stated_title.replace("Word Document", "").strip()
    tags = list(dict.fromkeys(filter(None, map(one_line, re.split("[,;]", keywords)))))
    typed = "".join(element.text or "" for element in document.element.iter(W + "t")) if GAP in text else ""
    return Content(text, title, tags=tags, warnings=gap_warnings(text, typed))


def _join_paragraphs(body: Element) -> None:
    """Accept each deleted paragraph break. The two halves of a sentence could each say the opposite of the whole."""
    for paragraph in body.xpath(".//w:p[w:pPr/w:rPr[w:del or w:moveFrom]]"):
        following = next(paragraph.itersiblings(W + "p", W + "tbl", W + "sdt"), None)
        if following is not None and following.tag == W + "p":
            following[:0] = [child for child in paragraph if child.tag != W + "pPr" and not is_left_out(child)]
            paragraph.getparent().remove(paragraph)


class _Writer:
    def __init__(self, document: "Document") -> None:
        self._numbering = Numbering(related(document, "numbering"))
        self._runs = Runs(document)

    def blocks(self, parent: Element, *, marked: bool = True) -> Iterator[str]:
        """Yield the paragraphs and tables in order. Cells and notes are not `marked`: they get no `#` or `-`."""
        for element in _find(parent, "p", "tbl", "altChunk"):
            if element.tag == W + "tbl":
                yield from self._table(element, marked)
            elif element.tag == W + "altChunk":  # Another file, which Word merges in when it opens this one.
                yield GAP
            else:
                yield from self._paragraph(element, marked)

    def notes(self, notes: list[Element]) -> Iterator[str]:
        """Yield the footnotes and endnotes that the text cites."""
        by_key = {(note.tag, note.get(W + "id")): note for note in notes}
        for number, key in enumerate(list(self._runs.cited), 1):
            if key in by_key:
                yield f"[{number}] {' '.join(self.blocks(by_key.pop(key), marked=False))}"

    def _paragraph(self, paragraph: Element, marked: bool) -> Iterator[str]:
        """Yield the paragraph, unless it is part of a table of contents, and then what floats beside it."""
        styles = self._runs.style_chain(value(paragraph, "pPr/pStyle"))
        chain = [paragraph, *styles]  # Any of these may hold a setting, and the first one wins.
        is_alone = not marked and len(paragraph.getparent().findall(W + "p")) == 1
        text, mark = self._runs.text(paragraph, in_cell=is_alone), self._list_mark(chain)
        if text and not (styles and (value(styles[0], "name") or "").lower().startswith("toc ")):
            heading = _heading_mark(chain) if marked else ""
            if heading or not marked:
                mark = heading + mark.lstrip().removeprefix("- ")
            yield mark + cell_text([text]) if mark else not_a_heading(text) if marked else text
        yield from (GAP for drawing in _find(paragraph, "drawing") if is_floating(drawing) and is_object(drawing))
        word_art = (each for picture in _find(paragraph, "pict") for each in picture.iter("{*}textpath"))
        yield from (not_a_heading(words) for each in word_art if (words := one_line(each.get("string", ""))))
        for box in _find(paragraph, "txbxContent"):
            yield from self.blocks(box, marked=marked)

    def _list_mark(self, chain: list[Element]) -> str:
        """Count a list item, and return its indent with its number or `-`. Other paragraphs give ""."""
        name = next(filter(None, (value(source, "pPr/numPr/numId") for source in chain)), "0")
        if name == "0" or value(chain[0], "pPr/rPr/del") is not None:
            return ""
        depth = self._numbering.depth_of(name, [style.get(W + "styleId") for style in chain[1:]])
        for source in reversed(chain):
            depth = _count(source, "pPr/numPr/ilvl", depth)
        label = self._numbering.count(name, depth)
        return "" if label == "" else f"{'  ' * depth}{label or '-'} "

    def _table(self, table: Element, marked: bool) -> Iterator[str]:
        rows = [row for row in _find(table, "tr") if row.find(f"{W}trPr/{W}del") is None]
        cells = [list(_find(row, "tc")) for row in rows]
        if all(len(row) == 1 for row in cells):  # A table of one column is only a frame around paragraphs.
            yield from (block for (cell,) in cells for block in self.blocks(cell, marked=marked))
        elif marked:
            yield from table_blocks(self._grid(rows))
        else:
            yield from table_lines(self._grid(rows))

    def _grid(self, rows: list[Element]) -> list[list[Cell]]:
        """Return the cells by row. A vertically merged cell repeats its text, so that each row can be read alone."""
        grid: list[list[Cell]] = []
        for row in rows:
            cells = [Cell("")] * _count(row, "trPr/gridBefore", 0)
            for element in _find(row, "tc"):
                text = cell_text(self.blocks(element, marked=False))
                cell = Cell(text, is_header=is_on(row, "trPr/tblHeader") or _is_bold(element))
                if not text and value(element, "tcPr/vMerge") in ("", "continue") and grid:
                    cell = grid[-1][len(cells)] if len(cells) < len(grid[-1]) else cell
                if not text and value(element, "tcPr/hMerge") in ("", "continue") and cells:
                    cell = replace(cells[-1], continues=True)
                cells += [cell] + [replace(cell, continues=True)] * (_count(element, "tcPr/gridSpan", 1) - 1)
            grid.append(cells)
            limits.check_cells(len(grid) * len(cells))
        return grid


def _heading_mark(chain: list[Element]) -> str:
    for source in chain:
        name, outline = (value(source, "name") or "").lower(), value(source, "pPr/outlineLvl")
        if outline == "9":  # Level 9 means body text, even in a style that is based on a heading.
            break
        if named := re.fullmatch(r"title|heading ?([1-9])", name):
            return "#" * min(int(named[1] or 1), 6) + " "
        if outline and outline.isdecimal():
            return "#" * min(int(outline) + 1, 6) + " "
    return ""


def _is_bold(cell: Element) -> bool:
    return all(is_on(run, "rPr/b") for run in cell.iter(W + "r") if run.findtext(W + "t", "").strip())


def _find(parent: Element, *names: str) -> Iterator[Element]:
    """Yield the outermost elements of these names, looking inside wrappers such as content controls."""
    for child in parent:
        if any(child.tag == W + name for name in names):
            yield child
        elif not is_left_out(child):
            yield from _find(child, *names)


def _count(element: Element, path: str, default: int) -> int:
    given = value(element, path) or ""
    return min(int(given), 63) if given.isdecimal() else default  # Word allows at most 63 columns.
