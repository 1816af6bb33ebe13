"""DOCX, written out as Markdown.

python-docx reads the properties. The body is walked here, as python-docx leaves out tracked insertions, controls and
text boxes, and can't open strict OOXML.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from ragtrial.corpus.readers.content import Content
from ragtrial.corpus.readers.markdown import title_of
from ragtrial.corpus.readers.markdown_writer import Cell, joined, not_a_heading, one_line, raised, table_blocks, visible
from ragtrial.corpus.readers.word.list_numbers import Numbering
from ragtrial.corpus.readers.word.package import Element, Package, W, value
from ragtrial.errors import Unreadable
from ragtrial.io import limits

_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a second copy, for old readers
_LEFT_OUT = {_FALLBACK, *(W + name for name in ("del", "moveFrom", "pPr", "rPr", "sdtPr", "rt"))}
_SIGNS = {W + "tab": " ", W + "ptab": " ", W + "br": "\n", W + "cr": "\n", W + "noBreakHyphen": "-"}
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_OFF = ("0", "false", "off")


def read_docx(data: bytes) -> Content:
    if data.startswith(_OLE_SIGNATURE):
        raise Unreadable("it needs a password, or is an old .doc file. Save a copy as .docx without a password.")
    try:
        package = Package(data)
        writer = _Writer(package.related("styles"), Numbering(package.related("numbering")))
        blocks = list(writer.blocks(next(package.main.iter(W + "body"))))
        blocks += writer.notes([*package.related("footnotes"), *package.related("endnotes")])
        stated_title, keywords = package.title_and_keywords()
    except (limits.OverLimit, MemoryError, ImportError):
        raise
    except Exception as error:  # damage surfaces as almost any kind of error
        raise Unreadable("it is damaged or not a Word document. Open it in Word, and save it as .docx.") from error
    text = joined(blocks)
    # The stated title comes second: it is often left over from a template, or is python-docx's stand-in for none.
    title = title_of(text) or stated_title.replace("Word Document", "").strip()
    return Content(text, title, tags=list(dict.fromkeys(filter(None, map(one_line, re.split("[,;]", keywords))))))


class _Writer:
    def __init__(self, styles: list[Element], numbering: Numbering) -> None:
        self._numbering = numbering
        self._styles = {style.get(W + "styleId"): style for style in styles if style.tag == W + "style"}
        self._cited: list[tuple[str, str]] = []  # the kind and id of each note, in the order met

    def blocks(self, parent: Element, *, marked: bool = True) -> Iterator[str]:
        """Paragraphs and tables in order; with no `#` or `-` inside a table's cell or a note."""
        for element in _find(parent, "p", "tbl"):
            if element.tag == W + "tbl":
                yield from self._table(element, marked)
                continue
            text, chain = self._text(element), self._chain(element)
            mark = self._list_mark(chain)
            if text and not self._is_contents_entry(element):
                heading = _heading_mark(chain) if marked else ""
                if heading or not marked:
                    mark = heading + mark.lstrip().removeprefix("- ")
                yield mark + one_line(text) if mark else not_a_heading(text) if marked else text
            for box in _find(element, "txbxContent"):
                yield from self.blocks(box, marked=marked)

    def notes(self, notes: list[Element]) -> Iterator[str]:
        """The footnotes and endnotes that the text cites."""
        by_key = {(note.tag, note.get(W + "id")): note for note in notes}
        for number, key in enumerate(list(self._cited), 1):
            if key in by_key:
                yield f"[{number}] {' '.join(self.blocks(by_key.pop(key), marked=False))}"

    def _text(self, paragraph: Element) -> str:
        pieces: list[str] = []
        for piece, is_raised in self._pieces(paragraph):
            pieces.append(raised("".join(pieces[-4:]), piece) if is_raised else piece)
        return visible("".join(pieces)).strip()

    def _pieces(self, parent: Element) -> Iterator[tuple[str, bool]]:
        """Each with whether it is a superscript."""
        for child in parent:
            if child.tag in (W + "t", _MATH_TEXT):
                yield child.text or "", value(parent, "rPr/vertAlign") == "superscript"
            elif child.tag in _SIGNS:
                yield _SIGNS[child.tag], False
            elif child.tag in (W + "footnoteReference", W + "endnoteReference"):
                self._cited.append((child.tag.removesuffix("Reference"), child.get(W + "id")))
                yield f"[{len(self._cited)}]", False
            elif child.tag != W + "txbxContent" and not _is_left_out(child):
                yield from self._pieces(child)

    def _is_contents_entry(self, paragraph: Element) -> bool:
        style = self._styles.get(value(paragraph, "pPr/pStyle"))
        return style is not None and (value(style, "name") or "").lower().startswith("toc ")

    def _chain(self, paragraph: Element) -> list[Element]:
        """The paragraph, its style and the styles that this is based on. Any of them may hold a setting."""
        chain = [paragraph]
        style = self._styles.get(value(paragraph, "pPr/pStyle"))
        while style is not None and style not in chain:
            chain.append(style)
            style = self._styles.get(value(style, "basedOn"))
        return chain

    def _list_mark(self, chain: list[Element]) -> str:
        """An item's indent, and its number or `-`. Asking counts the item."""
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
        if all(len(row) == 1 for row in cells):  # only a frame around paragraphs
            yield from (block for (cell,) in cells for block in self.blocks(cell, marked=marked))
        elif marked:
            yield from table_blocks(self._grid(rows))
        else:
            lines = ([cell.text for cell in row if cell.text and not cell.continues] for row in self._grid(rows))
            yield from (", ".join(line) + ";" for line in lines if line)

    def _grid(self, rows: list[Element]) -> list[list[Cell]]:
        """A cell merged downwards repeats its text, so that each row can be read alone."""
        grid: list[list[Cell]] = []
        for row in rows:
            cells = [Cell("")] * _count(row, "trPr/gridBefore", 0)
            for element in _find(row, "tc"):
                text = one_line(" ".join(self.blocks(element, marked=False)))
                cell = Cell(text, is_header=_is_on(row, "trPr/tblHeader") or _is_bold(element))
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
        if outline == "9":  # body text, whatever its style is based on
            break
        if named := re.fullmatch(r"title|heading ?([1-9])", name):
            return "#" * min(int(named[1] or 1), 6) + " "
        if outline and outline.isdecimal():
            return "#" * min(int(outline) + 1, 6) + " "
    return ""


def _is_bold(cell: Element) -> bool:
    return all(_is_on(run, "rPr/b") for run in cell.iter(W + "r") if run.findtext(W + "t", "").strip())


def _find(parent: Element, *names: str) -> Iterator[Element]:
    """The outermost elements of these names, through wrappers such as content controls and tracked insertions."""
    for child in parent:
        if any(child.tag == W + name for name in names):
            yield child
        elif not _is_left_out(child):
            yield from _find(child, *names)


def _is_left_out(element: Element) -> bool:
    if element.tag == W + "r":
        return _is_on(element, "rPr/vanish")
    if element.tag == W + "sdt":  # a control that nobody has filled in shows only its prompt
        return _is_on(element, "sdtPr/showingPlcHdr")
    return element.tag in _LEFT_OUT


def _is_on(element: Element, path: str) -> bool:
    return value(element, path) not in (None, *_OFF)


def _count(element: Element, path: str, default: int) -> int:
    given = value(element, path) or ""
    return min(int(given), 63) if given.isdecimal() else default  # Word allows 63 columns
