"""Splitting documents into passages with exact offsets."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

from ragtrial.errors import InputError
from ragtrial.records import Document, Evidence
from ragtrial.text.blocks import Heading, blocks, headings
from ragtrial.text.words import UNSPACED, Span

_ROW_BREAK = "\x1e"  # Replaces the line end before a list item or a table row, so that the splitter can see it.
# The best place to cut comes first. Sentence ends come before line ends, because a PDF's lines end mid-sentence.
_SEPARATORS = [
    rf"\n[ \t]*[\n{_ROW_BREAK}]",
    rf"(?<=[.!?:。！？])\n|{_ROW_BREAK}",
    r"(?<=[.!?؟।])\s|[。！？][”’」』）]?",
    r"\n",
    r"[;,]\s|[；，、]",
    r"\s",
    "",
]


@dataclass(frozen=True)
class Passage:
    """A span of a document. `text` is its `text[start:end]`, and `heading` is that of its section."""

    doc_id: str
    start: int
    end: int
    text: str
    heading: str | None = None


def split(documents: Sequence[Document], size: int = 800, overlap: int = 0) -> list[Passage]:
    """Split each section into passages of at most `size` characters, repeating up to `overlap` between neighbours."""
    if not 0 <= overlap < size:
        raise InputError(f"Passages of size {size} can't overlap by {overlap}. Use 0 <= overlap < size.")
    passages = []
    for document in documents:
        text, marked = document.text, _with_row_breaks(document.text)
        for start, body, end, heading in _sections(document):
            for left, right in _cut(marked, start, body, end, size - overlap):
                left = _word_start(text, left, max(start, left - overlap)) if overlap else left
                passages.append(Passage(document.doc_id, left, right, text[left:right], heading))
    return passages


def evidence_at(document: Document, start: int, end: int) -> Evidence:
    """Describe a span as evidence, with its quote, its page (counted from 1) and the heading above it."""
    if not 0 <= start <= end <= len(document.text):
        raise ValueError(f"{start}:{end} is no span of {document.doc_id}")
    found = headings(document.text)
    above = bisect_right(found, start, key=lambda heading: heading.start)
    return Evidence(
        doc_id=document.doc_id,
        start=start,
        end=end,
        quote=document.text[start:end],
        page=bisect_right(document.page_starts, start) or None,
        heading=found[above - 1].text if above else None,
    )


def _with_row_breaks(text: str) -> str:
    """A copy of the same length, with `_ROW_BREAK` for the line end before each list item and table row."""
    rows = (block for block in blocks(text) if block.kind in ("item", "table_header", "table_row"))
    breaks = sorted({text.rfind("\n", 0, row.start) for row in rows} - {-1})
    return _ROW_BREAK.join(text[start + 1 : end] for start, end in pairwise([-1, *breaks, len(text)]))


def _sections(document: Document) -> Iterator[tuple[int, int, int, str | None]]:
    """Yield each section's start, body start, end and heading. A heading with no body joins the next section."""
    text, start = document.text, 0
    edges = [Heading(0, 0, 0, ""), *headings(text), Heading(len(text), len(text), 0, "")]
    for heading, following in pairwise(edges):
        if text[heading.end : following.start].strip():
            yield start, heading.end, following.start, heading.text or None
            start = following.start


def _cut(text: str, start: int, body: int, end: int, size: int) -> list[Span]:
    """Split one section. A heading or a very short piece is joined to as much of the following text as fits."""
    body = end - len(text[body:end].lstrip())
    start = body - len(text[start:body].lstrip())
    # Headings that would fill half a passage are left out; Passage.heading still names the last.
    spans = [(start, body)] if 0 < body - start <= size // 2 else []
    for left, right in _pieces(text, body, end, size):
        if not spans or (spans[-1][1] > body and left - spans[-1][0] > size // 8):
            spans.append((left, right))
            continue
        lead = spans.pop()[0]
        joined_end = _pieces(text, left, right, size - (left - lead))[0][1]
        spans += [(lead, joined_end), *_pieces(text, joined_end, right, size)]
    return spans


def _pieces(text: str, start: int, end: int, size: int) -> list[Span]:
    """Split a span with LangChain's splitter. Its offsets are unreliable, so each piece is searched for in order."""
    whole = text[start:end]
    spans = []
    for piece in filter(None, map(str.strip, [whole] if len(whole) < size else _splitter(size).split_text(whole))):
        left = text.index(piece, start, end)
        start = left + len(piece)
        spans.append((left, start))
    return spans


@lru_cache(maxsize=1024)
def _splitter(size: int) -> Any:
    from langchain_text_splitters import RecursiveCharacterTextSplitter

    return RecursiveCharacterTextSplitter(
        _SEPARATORS, keep_separator="end", is_separator_regex=True, chunk_size=size, chunk_overlap=0
    )


def _word_start(text: str, start: int, earliest: int) -> int:
    """Move `start` back to the first word that begins at or after `earliest`."""
    word = re.compile(rf"(?<!\S)\S|[{UNSPACED}]").search(text, earliest, start)
    return word.start() if word else start
