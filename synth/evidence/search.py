"""Finding the passages of a corpus that bear on a question."""

from bisect import bisect_right
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from itertools import chain, zip_longest
from typing import Protocol

from ragtrial.corpus.passages import Passage, evidence_at, split
from ragtrial.corpus.search import Search
from ragtrial.models.calls import Calls
from ragtrial.records import Document, Evidence
from ragtrial.text.blocks import Heading, headings
from ragtrial.text.words import plain

# Embedding more than this takes minutes on a CPU. In a larger corpus, meaning only reorders the best matches by word.
_MOST_EMBEDDED = 3000
_REORDERED = 40


class Place(Protocol):
    """A stretch of a document."""

    @property
    def doc_id(self) -> str: ...

    @property
    def start(self) -> int: ...

    @property
    def end(self) -> int: ...


class Lookup:
    """Search over the whole corpus, by passage."""

    def __init__(self, documents: Sequence[Document], calls: Calls, embedding: str | None) -> None:
        """Without an `embedding` model, passages are found by their words alone."""
        self.documents = {document.doc_id: document for document in documents}
        self._calls, self._embedding = calls, None if calls.dry_run else embedding
        self._split: dict[str, list[Passage]] = {}
        self._headings: dict[str, Sequence[Heading]] = {}

    @cached_property
    def passages(self) -> list[Passage]:
        return self.within(self.documents)

    @cached_property
    def _by_words(self) -> Search:
        return Search([self.shown(passage) for passage in self.passages])

    @cached_property
    def _by_meaning(self) -> Search:
        return self._dense(self.passages)

    def _dense(self, passages: Sequence[Passage]) -> Search:
        return Search([self.shown(passage) for passage in passages], "dense", self._calls, self._embedding or "")

    def topic(self, place: Passage | Evidence) -> str:
        """The document's title and the headings above the place."""
        if place.doc_id not in self._headings:
            self.within([place.doc_id])
        position = max(place.start, place.end - 1)  # A passage may begin with its own headings.
        return " > ".join(topic_at(self.documents[place.doc_id], self._headings[place.doc_id], position))

    def shown(self, place: Passage | Evidence) -> str:
        """The text under its topic, as a reader of the document would find it."""
        return f"{self.topic(place)}\n\n{place.text if isinstance(place, Passage) else place.quote}".strip()

    def within(self, doc_ids: Iterable[str]) -> list[Passage]:
        names = list(doc_ids)
        for name in (name for name in names if name not in self._split):
            self._split[name], self._headings[name] = split([self.documents[name]]), headings(self.documents[name].text)
        return [passage for name in names for passage in self._split[name]]

    def around(self, evidence: Collection[Evidence]) -> list[Passage]:
        """The passages that the spans lie in."""
        in_documents = self.within(dict.fromkeys(span.doc_id for span in evidence))
        return [passage for passage in in_documents if any(overlaps(passage, span) for span in evidence)]

    def spanning(self, spans: Sequence[Evidence]) -> Evidence:
        """One span from the first to the last of some in one document."""
        start, end = min(span.start for span in spans), max(span.end for span in spans)
        return evidence_at(self.documents[spans[0].doc_id], start, end)

    def mentions(self, word: str) -> bool:
        return bool(self._by_words.top([word], 1)[0])

    def nearest(self, queries: Sequence[str], count: int) -> list[list[Passage]]:
        """For each query, the best `count` matches by word and the best by meaning, taking turns, without repeats."""
        by_word = [[self.passages[index] for index in top] for top in self._by_words.top(queries, _REORDERED)]
        if not self._embedding:
            by_meaning: list[list[Passage]] = [[] for _ in queries]
        elif len(self.passages) <= _MOST_EMBEDDED:
            by_meaning = [[self.passages[index] for index in top] for top in self._by_meaning.top(queries, count)]
        else:
            by_meaning = [
                [matches[index] for index in self._dense(matches).top([query], count)[0]]
                for query, matches in zip(queries, by_word, strict=True)
            ]
        return [in_turns(one[:count], other) for one, other in zip(by_word, by_meaning, strict=True)]

    def rivals(self, queries: Sequence[str], evidence: Collection[Evidence], count: int) -> list[Passage]:
        """The best matches other than the evidence."""
        matches = in_turns(*self.nearest(queries, count + len(evidence)))
        return [passage for passage in matches if not any(overlaps(passage, span) for span in evidence)][:count]


def topic_at(document: Document, found: Sequence[Heading], position: int) -> tuple[str, ...]:
    """The document's title, and the headings above a position."""
    names = [document.title, *(heading.text for heading in headings_above(found, position))]
    return tuple(dict.fromkeys(plain(name) for name in names if name))


def headings_above(headings: Sequence[Heading], position: int) -> list[Heading]:
    """The headings of the sections that contain a position, outermost first."""
    above: list[Heading] = []
    for heading in headings[: bisect_right(headings, position, key=lambda heading: heading.start)]:
        above = [*(outer for outer in above if outer.level < heading.level), heading]
    return above


def in_turns(*rankings: Sequence[Passage]) -> list[Passage]:
    """Interleave the rankings, without repeats."""
    return list(dict.fromkeys(filter(None, chain.from_iterable(zip_longest(*rankings)))))


def overlaps(one: Place, other: Place) -> bool:
    return one.doc_id == other.doc_id and one.start < other.end and other.start < one.end
