"""HTML elements, written out as Markdown."""

import re
from collections.abc import Iterator
from typing import Any

from ragtrial.corpus.readers.markdown_writer import Cell, joined, not_a_heading, one_line, raised, table_blocks, visible
from ragtrial.io import limits

Element = Any  # of lxml, which is untyped

_UNSEEN = (
    "head script style template noscript svg canvas iframe object video audio select textarea input del s strike rt"
)
_BLOCKS = """address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure footer
form h1 h2 h3 h4 h5 h6 header hr html legend li main nav ol p pre section summary table tbody td tfoot th thead tr ul"""
_UNSEEN_TAGS, BLOCK_TAGS = frozenset(_UNSEEN.split()), frozenset(_BLOCKS.split())
_UNSEEN_CLASSES = {"headerlink", "hash-link", "sr-only", "visually-hidden", "screen-reader-text", "d-none", "linenos"}
_HIDING_STYLE = re.compile(r"(?i)display\s*:\s*none|visibility\s*:\s*hidden")
_WIDEST_SPAN = 64


def parse_html(source: str) -> Element:
    from lxml import etree, html

    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, remove_pis=True, huge_tree=True)
    # The parser would drop whatever follows a closing tag that comes too early.
    source = re.sub(r"(?i)</(?:body|html)\s*>", "", source)
    page = etree.fromstring(source.encode(errors="replace") or b" ", parser)
    if page is None:
        return html.Element("html")
    limits.check_depth(page)
    return page


def text_of(element: Element) -> str:
    return joined(_blocks(element))


def _blocks(parent: Element) -> Iterator[str]:
    line: list[str] = []
    for piece in _pieces(parent):
        if isinstance(piece, str):
            line.append(piece)
        elif piece.tag == "sup":
            line.append(raised("".join(line[-2:]), _flat(piece)))
        else:
            yield from _paragraphs(line)
            line = []
            yield from _block(piece)
    yield from _paragraphs(line)


def _pieces(parent: Element) -> Iterator[str | Element]:
    """Running text, and the elements that interrupt it."""
    yield re.sub(r"\s+", " ", parent.text or "")
    for child in parent:
        if _is_unseen(child):
            pass
        elif child.tag in BLOCK_TAGS or child.tag == "sup":
            yield child
        elif child.tag == "br":
            yield "\n"
        elif child.tag == "code":
            yield re.sub(r"\S(?:.*\S)?", r"`\g<0>`", re.sub(r"\s+", " ", child.text_content()))
        elif child.tag == "img":
            yield alt if len(alt := child.get("alt", "")) <= 2 else ""  # a tick or an emoji
        else:
            yield from _pieces(child)
        yield re.sub(r"\s+", " ", child.tail or "")


def _is_unseen(element: Element) -> bool:
    if element.tag in _UNSEEN_TAGS:
        return True
    if element.tag == "button":  # one that opens an answer holds its question
        return element.get("aria-expanded") is None and not element.text_content().strip().endswith("?")
    if element.tag == "a" and element.text_content().strip() in ("¶", "#", "§", "↩", "🔗"):
        return True
    if not element.attrib or element.get("role") in ("tabpanel", "region"):  # shown at a click
        return False
    classes = element.get("class", "")
    hidden = element.get("hidden") not in (None, "until-found") or _HIDING_STYLE.search(element.get("style", ""))
    return bool(hidden) or (not _UNSEEN_CLASSES.isdisjoint(classes.split()) and "-block" not in classes)


def _paragraphs(line: list[str]) -> Iterator[str]:
    text = "\n".join(map(one_line, visible("".join(line)).split("\n")))
    yield from (not_a_heading(each.strip()) for each in text.split("\n\n") if each.strip())


def _block(element: Element) -> Iterator[str]:
    if re.fullmatch(r"h[1-6]", element.tag):
        if name := _flat(element):
            yield f"{'#' * int(element.tag[1])} {name}"
    elif element.tag == "pre":
        yield from _code(element)
    elif element.tag == "li":
        yield from _item(element, "- ")
    elif element.tag == "ol":
        yield from _numbered(element)
    elif element.tag == "table" and not _is_layout(element):
        yield from filter(None, map(_flat, element.findall("caption")))
        yield from table_blocks(_grid(element))
    else:
        yield from _blocks(element)


def _flat(element: Element) -> str:
    """On one line, with semicolons between blocks that end in no mark of their own."""
    lines = [line.strip().removeprefix("- ") for block in _blocks(element) for line in block.split("\n")]
    lines = [line for line in lines if line and not line.startswith("```")]
    apart = ";" if element.find(".//li") is not None else ""
    return " ".join([*(line + apart * line[-1].isalnum() for line in lines[:-1]), *lines[-1:]]).removeprefix("\\")


def _code(element: Element) -> Iterator[str]:
    for line_break in element.iter("br"):
        line_break.text = "\n"
    if code := element.text_content().strip("\n").rstrip():
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        yield f"{fence}\n{code}\n{fence}"


def _item(element: Element, marker: str) -> Iterator[str]:
    for index, block in enumerate(_blocks(element)):
        if block.startswith(("#", "|", "```")):
            yield block
        elif re.match(r" *(?:-|\d+\.) ", block) and element.find(".//li") is not None:
            yield f"  {block}"
        else:
            yield block if index else marker + block


def _numbered(element: Element) -> Iterator[str]:
    if any(child.tag != "li" for child in element) or (element.text or "").strip():
        yield from _blocks(element)
        return
    for number, item in enumerate((child for child in element if not _is_unseen(child)), _number(element, "start")):
        yield from _item(item, f"{number}. ")


def _is_layout(table: Element) -> bool:
    """A table that places the parts of a page, or the line numbers of code."""
    if table.get("role") == "presentation":
        return True
    has_headers = bool(table.xpath("tr/th | */tr/th"))
    return not has_headers and next(table.iterdescendants("table", "h1", "h2", "h3", "pre"), None) is not None


def _grid(table: Element) -> list[list[Cell]]:
    """A cell merged downwards repeats its text, so that each row can be read alone."""
    grid: list[list[Cell]] = []
    hanging: dict[int, tuple[Cell, int]] = {}  # by column: a cell from above, and the last row that it covers
    count = 0
    for index, row in enumerate(row for row in table.xpath("tr | */tr") if not _is_unseen(row)):
        cells = {column: cell for column, (cell, last) in hanging.items() if last >= index}
        column, has_own = 0, False
        for element in row.xpath("td | th"):
            text = _flat(element)
            bold = "".join(element.xpath(".//b//text() | .//strong//text()"))
            is_header = element.tag == "th" or row.getparent().tag == "thead" or one_line(bold) == text
            has_own = has_own or (bool(text) and (_number(element, "rowspan") == 1 or len(row) > 1))
            for across in range(min(_number(element, "colspan"), _WIDEST_SPAN)):
                while column in cells:
                    column += 1
                cells[column] = Cell(text, is_header, continues=across > 0)
                if (down := _number(element, "rowspan")) > 1:
                    hanging[column] = cells[column], index + down - 1
        count += len(hanging) + column + sum(len(cell.text) for cell in cells.values()) // 16
        limits.check_cells(count)
        if has_own:
            grid.append([cells.get(column, Cell("")) for column in range(max(cells) + 1)])
    return grid


def _number(element: Element, attribute: str) -> int:
    value = element.get(attribute, "").strip()
    return max(1, int(value)) if value.isdecimal() and len(value) < 6 else 1
