"""DOCX, written out as Markdown.

The XML is walked directly, as python-docx's own text leaves out tracked insertions, content controls and text boxes.
"""

import io
import re
from collections.abc import Iterator
from typing import Any

from ragtrial.corpus.content import Content, Unreadable
from ragtrial.corpus.markdown import title_of

Element = Any  # of lxml, which is untyped

_W = "{http://schemas.openxmlformats.org/wordprocessingml/2006/main}"
_MATH_TEXT = "{http://schemas.openxmlformats.org/officeDocument/2006/math}t"
_FALLBACK = "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback"  # a second copy, for old readers
_LEFT_OUT = {_FALLBACK, *(_W + name for name in ("del", "moveFrom", "pPr", "rPr", "sdtPr", "rt"))}
_SIGNS = {_W + "tab": " ", _W + "ptab": " ", _W + "br": "\n", _W + "cr": "\n", _W + "noBreakHyphen": "-"}
_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_LIST_ITEM = re.compile(r" *- ")


def read_docx(data: bytes) -> Content:
    import docx

    if data.startswith(_OLE_SIGNATURE):
        raise Unreadable("it needs a password, or is an old .doc file. Save a copy as .docx without a password.")
    try:
        document = docx.Document(io.BytesIO(data))
        writer = _Writer(document.styles.element)
        blocks = [*writer.blocks(document.element.body), *writer.notes(document.part)]
        stated_title = document.core_properties.title.replace("Word Document", "")  # python-docx's stand-in for none
    except Exception as error:  # damage surfaces as almost any kind of error
        raise Unreadable("it is damaged or not a Word document. Open it in Word, and save it as .docx.") from error
    text = ""
    for index, block in enumerate(blocks):
        in_list = index and _LIST_ITEM.match(block) and _LIST_ITEM.match(blocks[index - 1])
        text += ("\n" if in_list else "\n\n" if index else "") + block
    # The stated title comes second: it is often left over from a template.
    return Content(text + "\n", title_of(text) or stated_title.strip())


class _Writer:
    def __init__(self, styles: Element) -> None:
        self._styles = {style.get(_W + "styleId"): style for style in styles.iter(_W + "style")}
        self._cited: list[tuple[str, str]] = []  # the kind and id of each note, in the order met

    def blocks(self, parent: Element, *, marked: bool = True) -> Iterator[str]:
        """Paragraphs and tables in order; with no marks inside a table's cell or a note."""
        for element in _find(parent, "p", "tbl"):
            if element.tag == _W + "tbl":
                rows = self._rows(element)
                if rows and marked:
                    yield _pipe_table(rows)
                else:
                    yield from (", ".join(filter(None, row)) + ";" for row in rows)
                continue
            if text := "".join(self._pieces(element)).strip():
                mark = self._mark(element) if marked else ""
                yield mark + " ".join(text.split()) if mark else text
            for box in _find(element, "txbxContent"):
                yield from self.blocks(box, marked=marked)

    def notes(self, part: Any) -> Iterator[str]:
        """The footnotes and endnotes that the text cites."""
        from docx.oxml import parse_xml

        notes: dict[tuple[str, str | None], Element] = {}
        for relation in part.rels.values():
            if relation.reltype.endswith(("/footnotes", "/endnotes")):
                notes |= {(note.tag, note.get(_W + "id")): note for note in parse_xml(relation.target_part.blob)}
        for number, key in enumerate(list(self._cited), 1):
            if key in notes:
                yield f"[{number}] {' '.join(self.blocks(notes[key], marked=False))}"

    def _pieces(self, parent: Element) -> Iterator[str]:
        for child in parent:
            if child.tag in (_W + "t", _MATH_TEXT):
                yield child.text or ""
            elif child.tag in _SIGNS:
                yield _SIGNS[child.tag]
            elif child.tag in (_W + "footnoteReference", _W + "endnoteReference"):
                self._cited.append((child.tag.removesuffix("Reference"), child.get(_W + "id")))
                yield f"[{len(self._cited)}]"
            elif child.tag != _W + "txbxContent" and not _is_left_out(child):
                yield from self._pieces(child)

    def _mark(self, paragraph: Element) -> str:
        """`#` marks for a heading, `-` for a list item. Either may come from the paragraph or from its styles."""
        chain = [paragraph]
        style = self._styles.get(_value(paragraph, "pPr/pStyle"))
        while style is not None and style not in chain:
            chain.append(style)
            style = self._styles.get(_value(style, "basedOn"))
        for source in chain:
            name, outline = (_value(source, "name") or "").lower(), _value(source, "pPr/outlineLvl")
            if outline == "9":  # body text, whatever its style is based on
                break
            if named := re.fullmatch(r"title|heading ?([1-9])", name):
                return "#" * min(int(named[1] or 1), 6) + " "
            if outline and outline.isdecimal():
                return "#" * min(int(outline) + 1, 6) + " "
        for source in chain:
            if numbering := _value(source, "pPr/numPr/numId"):
                return "" if numbering == "0" else "  " * _count(paragraph, "pPr/numPr/ilvl", 0) + "- "
        return ""

    def _rows(self, table: Element) -> list[list[str]]:
        """A cell merged downwards repeats its text, so that each row can be read alone."""
        rows: list[list[str]] = []
        for row in _find(table, "tr"):
            if row.find(f"{_W}trPr/{_W}del") is not None:
                continue
            cells = [""] * _count(row, "trPr/gridBefore", 0)
            for cell in _find(row, "tc"):
                text = " ".join(" ".join(self.blocks(cell, marked=False)).split())
                merge = cell.find(f"{_W}tcPr/{_W}vMerge")
                if merge is not None and merge.get(_W + "val") != "restart" and rows and len(cells) < len(rows[-1]):
                    text = text or rows[-1][len(cells)]
                cells += [text] + [""] * (_count(cell, "tcPr/gridSpan", 1) - 1)
            rows.append(cells)
        return [row for row in rows if any(row)]


def _pipe_table(rows: list[list[str]]) -> str:
    width = max(map(len, rows))
    padded = [[cell.replace("|", "\\|") for cell in row] + [""] * (width - len(row)) for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in [padded[0], ["---"] * width, *padded[1:]])


def _find(parent: Element, *names: str) -> Iterator[Element]:
    """The outermost elements of these names, through wrappers such as content controls and tracked insertions."""
    for child in parent:
        if any(child.tag == _W + name for name in names):
            yield child
        elif not _is_left_out(child):
            yield from _find(child, *names)


def _is_left_out(element: Element) -> bool:
    if element.tag == _W + "r":
        hidden = element.find(f"{_W}rPr/{_W}vanish")
        return hidden is not None and hidden.get(_W + "val") not in ("0", "false", "off")
    return element.tag in _LEFT_OUT


def _value(element: Element, path: str) -> str | None:
    found = element.find("/".join(_W + step for step in path.split("/")))
    return None if found is None else str(found.get(_W + "val", ""))


def _count(element: Element, path: str, default: int) -> int:
    value = _value(element, path) or ""
    return min(int(value), 63) if value.isdecimal() else default  # Word allows 63 columns
