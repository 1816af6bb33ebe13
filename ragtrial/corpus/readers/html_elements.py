"""Writing HTML elements as Markdown."""

import re
from collections.abc import Iterator
from itertools import pairwise

from ragtrial.corpus.readers.html_icons import FOR_SCREEN_READERS, write_equations, write_icons
from ragtrial.corpus.readers.html_panels import LABEL, is_toggle, open_panels
from ragtrial.corpus.readers.html_styles import APART, apply_styles
from ragtrial.corpus.readers.html_tree import BLOCK_TAGS, Element, parse_tree
from ragtrial.corpus.readers.markdown_writer import (
    Cell,
    cell_text,
    joined,
    lead_in,
    list_number,
    not_a_heading,
    one_line,
    table_blocks,
    table_lines,
    visible,
)
from ragtrial.corpus.readers.notation import Kind, Span, running_text
from ragtrial.corpus.readers.symbols import in_unicode
from ragtrial.io import limits

_UNSEEN = """title xml script style template noscript svg canvas iframe object video audio select textarea input img
rt rp"""
_STRUCK_TAGS = ("del", "s", "strike")
_UNSEEN_TAGS = frozenset([*_UNSEEN.split(), *_STRUCK_TAGS])
_UNSEEN_CLASSES = {"headerlink", "hash-link", "linenos", *FOR_SCREEN_READERS}
_SCRIPTS: dict[str, Kind] = {"sup": "raised", "sub": "lowered"}
_NUMBER_FORMS = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_WIDEST_SPAN = 64
_LONGEST_DATA_CELL = 400  # Characters. A table with longer cells around another table lays out the page.


def parse_html(source: str) -> Element:
    """Parse a page or a fragment into what a visitor can see of it, with every tab and answer opened."""
    page = parse_tree(source)
    write_equations(page)
    apply_styles(page)
    open_panels(page)
    write_icons(page)
    return page


def text_of(element: Element) -> str:
    return joined(_blocks(element))


def _blocks(parent: Element, *, in_cell: bool = False) -> Iterator[str]:
    line: list[Span] = []
    for piece in _pieces(parent):
        if isinstance(piece, Span):
            line.append(piece)
            continue
        yield from _paragraphs(line)
        line = []
        blocks = _block(piece, in_cell)
        if label := piece.get(LABEL):
            first = next(blocks, "")
            yield (lead_in(label, first) + first).strip()
        yield from blocks
    yield from _paragraphs(line)


def _pieces(parent: Element) -> Iterator[Span | Element]:
    """Yield the running text, and the block elements that interrupt it."""
    yield _span(parent.text)
    are_boxes = _holds_only_boxes(parent)
    for child in parent:
        if child.tag in _STRUCK_TAGS:
            yield Span(_span(child.text_content()).text, "struck")
        elif _is_unseen(child):
            pass
        elif child.tag in BLOCK_TAGS or child.get(LABEL) is not None:
            yield child
        elif child.tag == "sup" and _is_note_link(child):
            yield Span(_spaced_like(child.text_content(), f"[{_flat(child)}]"))
        elif child.tag in _SCRIPTS:
            yield Span(_spaced_like(child.text_content(), _flat(child)), _SCRIPTS[child.tag])
        elif child.tag == "br":
            yield Span("\n")
        elif child.tag == "code":
            yield Span(re.sub(r"\S(?:.*\S)?", r"`\g<0>`", re.sub(r"\s+", " ", _code_text(child))))
        else:
            pieces = list(_pieces(child))
            is_box = are_boxes or child.get(APART) is not None or child.tag in ("button", "label", "kbd")
            if is_box and all(isinstance(piece, Span) for piece in pieces):
                pieces = [Span(running_text(pieces), "apart")]
            yield from pieces
        yield _span(child.tail)


def _span(text: str | None) -> Span:
    return Span(in_unicode(re.sub(r"\s+", " ", text), None) if text else "")


def _is_note_link(raised: Element) -> bool:
    """True for a raised number that links to a place on the page. It is a footnote's mark, and never a power."""
    links = raised.xpath("parent::a/@href | a/@href")
    return any(link.startswith("#") for link in links) and raised.text_content().strip().isdecimal()


def _spaced_like(source: str, text: str) -> str:
    return " " * source[:1].isspace() + text + " " * source[-1:].isspace()


def _holds_only_boxes(parent: Element) -> bool:
    """True for a row of spans that only a style sheet keeps apart, such as "Deposit", "100" and "3 months".

    Editors also cut a sentence into spans, even inside a word. Those have spaces at their edges, or styles.
    """
    if len(parent) < 2 or (parent.text or "").strip():
        return False
    for child in parent:
        text = child.text_content()
        is_editors = child.get("style") or child.get("lang") or re.match(r"[cTs]\d|.*TextRun", child.get("class", ""))
        if child.tag not in ("span", "a", "time") or is_editors or (child.tail or "").strip() or text != text.strip():
            return False
    edges = pairwise(parent)
    return not any(a.text_content()[-1:].isalpha() and b.text_content()[:1].islower() for a, b in edges)


def _is_unseen(element: Element) -> bool:
    if element.tag in _UNSEEN_TAGS or element.get("hidden") is not None:
        return True
    if element.tag == "button":
        return not _is_worded_button(element)
    if element.tag == "a" and element.text_content().strip() in ("¶", "#", "§", "↩", "🔗"):
        return True
    return not _UNSEEN_CLASSES.isdisjoint(element.get("class", "").split())


def _is_worded_button(button: Element) -> bool:
    """True for a button that is part of the text: an accordion's question, or a name in "Click Save to finish"."""
    parent = button.getparent()
    if is_toggle(button) or button.text_content().strip().endswith("?"):
        return True
    is_whole_part = re.fullmatch(r"h\d|dt|th|td", parent.tag) and len(parent) == 1 and not (parent.text or "").strip()
    return bool(is_whole_part or ((parent.text or "").strip() and (button.tail or "").strip()))


def _paragraphs(line: list[Span]) -> Iterator[str]:
    text = "\n".join(map(one_line, visible(running_text(line)).split("\n")))
    yield from (not_a_heading(each.strip()) for each in text.split("\n\n") if each.strip())


def _block(element: Element, in_cell: bool) -> Iterator[str]:
    if re.fullmatch(r"h[1-6]", element.tag):
        if name := _flat(element):
            yield name if in_cell else f"{'#' * int(element.tag[1])} {name}"
    elif element.tag == "pre":
        yield from _code(element)
    elif element.tag == "li" and element.get(LABEL) is None:
        yield from _item(element, "- ", in_cell)
    elif element.tag == "ol":
        yield from _numbered(element, in_cell)
    elif element.tag == "table" and not is_layout(element):
        yield from filter(None, map(_flat, element.findall("caption")))
        grid = _grid(element)
        if in_cell and any(len(row) > 1 for row in grid):
            yield " ".join(table_lines(grid)).removesuffix(";")
        else:
            yield from table_blocks(grid)
    else:
        yield from _blocks(element, in_cell=in_cell)


def _flat(element: Element) -> str:
    """Write the element on one line. List items that end without punctuation get a semicolon."""
    lines = [line.strip().removeprefix("- ") for block in _blocks(element, in_cell=True) for line in block.split("\n")]
    lines = [line for line in lines if line and not line.startswith("```")]
    apart = ";" if element.find(".//li") is not None else ""
    return cell_text([*(line + apart * line[-1].isalnum() for line in lines[:-1]), *lines[-1:]]).removeprefix("\\")


def _code(element: Element) -> Iterator[str]:
    if code := _code_text(element).strip("\n").rstrip():
        fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", code))])
        yield f"{fence}\n{code}\n{fence}"


def _code_text(element: Element) -> str:
    """Return code as written. Highlighters may end its lines with `br`, or put each in a `div`."""
    parts = [element.text or ""]
    for child in element:
        text = "" if _is_unseen(child) else _code_text(child)
        text = f"^{text}" if child.tag == "sup" and text[:1].isdigit() else text
        ends_line = child.tag == "br" or (child.tag == "div" and not (child.tail or "").startswith("\n"))
        parts += [text, "\n" if ends_line and not text.endswith("\n") else "", child.tail or ""]
    return "".join(parts)


def _item(element: Element, marker: str, in_cell: bool) -> Iterator[str]:
    for index, block in enumerate(_blocks(element, in_cell=in_cell)):
        if block.startswith(("#", "|", "```")):
            yield block
        elif re.match(r" *(?:-|(?:\d+|[a-zA-Z]|[ivx]+)\.) ", block) and element.find(".//li") is not None:
            yield f"  {block}"
        else:
            yield block if index else marker + block


def _numbered(element: Element, in_cell: bool) -> Iterator[str]:
    """Number the items as a browser does, since the text may refer to "step 3" or "clause b"."""
    if (
        any(child.tag not in BLOCK_TAGS or (child.tail or "").strip() for child in element)
        or (element.text or "").strip()
    ):
        yield from _blocks(element, in_cell=in_cell)
        return
    items = [child for child in element if not _is_unseen(child)]
    step = 1 if element.get("reversed") is None else -1
    number = _number(element, "start", 1 if step > 0 else len(items), least=0)
    for item in items:
        if item.tag != "li":  # Editors put a sublist beside its item, not in it.
            yield from (f"  {block}" if item.tag in ("ol", "ul") else block for block in _block(item, in_cell))
            continue
        number = _number(item, "value", number, least=0)
        yield from _item(item, f"{list_number(number, _NUMBER_FORMS.get(element.get('type'), ''))}. ", in_cell)
        number += step


def is_layout(table: Element) -> bool:
    """True for a table that only places the parts of a page, or the line numbers of code."""
    if table.xpath("tr/th | */tr/th"):
        return False
    if next(table.iterdescendants("h1", "h2", "h3", "pre"), None) is not None:
        return True
    rows = [row.findall("td") for row in table.xpath("tr | */tr")]
    is_regular = len(rows) > 1 and len(rows[0]) > 1 and len(set(map(len, rows))) == 1
    if table.find(".//table") is None:  # Intercom gives this role to its tables of data too.
        return table.get("role") == "presentation" and not is_regular
    return not is_regular or any(
        len(one_line(cell.text_content())) > _LONGEST_DATA_CELL for row in rows for cell in row
    )


def _grid(table: Element) -> list[list[Cell]]:
    """Return the cells by row. A vertically merged cell repeats its text, so that each row can be read alone."""
    grid: list[list[Cell]] = []
    hanging: dict[int, tuple[Cell, int]] = {}  # By column: a cell from a row above, and the last row that it covers.
    count = 0
    for index, row in enumerate(row for row in table.xpath("tr | */tr") if not _is_unseen(row)):
        cells = {column: cell for column, (cell, last) in hanging.items() if last >= index}
        column, has_own = 0, False
        for element in row.xpath("td[not(@hidden)] | th[not(@hidden)]"):
            text = _flat(element)
            bold = "".join(element.xpath(".//b//text() | .//strong//text()"))
            is_header = element.tag == "th" or row.getparent().tag == "thead" or one_line(bold) == text
            # A span of 0 reaches to the end of its group of rows.
            down = _number(element, "rowspan", least=0) or 1 + int(row.xpath("count(following-sibling::tr)"))
            has_own = has_own or (bool(text) and (down == 1 or len(row) > 1))
            for across in range(min(_number(element, "colspan"), _WIDEST_SPAN)):
                while column in cells:
                    column += 1
                cells[column] = Cell(text, is_header, continues=across > 0)
                if down > 1:
                    hanging[column] = cells[column], index + down - 1
        count += len(hanging) + column + sum(len(cell.text) for cell in cells.values()) // 16
        limits.check_cells(count)
        if has_own:
            grid.append([cells.get(column, Cell("")) for column in range(max(cells) + 1)])
    return grid


def _number(element: Element, attribute: str, default: int = 1, least: int = 1) -> int:
    value = element.get(attribute, "").strip()
    return max(least, int(value)) if value.isdecimal() and len(value) < 6 else default
