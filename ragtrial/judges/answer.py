"""Reading an answer as chat bots write it: sentences, lists, tables and code, each with its citations.

Both judges start from these parts, so they agree on what the answer says and on what it cites.
"""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from ragtrial.judges.citations import LINK, URL, Citations, Marker, blanked
from ragtrial.judges.protocol import Citation, Source
from ragtrial.text.blocks import Block, blocks
from ragtrial.text.sentences import sentences_in
from ragtrial.text.words import Span, plain, terms, words

# introduction: the sentence that leads into a list, a table or code. link: one that only says where to read more.
PartKind = Literal["sentence", "heading", "introduction", "table_row", "code", "link"]

INLINE_CODE = re.compile(r"(?<!`)(`{1,3})(?!`)([^\n]{1,600}?)(?<!`)\1(?!`)")
_REPLY_WORDS = 3  # A sentence this short, such as "No.", shares the citations of the next.
_POINTER_WORDS = frozenset(
    terms("see read learn find check visit refer please also full details information info guide page article docs")
)


@dataclass(frozen=True)
class Part:
    kind: PartKind
    written: str  # exactly as in the answer
    markdown: str  # the same without its citations; for code, what is between the fences
    text: str  # plain words; a table row is "header: cell, header: cell"
    introduction: str = ""  # the text of what leads into its list, table or code
    listed: bool = False  # it is in a list or a table
    cells: tuple[tuple[str, str], ...] = ()  # a table row's headers and cells
    citations: tuple[Citation, ...] = ()


def read_answer(answer: str, passages: Sequence[str] = (), sources: Sequence[Source] = ()) -> list[Part]:
    """The parts of an answer, in order. A list of sources is not among them.

    A part has the citations that stand in it or right after it. If it has none, it takes those of its introduction.
    A source that is only listed at the end covers the whole answer. `passages` and `sources` are what can be cited.
    """
    code = [(block.start, block.end) for block in blocks(answer) if block.kind == "code"]
    prose = blanked(answer, code)
    found = Citations(blanked(prose, [span.span(2) for span in INLINE_CODE.finditer(prose)]), passages, sources)
    cut = [(marker.start, marker.end) for marker in found.markers if not marker.words]
    body = blanked(answer, [*found.source_lines, *cut])
    pieces = list(_pieces(body))
    owned: list[list[Marker]] = [[] for _ in pieces]
    starts = [answer.rfind("\n", 0, start) + 1 if start == block.start else start for block, (start, _), _ in pieces]
    for marker in found.markers if pieces else ():
        owned[max(bisect_right(starts, marker.start) - 1, 0)].append(marker)

    parts: list[Part] = []
    leads: list[tuple[int, Part]] = []  # the headings and introductions that this part is under, with their depths
    for (block, span, kind), markers in zip(pieces, owned, strict=True):
        part = _part(answer, block, span, kind, markers)
        if span[0] <= block.start:
            leads = [(depth, lead) for depth, lead in leads if depth < _depth(block)]
        if leads:
            lead = leads[-1][1]
            part = replace(part, introduction=lead.text, citations=part.citations or lead.citations)
        if kind in ("heading", "introduction"):
            leads.append((_depth(block), part))
        if parts and span[0] > block.start and len(words(parts[-1].text)) <= _REPLY_WORDS:
            parts[-1] = replace(parts[-1], citations=parts[-1].citations or part.citations)
        if part.kind == "link":
            parts = [replace(each, citations=each.citations or part.citations) for each in parts]
        parts.append(part)
    if not any(part.citations for part in parts):
        return [replace(part, citations=tuple(found.listed)) for part in parts]
    return parts


def _depth(block: Block) -> int:
    """Return a block's nesting depth, by which its introduction is found: the nearest earlier block that is shallower.

    Code and tables count as one step deeper than the text around them.
    """
    return -1 if block.kind == "heading" else 2 * block.level + (block.kind in ("code", "table_row"))


def _pieces(body: str) -> Iterator[tuple[Block, Span, PartKind]]:
    """Yield the block, span and kind of each sentence, heading, table row and code block."""
    found = [block for block in blocks(body) if block.kind != "table_header"]
    for block, following in zip(found, [*found[1:], None], strict=False):
        if block.kind == "code" or block.kind == "table_row" or block.kind == "heading":
            if words(block.content if block.kind == "code" else body[block.start : block.end]):
                yield block, (block.start, block.end), block.kind
            continue
        spans = list(sentences_in(body, block))
        for span in spans:
            text = body[slice(*span)]
            is_title = len(spans) == 1 and bool(re.fullmatch(r"\*\*[^*.!]+\*\*", text)) and block.kind == "paragraph"
            opens_more = following and _depth(following) > _depth(block)
            leads = following and (plain(text).rstrip("* ").endswith((":", "：")) or (is_title and opens_more))
            yield block, span, "introduction" if span == spans[-1] and leads else "sentence"


def _part(answer: str, block: Block, span: Span, kind: PartKind, markers: Sequence[Marker]) -> Part:
    start, end = span
    kept, position = [], start
    for marker in markers:
        if start <= marker.start < end:
            before = answer[position : marker.start]
            kept.append(before + marker.words if marker.words else before.rstrip(" ,"))
            position = marker.end
    markdown = block.content if kind == "code" else "".join([*kept, answer[position:end]]).lstrip(", ")
    text, cells = markdown.strip() if kind == "code" else plain(markdown), tuple[tuple[str, str], ...]()
    if kind == "table_row":
        headers = [*(block.header.cells if block.header else ()), *[""] * len(block.cells)]
        cells = tuple((plain(header), plain(cell)) for header, cell in zip(headers, block.cells, strict=False))
        text = ", ".join(f"{header}: {cell}" if header else cell for header, cell in cells if cell)
    elif kind == "sentence" and _only_points(answer[start:end]):
        kind = "link"
    citations = tuple(citation for marker in markers for citation in marker.citations)
    listed = block.level > 0 or kind == "table_row"
    return Part(kind, answer[start:end], markdown, text, listed=listed, cells=cells, citations=citations)


def _only_points(markdown: str) -> bool:
    """Whether a sentence is a link with nothing but words such as "see" and "for details" around it."""
    rest = URL.sub(" ", LINK.sub(" ", markdown))
    return rest != markdown and bool(words(rest)) and _POINTER_WORDS.issuperset(terms(rest))
