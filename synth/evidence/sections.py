"""Cutting a document into the sections that a writer reads, each a list of sentences, table rows and code blocks."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate

from ragtrial.corpus.readers.markdown_cleanup import PICTURE
from ragtrial.records import Document
from ragtrial.text.blocks import GAP, Block, BlockKind, blocks, headings
from ragtrial.text.sentences import sentences_in
from ragtrial.text.words import plain, terms, words

from .search import topic_at

# In characters. A section is cut at the first paragraph after its usual length, so that a list stays whole if it can.
_USUAL, _LONGEST = 450, 900
_LINK = re.compile(r"https?://\S+")
_CONTACT = re.compile(r"\w@[\w-]+\.\w|\+\d[\d ().-]{8,}|\b\d{3}[ ).-]+\d{3}[ .-]\d{4}\b")
_LAST_UPDATE = re.compile(
    r"(?i)(?:(?:^\W*|\b(?:last|date) )(?:updated|modified|revised|reviewed)\b|\beffective date\b|©).*\b(?:19|20)\d\d\b"
)
_ESCAPE = re.compile(r"(`+).*?\1|\\([!-/:-@\[-`{-~])")  # Within code, a backslash is no escape.
_POINTER = re.compile(
    r"(?i)\b(?:for (?:more|further) (?:info|detail)|(?:learn|read) more\b|click here)"
    r"|(?:^|, )(?:see (?!that |if |whether )|refer to |check out (?:our|the) )"
)
_SHORT = 14  # words. A longer sentence says more than its address or date.


@dataclass(frozen=True)
class Line:
    """The smallest thing that a writer can name as evidence."""

    doc_id: str
    start: int
    end: int
    kind: BlockKind
    text: str  # as the writer sees it
    lead_in: "Line | None" = None  # a row's header, or the sentence that introduces a list or code

    @property
    def is_step(self) -> bool:
        return self.kind == "item" and self.text[:1].isdigit()


@dataclass(frozen=True)
class Section:
    """Text under one heading, short enough for a prompt. Its opening compares equal to the whole."""

    doc_id: str
    end: int
    topic: tuple[str, ...] = field(compare=False)  # the document's title, and the headings above
    lines: tuple[Line, ...] = field(compare=False)
    continues: bool = field(default=False, compare=False)  # It is a later part of the text under its heading.

    @property
    def title(self) -> str:
        return " > ".join(self.topic)

    @cached_property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)

    @cached_property
    def terms(self) -> frozenset[str]:
        return frozenset(terms(self.text))

    def count(self, kind: BlockKind) -> int:
        return sum(line.kind == kind for line in self.lines)

    def opening(self, size: int) -> "Section":
        """The first lines, up to about `size` characters."""
        before = accumulate((len(line.text) for line in self.lines), initial=0)
        return replace(self, lines=tuple(line for line, used in zip(self.lines, before, strict=False) if used < size))


def sections_of(document: Document) -> Iterator[Section]:
    """Without links, pointers to other pages, contact lines, dates of last update, or lines that have a gap."""
    found = headings(document.text)
    for lines in filter(None, map(_without_gaps, _under_each_heading(document))):
        topic = tuple(map(_unescaped, topic_at(document, found, lines[0].start)))
        for number, part in enumerate(_parts(lines)):
            yield Section(document.doc_id, part[-1].end, topic, tuple(part), continues=number > 0)


def _under_each_heading(document: Document) -> Iterator[list[Line]]:
    lines: list[Line] = []
    lead_in = None
    for block in blocks(document.text):
        if block.kind == "heading":
            yield lines
            lines, lead_in = [], None
            continue
        own = [line for line in _lines(document, block) if _says_something(line)]
        if block.kind == "table_header":
            lead_in = own[0] if own else None
        elif block.kind == "paragraph":
            lead_in = own[-1] if own and own[-1].text.endswith((":", "：")) else None
        else:
            own = [replace(line, lead_in=lead_in) for line in own]
        lines += own
    yield lines


def _without_gaps(lines: Sequence[Line]) -> list[Line]:
    """A gap in one step spoils the other steps too, as they would pass for the whole procedure."""
    whole = [line for line in lines if not any(GAP in each.text for each in (line, line.lead_in) if each)]
    lacks_a_step = any(line.is_step and GAP in line.text for line in lines)
    return [line for line in whole if not (lacks_a_step and line.kind == "item")]


def _lines(document: Document, block: Block) -> Iterator[Line]:
    text = document.text
    if block.kind == "code":
        yield Line(document.doc_id, block.start, block.end, "code", text[block.start : block.end])
        return
    marker = text[text.rfind("\n", 0, block.start) + 1 : block.start].strip() if block.kind == "item" else ""
    for start, end in sentences_in(text, block):
        is_a_link = _LINK.search(text, start, end) and len(words(_LINK.sub("", text[start:end]))) < 3
        if not (is_a_link or PICTURE.fullmatch(text, start, end)) or block.kind == "table_row":
            shown = plain(_unescaped(text[start:end]))
            yield Line(document.doc_id, start, end, block.kind, f"{marker} {shown}".strip())
            marker = ""


def _unescaped(markdown: str) -> str:
    return _ESCAPE.sub(lambda match: match[2] or match[0], markdown)


def _says_something(line: Line) -> bool:
    is_filler = len(words(line.text)) <= _SHORT and (_CONTACT.search(line.text) or _LAST_UPDATE.search(line.text))
    only_points = _POINTER.search(line.text) and not line.text.endswith(":")
    may_go = line.kind in ("paragraph", "item") and not line.is_step
    return len(line.text) <= _LONGEST and not (may_go and (is_filler or only_points))


def _parts(lines: Sequence[Line]) -> Iterator[list[Line]]:
    """A list or table that is cut has its lead-in or header again in the next part."""
    part: list[Line] = []
    left = sum(len(line.text) for line in lines)
    for line in lines:
        size = sum(len(each.text) for each in part)
        good_place = line.kind in ("paragraph", "table_header") and size > _USUAL and size + left > _LONGEST
        if part and (good_place or size + len(line.text) > _LONGEST):
            yield part
            part = [line.lead_in] if line.lead_in else []
        part.append(line)
        left -= len(line.text)
    yield part
