"""Markdown as a flat list of typed blocks with offsets. The chunker, the question writer and the judges all use it.

markdown-it-py finds the structure. Much of what we read is only roughly Markdown, such as plain text, a PDF's lines or
a retrieved chunk that begins inside a table. So indentation never makes code, and a paragraph is also split at
bullets, stray table rows and lines that were ended on purpose.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise
from typing import Literal

from markdown_it import MarkdownIt
from markdown_it.token import Token

from ragtrial.text.words import Span, plain

BlockKind = Literal["heading", "paragraph", "item", "table_header", "table_row", "code"]

GAP = "[…]"  # Stands where a reader could not read something. No question may rest on text that holds it.
LIST_MARKER = re.compile(r"[ \t]*(?:[-*+•◦▪‣]|\d{1,3}[.)]|\(?[a-z]\))[ \t]+")
_QUOTE_MARKS = re.compile(r"[ \t]*(?:>(?:[ \t]+|$))*")
_QUOTE_PREFIX = re.compile(r"(?m)^(?:[ \t]{0,8}>(?: |$|(?=[^\W\d])))+")  # ">5 days" is a comparison, not a quotation.
_TABLE_RULE = re.compile(r"([ \t>]*+)\|?(?:[ \t]*+:?-++:?[ \t]*+(?:\||$))++[ \t]*+")
_LINE = re.compile(r"([^\r\n]*)(?:\r\n?|\n|\Z)")
_WRAPPED_LINE = 60  # A shorter line ends in a deliberate line break, not in word wrapping.
_LONGEST_HEADING = 300  # Longer headings are cut, because each piece of evidence stores its heading.


@dataclass(frozen=True)
class Block:
    """A span of the text. It leaves out a list's marker, and includes a heading's hashes and a code block's fences."""

    kind: BlockKind
    start: int
    end: int
    level: int = 0  # A heading's level, or else the number of lists around the block.
    cells: tuple[str, ...] = ()  # A table row's cells, as Markdown.
    header: "Block | None" = None  # A table row's header, if the text includes it.
    content: str = ""  # A heading's words as plain text, or the code between the fences.


@dataclass(frozen=True)
class Heading:
    start: int
    end: int
    level: int
    text: str


@lru_cache(maxsize=256)
def blocks(text: str) -> tuple[Block, ...]:
    """The text's blocks in order. Every line with a letter or digit in it belongs to one."""
    lines = [line.span(1) for line in _LINE.finditer(text)]
    found: list[Block] = []
    done = 0
    for first, last, parsed in _parsed_blocks(text, lines):
        # The parser skips whatever is nested very deeply. Those lines are read as prose.
        found += [*_paragraphs(text, lines[done:first]), *parsed]
        done = last
    return (*found, *_paragraphs(text, lines[done:]))


@lru_cache(maxsize=256)
def headings(text: str) -> tuple[Heading, ...]:
    """The text's headings in order."""
    return tuple(Heading(b.start, b.end, b.level, b.content) for b in blocks(text) if b.kind == "heading")


def lines_of(text: str, block: Block) -> list[Span]:
    return [line.span(1) for line in _LINE.finditer(text, block.start, block.end) if line.group()]


def unquoted(text: str) -> str:
    """Remove the `>` that begins each line of a block quotation."""
    return _QUOTE_PREFIX.sub("", text)


def whole_lines(text: str, first: Block, last: Block) -> Span:
    """The span from one block to another, widened to include indentation, markers and trailing space."""
    end = text.find("\n", last.end)
    return text.rfind("\n", 0, first.start) + 1, len(text) if end < 0 else end


@cache
def _parser() -> MarkdownIt:
    # Without the rules for HTML and link definitions, their lines stay in paragraphs and no text is lost.
    return MarkdownIt("commonmark").enable("table").disable(["code", "html_block", "reference", "inline"])


def _parsed_blocks(text: str, lines: Sequence[Span]) -> Iterator[tuple[int, int, Sequence[Block]]]:
    """For each leaf that the parser finds: its first line, the line after its last, and the blocks that it makes."""
    source = [text[start:end].replace("\xa0", " ") for start, end in lines]
    tokens = _parser().parse("\n".join(_fitted_rule(*pair) for pair in pairwise(["", *source])))
    level = 0
    header: Block | None = None
    for index, token in enumerate(tokens):
        level += token.nesting if token.tag == "li" else 0
        if not token.map or token.type not in ("paragraph_open", "heading_open", "tr_open", "fence"):
            continue
        first, last = token.map
        start, end = _trimmed(text, lines[first])[0], _trimmed(text, lines[last - 1])[1]
        if token.type == "fence":
            parsed = [Block("code", start, max(start, end), level, content=token.content)]
        elif token.type == "heading_open" and _is_heading(token, text, lines[first:last]):
            name = re.sub(r"[ \t]\{#[\w-]+\}$", "", tokens[index + 1].content[:_LONGEST_HEADING])
            parsed = [Block("heading", lines[first][0], lines[last - 1][1], int(token.tag[1]), content=plain(name))]
        elif token.type == "tr_open" and tokens[index - 1].type == "thead_open":
            parsed = [header := Block("table_header", start, end, level, _cells(text[start:end]))]
        elif token.type == "tr_open" and "|" in text[start:end]:
            parsed = [Block("table_row", start, end, level, _cells(text[start:end]), header)]
        else:
            parsed = list(_paragraphs(text, lines[first:last], level, is_item=tokens[index - 1].tag == "li"))
        yield first, last, parsed


def _fitted_rule(above: str, line: str) -> str:
    """Give the rule under a table's header as many cells as the header. Writers miscount, and the parser is strict."""
    if "|" in above and "|" in line and (rule := _TABLE_RULE.fullmatch(line)):
        wanted, found = (len(_cells(row.lstrip(" \t>").rstrip())) for row in (above, line))
        return line if found == wanted else f"{rule[1]}{'|-' * wanted}|"
    return line


def _paragraphs(text: str, lines: Sequence[Span], level: int = 0, is_item: bool = False) -> Iterator[Block]:
    """Group lines of prose into blocks, keeping word-wrapped lines together."""
    lines = [_trimmed(text, line) for line in lines]
    breaks = (n for n, (a, b) in enumerate(pairwise(lines), 1) if _ends_paragraph(text[slice(*a)], text[slice(*b)]))
    for first, last in pairwise([0, *breaks, len(lines)] if lines else []):
        start, end = lines[first][0], lines[last - 1][1]
        if not any(character.isalnum() for character in text[start:end]):
            continue
        if marker := LIST_MARKER.match(text, start, end):
            yield Block("item", marker.end(), end, level or 1)
        elif text[start] == "|":
            yield Block("table_row", start, end, level, _cells(text[start:end]))
        else:
            yield Block("item" if is_item and not first else "paragraph", start, end, level)


def _is_heading(token: Token, text: str, lines: Sequence[Span]) -> bool:
    """Whether a heading that the parser found is a real one.

    This is stricter than Markdown, which would make a heading of an indented comment, or of a paragraph above a rule.
    """
    opening, closing = text[slice(*lines[0])], text[slice(*lines[-1])]
    if token.level or opening.startswith(("    ", "\t")) or not opening.strip("# \t"):
        return False
    return token.markup.startswith("#") or (len(lines) == 2 and len(closing.strip()) >= 3)


def _ends_paragraph(line: str, following: str) -> bool:
    if not line or not following or LIST_MARKER.match(following) or "|" in (line[0], following[0]):
        return True
    return len(line) < _WRAPPED_LINE and not following[0].islower() and not line.endswith(",")


def _trimmed(text: str, line: Span) -> Span:
    """Return a line's span without its indentation, block-quote markers and trailing space."""
    marks = _QUOTE_MARKS.match(text, *line)
    start = marks.end() if marks else line[0]
    return start, start + len(text[start : line[1]].rstrip())


def _cells(row: str) -> tuple[str, ...]:
    """Split a table row into cells. The parser's cells are not used, as it drops those beyond the header's columns."""
    cells = [cell.strip().replace("\\|", "|") for cell in re.split(r"(?<!\\)\|", row.removeprefix("|"))]
    return tuple(cells if cells[-1] else cells[:-1])
