"""Documents as tokens without Markdown formatting, so that rewrapping or restyling text is not seen as an edit."""

import re
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import PurePosixPath

from ragtrial.records import Document
from ragtrial.text.blocks import Block, Heading, blocks, headings
from ragtrial.text.sentences import sentence_spans
from ragtrial.text.words import UNSPACED, Span

from ..evidence.search import headings_above

_LINK_END = r"\]\([^)\s]*(?: \"[^\"\n]*\")?\)"
_LAYOUT = rf"^[ \t]*(?:>[ \t]*)+|^#{{1,6}}(?=[ \t])|(?<!\S)[-–—•](?!\S)|:?-{{3,}}:?|={{3,}}|{_LINK_END}|[*_`\[\]\\]"
_TOKEN = re.compile(rf"(?m){_LAYOUT}|(?P<token><!--|-->|(?:[^\W_{UNSPACED}]|[\u0300-\u036f])+|\S)")
_CLOSING_MARKUP = re.compile(rf"(?:{_LINK_END}|[*_`])*")
_TYPOGRAPHY = str.maketrans("‘’“”–—", "''\"\"--")
_NEARBY = 80  # tokens on each side of a span, or about four sentences

TokenRange = tuple[int, int]  # a range of positions in `TokenizedDocument.tokens`


@dataclass(frozen=True)
class Sentence:
    doc_id: str
    start: int
    end: int
    text: str


class TokenizedDocument:
    """A document's words and punctuation, with their character offsets."""

    def __init__(self, document: Document) -> None:
        self.document, self.text = document, document.text
        self.tokens: list[str] = []
        self._starts: list[int] = []
        self._ends: list[int] = []
        hidden = False
        for match in _TOKEN.finditer(self.text):
            if token := match["token"]:
                hidden = token == "<!--" or (hidden and token != "-->")
                # Mark tokens inside an HTML comment, so that commenting text out counts as an edit.
                self.tokens.append("~" * hidden + unicodedata.normalize("NFC", token).translate(_TYPOGRAPHY))
                self._starts.append(match.start())
                self._ends.append(match.end())

    def token_range(self, start: int, end: int) -> TokenRange:
        """Return the tokens that overlap a range of characters."""
        return bisect_right(self._ends, start), bisect_left(self._starts, end)

    def key(self, start: int, end: int) -> str:
        """Return the span's tokens as one string. Spans that differ only in formatting have equal keys."""
        return " ".join(self.tokens[slice(*self.token_range(start, end))])

    def find(self, key: str) -> list[TokenRange]:
        """Return every occurrence of a key."""
        joined, offsets = self._joined
        found, position, length = [], -1, key.count(" ") + 1
        while key and (position := joined.find(f" {key} ", position + 1)) >= 0:
            first = bisect_left(offsets, position)
            found.append((first, first + length))
        return found

    def span(self, tokens: TokenRange) -> Span:
        """Return the tokens' character offsets, including the emphasis or link markup around them."""
        start, end = self._starts[tokens[0]], self._ends[tokens[1] - 1]
        while start and self.text[start - 1] in "*_`[":
            start -= 1
        closing = _CLOSING_MARKUP.match(self.text, end)
        return start, closing.end() if closing else end

    def whole_sentences(self, start: int, end: int) -> Span:
        first = bisect_right(self.sentences, start, key=lambda sentence: sentence.end)
        touched = self.sentences[first : bisect_left(self.sentences, end, key=lambda sentence: sentence.start)]
        return (min(start, touched[0].start), max(end, touched[-1].end)) if touched else (start, end)

    def blocks_in(self, start: int, end: int) -> Sequence[Block]:
        """Return the Markdown blocks that overlap the span."""
        first = bisect_right(self._blocks, start, key=lambda block: block.end)
        return self._blocks[first : bisect_left(self._blocks, end, key=lambda block: block.start)]

    def is_followed_by_item(self, position: int) -> bool:
        """Whether the next line after the block that ends at the position is a list item."""
        index = bisect_left(self._blocks, position, key=lambda block: block.start)
        if not 0 < index < len(self._blocks) or self._blocks[index].kind != "item":
            return False
        return self.text.count("\n", self._blocks[index - 1].end, self._blocks[index].start) == 1

    def is_commented_out(self, position: int) -> bool:
        return self.text.rfind("<!--", 0, position) > self.text.rfind("-->", 0, position)

    def section(self, position: int) -> Span:
        """Return the span from the heading above the position to the next heading."""
        below = bisect_right(self._headings, position, key=lambda heading: heading.start)
        end = self._headings[below].start if below < len(self._headings) else len(self.text)
        return self._headings[below - 1].end if below else 0, end

    def nearby(self, start: int, end: int) -> Span:
        """Widen the span by a few sentences on each side, within its section."""
        first, last = self.token_range(start, end)
        left = self._starts[first - _NEARBY] if first >= _NEARBY else 0
        right = self._ends[last + _NEARBY - 1] if last + _NEARBY <= len(self.tokens) else len(self.text)
        return min(start, max(left, self.section(start)[0])), max(end, min(right, self.section(end - 1)[1]))

    def heading_path(self, position: int) -> list[str]:
        """Return the title and the headings above the position, outermost first. A title that is the file name is left
        out.
        """
        above = headings_above(self._headings, position)
        title = self.document.title if self.document.title != PurePosixPath(self.document.doc_id).stem else ""
        return list(dict.fromkeys(filter(None, [title, *(heading.text for heading in above)])))

    def passage(self, start: int, end: int) -> str:
        """Format the span for a judge: whole sentences, below their headings and their table's header row."""
        start, end = self.whole_sentences(start, end)
        header = next((block.header for block in self.blocks_in(start, start + 1)), None)
        header_row = f"{self.text[header.start : header.end]}\n" if header else ""
        topic = ": ".join(self.heading_path(start)) or self.document.title
        return f"{topic}\n\n{header_row}{self.text[start:end].strip()}".strip()

    @cached_property
    def sentences(self) -> list[Sentence]:
        return sentences_of(self.document)

    @cached_property
    def _blocks(self) -> tuple[Block, ...]:
        return blocks(self.text)

    @cached_property
    def _headings(self) -> tuple[Heading, ...]:
        return () if self.document.page_starts else headings(self.text)

    @cached_property
    def _joined(self) -> tuple[str, list[int]]:
        """The tokens as one searchable string, and the offset of the space before each token."""
        return f" {' '.join(self.tokens)} ", [0, *accumulate(len(token) + 1 for token in self.tokens)]


class TokenizedCorpus(dict[str, TokenizedDocument]):
    """Tokenized documents by id. Each is tokenized on first use, so unchanged documents cost nothing."""

    def __init__(self, documents: Sequence[Document]) -> None:
        self.documents = {document.doc_id: document for document in documents}

    def __missing__(self, doc_id: str) -> TokenizedDocument:
        return self.setdefault(doc_id, TokenizedDocument(self.documents[doc_id]))

    def keys_in(self, doc_id: str) -> dict[Sentence, str]:
        return {sentence: self[doc_id].key(sentence.start, sentence.end) for sentence in self[doc_id].sentences}


def token_key(text: str) -> str:
    """Return the text's tokens as one string. Texts that differ only in formatting have equal keys."""
    return " ".join(TokenizedDocument(Document(doc_id="", text=text)).tokens)


def sentences_of(document: Document) -> list[Sentence]:
    text = document.text
    return [Sentence(document.doc_id, start, end, text[start:end]) for start, end in sentence_spans(text)]
