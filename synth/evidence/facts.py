"""The statements in a corpus that a question could rest on, each with the spans that make it understandable alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from ragtrial.corpus.passages import evidence_at
from ragtrial.records import Document, Evidence
from ragtrial.text.blocks import LIST_MARKER
from ragtrial.text.sentences import sentence_spans
from ragtrial.text.words import Span, plain, terms, words

from .search import topic_of

_CODE_OR_COMMENT = re.compile(r"(?ms)^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)|<!--.*?-->")
TABLE = re.compile(r"(?m)^(?P<header>\|.*\|)[ \t]*\n\|[ \t:|-]*-[ \t:|-]*\n(?P<rows>(?:\|.*(?:\n|\Z))+)")
_NOT_PROSE = re.compile(r"^[#|]|[?？:：]$|\{[{%]|</?\w+[^>]*>|_{4,}|\[[A-Z][\w ]*\](?!\()|https?://\S+$")
_POINTS_BACK = re.compile(
    r"(?i)^\W*(?:it|its|they|their|them|he|she|his|her|this|that|these|those|such|both|however|otherwise|instead|also|"
    r"then|so|but|and|or|therefore|for example|for instance|in addition|another)\b"
    r"|^\W*+(?:\w++\W++){1,4}?(?:this|these|those|such|that case|they|it should)\b"
)
_ABOUT_THE_TEXT = re.compile(
    r"(?i)\b(?:below|above|the following|as follows|read more|learn more|more (?:information|details)|here(?=\W*$)|"
    r"(?<!to )(?<!will )(?<!can )(?<!should )see|refer to|check out|"
    r"this (?:document|page|section|guide|letter|article))\b"
)
_PLACEHOLDER = re.compile(r"\b(?:NAME|DATE|SALARY|SHARES|TITLE|ADDRESS|AMOUNT|NUMBER|TODO|TBD|X{3,})\b|\[…\]")
_MEASURE = re.compile(r"(?i)\b(?:price|cost|fee|deposit|rate|limit|size|amount|total|number|count|time|length)s?\b")
_NO_VALUE = re.compile(r"(?i:^(?:required|optional|supported)\b)|\?|\b(?:TBD|TODO|N/A)\b")
_FOOTNOTE_MARK = re.compile(r"(?<=[a-z)])[*†‡]+$")
_SMALL_TABLE = 600  # characters; a row of a larger table is quoted apart from its header


@dataclass(frozen=True)
class Cell:
    subject: str
    attribute: str
    value: str
    table: int  # where its table starts


@dataclass(frozen=True)
class Fact:
    evidence: tuple[Evidence, ...]
    text: str  # without markup
    topic: str  # the document's title and the heading above
    cell: Cell | None = None

    @property
    def doc_id(self) -> str:
        return self.evidence[0].doc_id

    @property
    def essentials(self) -> tuple[Evidence, ...]:
        """The evidence without a table's other rows, which a small reader would mix up with its own."""
        span = self.evidence[0]
        lines = span.quote.split("\n")
        if not span.quote.startswith("|") or len(lines) <= 3:
            return self.evidence
        header, row = "\n".join(lines[:2]), lines[-1]
        return (
            span.model_copy(update={"end": span.start + len(header), "quote": header}),
            span.model_copy(update={"start": span.end - len(row), "quote": row}),
        )


def facts_in(document: Document) -> list[Fact]:
    return [fact for fact in (*_prose(document), *_cells(document)) if not is_hidden(fact, document)]


def is_hidden(fact: Fact, document: Document) -> bool:
    """Whether it lies in a block of code or a comment."""
    return any(start <= fact.evidence[-1].start < end for start, end in _hidden(document.text))


@lru_cache(maxsize=1)
def _hidden(text: str) -> list[Span]:
    return [match.span() for match in _CODE_OR_COMMENT.finditer(text)]


def fact_at(document: Document, spans: Sequence[Span], text: str, cell: Cell | None = None) -> Fact:
    evidence = tuple(evidence_at(document, start, end) for start, end in spans)
    return Fact(evidence, text, topic_of(document, evidence[-1].heading), cell)


def _prose(document: Document) -> Iterator[Fact]:
    text = document.text
    previous: Span | None = None
    lead_in: Span | None = None  # the line that introduces the list being read
    for start, end in sentence_spans(text):
        sentence = text[start:end]
        said = plain(sentence)
        listed = bool(LIST_MARKER.match(text, text.rfind("\n", 0, start) + 1))
        spans: list[Span] | None = [(start, end)]
        ends_a_sentence = re.search(r"[.!。！।][\"'”’)*_]*$", sentence)
        leans = sentence[0].islower() or len(words(sentence)) < 10 or ": " in said or not ends_a_sentence
        if listed and lead_in and leans:
            spans = [lead_in, (start, end)]
        elif _POINTS_BACK.search(said):
            adjoining = previous and not text[previous[1] : start].strip() and "\n\n" not in text[previous[1] : start]
            spans = [(previous[0], end)] if previous and adjoining else None
        elif not ends_a_sentence:
            spans = None  # a title, a caption, or an item of a list that nothing introduces
        stands_alone = spans == [(start, end)] and not _NOT_PROSE.search(sentence)
        statement = " ".join(said if left == start else plain(text[left:right]) for left, right in spans or [])
        if spans and _is_statement(sentence, statement):
            yield fact_at(document, spans, statement)
        previous = (start, end) if stands_alone else None
        if not listed:
            lead_in = (start, end) if sentence.rstrip("*_").endswith(":") else None


def _is_statement(sentence: str, statement: str) -> bool:
    only_a_link = re.fullmatch(r"\W*\[[^\]]*\]\([^)]*\)\W*", sentence)
    if only_a_link or statement[:1].islower() or _NOT_PROSE.search(sentence) or _ABOUT_THE_TEXT.search(statement):
        return False
    return not _PLACEHOLDER.search(statement) and len(set(terms(statement))) >= 4 and len(words(statement)) <= 70


def _cells(document: Document) -> Iterator[Fact]:
    for table in TABLE.finditer(document.text):
        header = [_FOOTNOTE_MARK.sub("", name) for name in _split_row(table["header"])]
        lines = list(re.compile(r"[^\n]*\|").finditer(document.text, *table.span("rows")))
        rows = [(line, cells) for line in lines if len(cells := _split_row(line.group())) == len(header)]
        named_by = next((n for n in range(len(header)) if len({cells[n] for _, cells in rows}) == len(rows)), 0)
        header, rows = header[named_by:], [(line, cells[named_by:]) for line, cells in rows]  # less grouping columns
        across = _subjects_are_columns(header, [cells for _, cells in rows])
        # With one kind of value throughout, a table's edges name cases and not attributes.
        one_kind = len({_shape(value) for _, cells in rows for value in cells[1:]}) == 1
        is_matrix = one_kind and len(header) > 2 and len(rows) > 1 and not _MEASURE.search(table.group())
        for line, cells in rows:
            small = line.end() - table.start() <= _SMALL_TABLE
            spans = [(table.start(), line.end())] if small else [(table.start(), table.start("rows") - 1), line.span()]
            for column, value in zip(header[1:], cells[1:], strict=True):
                subject, attribute = (column, cells[0]) if across else (_with_kind(cells[0], header[0]), column)
                if not (subject and attribute and words(value) and len(value) <= 80) or _NO_VALUE.search(
                    f"{attribute} {value}"
                ):
                    continue
                if is_matrix:
                    yield fact_at(document, spans, f"The figure for {cells[0]} and {column} is {value.rstrip('.')}.")
                else:
                    cell = Cell(subject, _lowered(attribute), value, table.start())
                    yield fact_at(
                        document, spans, f"The {cell.attribute} of the {subject} is {value.rstrip('.')}.", cell
                    )


def _split_row(line: str) -> list[str]:
    return [plain(cell) for cell in re.split(r"(?<!\\)\|", line.strip())[1:-1]]


def _subjects_are_columns(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """One attribute's values look alike, so whichever way the cells resemble each other runs along an attribute."""

    def sameness(groups: Sequence[Sequence[str]]) -> float:
        return sum(1 - len(set(group)) / len(group) for group in groups) / len(groups) if groups else 0

    shapes = [[_shape(cell) for cell in row[1:]] for row in rows]
    return len(header) > 2 and (not header[0] or sameness(shapes) > sameness(list(zip(*shapes, strict=True))))


def _shape(value: str) -> str:
    return re.sub(r"[\d.,]+", "0", value)


def _with_kind(name: str, kind: str) -> str:
    """ "City" under the header "Plan" is the "City plan"."""
    kind = re.sub(r"(?i) name$", "", kind)
    says_something = len(kind.split()) == 1 and kind.lower() not in ("name", "item", "type", *words(name))
    return f"{name} {kind.lower()}" if name and says_something else name


def _lowered(label: str) -> str:
    """Of three words with capitals, the first two are likely a name."""
    has_name = len(re.findall(r"\b[A-Z]", label)) > 2
    return re.sub(r"\b[A-Z][a-z]+$" if has_name else r"\b[A-Z][a-z]+\b", lambda word: word.group().lower(), label)
