"""Cutting passages into excerpts, and choosing the few that bear on a claim."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ragtrial.judges.local.clauses import windows
from ragtrial.judges.local.structured import Field, json_fields, table_rows
from ragtrial.judges.local.wording import Wording, wording
from ragtrial.text.sentences import sentence_spans
from ragtrial.text.words import Span, plain, stem, words

_LONGEST_EXCERPT = 320
_OVERLAP = 80
_PREMISE_CHARACTERS = 720
_USUAL_PREMISE_CHARACTERS = 600
_MOST_EXCERPTS = 8
_MOST_WIDENED = 8
_ASIDE = re.compile(r"\s+\([^()]*\)\.?")
LEANS_BACK = re.compile(r"\W*(?:it|its|they|their|he|she|his|her|this|these|that|those|such)\b", re.IGNORECASE)

# A sentence, row or field: as it is written, and as it is read.
_Piece = tuple[str, str, Field | None]


@dataclass(frozen=True)
class Excerpt:
    passage: int
    quote: str  # exactly as in the passage
    text: str  # as a model reads it
    place: int  # its rank, whatever the order of the passages
    in_record: bool = False  # its passage is JSON
    field: Field | None = None

    @property
    def wording(self) -> Wording:
        return wording(self.text)


class Evidence:
    def __init__(self, passages: Sequence[str]) -> None:
        self.passages = tuple(passages)
        self.excerpts: list[Excerpt] = []
        self._verbatim: dict[tuple[str, ...], Excerpt] = {}
        seen = set()
        # Sorted, so that no choice depends on the order of retrieval.
        for index, passage in sorted(enumerate(passages), key=lambda pair: pair[1]):
            fields = json_fields(passage)
            for quote, text, field in _record_pieces(passage, fields) if fields else _text_pieces(passage):
                for form in (quote, text):
                    self._verbatim.setdefault(_spelling(form), Excerpt(index, quote, text, -1))
                spans = windows(text, _LONGEST_EXCERPT, _OVERLAP)
                for start, end in spans:
                    if (window := text[start:end]) not in seen:
                        seen.add(window)
                        shown = window if window in quote and len(spans) > 1 else quote
                        self.excerpts.append(Excerpt(index, shown, window, len(self.excerpts), bool(fields), field))

    def verbatim(self, claim: str) -> Excerpt | None:
        """The whole sentence or table row that the claim repeats."""
        return self._verbatim.get(_spelling(claim))

    @cached_property
    def stems(self) -> frozenset[str]:
        return frozenset().union(*(excerpt.wording.stems for excerpt in self.excerpts))

    @cached_property
    def values(self) -> frozenset[str]:
        return frozenset().union(*(excerpt.wording.values for excerpt in self.excerpts))

    @cached_property
    def compounds(self) -> frozenset[str]:
        """The stems of neighbouring words written as one: "check out" vouches for "checkout"."""
        return frozenset(stem(one + other) for each in self.excerpts for one, other in pairwise(words(each.text)))

    @cached_property
    def _counts(self) -> Counter[str]:
        return Counter(key for excerpt in self.excerpts for key in excerpt.wording.keys)

    def closest(self, statement: str, similarities: Sequence[float]) -> list[Excerpt]:
        """The closest excerpt, then those that cover most of what it leaves. `similarities` has one for each."""
        said = wording(statement)
        # A number counts little, or a wrong one would fetch the sentence that it was taken from.
        weights = {
            key: (1 if key in said.stems else 0.5) * math.log(2 + len(self.excerpts) / self._counts[key])
            for key in said.keys
            if key in self._counts
        }
        total = math.fsum(weights.values()) or 1.0
        chosen: list[Excerpt] = []
        room = _PREMISE_CHARACTERS

        def merit(excerpt: Excerpt) -> float:
            covered = math.fsum(weights.get(key, 0) for key in excerpt.wording.keys) / total
            return covered + similarities[excerpt.place] * (0.2 if chosen else 0.7)

        candidates = self.excerpts
        while candidates and len(chosen) < _MOST_EXCERPTS:
            best = max(candidates, key=merit)
            chosen.append(best)
            room -= len(best.text)
            weights = {key: weight for key, weight in weights.items() if key not in best.wording.keys}
            candidates = [each for each in candidates if len(each.text) <= room and weights.keys() & each.wording.keys]
        before = self.excerpts[chosen[0].place - 1] if chosen and chosen[0].place else None
        fits = before and before not in chosen and before.passage == chosen[0].passage and len(before.text) <= room
        return [*chosen, before] if before and fits and LEANS_BACK.match(chosen[0].text) else chosen

    def bearing_on(self, statement: str, similarities: Sequence[float]) -> list[Excerpt]:
        """The closest excerpts, the heading over the first, and what is near them in the text or in meaning."""
        closest = self.closest(statement, similarities)

        def merit(excerpt: Excerpt) -> float:
            beside = any(abs(excerpt.place - each.place) == 1 and excerpt.passage == each.passage for each in closest)
            return similarities[excerpt.place] + 0.2 * beside

        above = (each for each in self.excerpts[closest[0].place :: -1] if each.passage == closest[0].passage)
        heading = next((each for each in above if each.quote.startswith("#")), closest[0])
        chosen = list(dict.fromkeys([*closest, heading]))
        room = _USUAL_PREMISE_CHARACTERS - sum(len(excerpt.text) for excerpt in chosen)
        for excerpt in sorted(self.excerpts, key=merit, reverse=True)[:_MOST_WIDENED]:
            if excerpt not in chosen and len(excerpt.text) <= room:
                chosen.append(excerpt)
                room -= len(excerpt.text)
        return chosen


def premise(excerpts: Sequence[Excerpt]) -> str:
    """Excerpts as running text, in their own order."""
    texts = (excerpt.text for excerpt in sorted(excerpts, key=lambda excerpt: excerpt.place))
    return " ".join(f"{text}." if text[-1].isalnum() else text for text in texts)


def _spelling(text: str) -> tuple[str, ...]:
    """Case, spacing and markup aside. Signs stay: "-5" is not "5", nor "$5" "€5"."""
    text = plain(text)
    return (*words(text), *re.findall(r"[$€£¥%<>≤≥?]|(?<!\w)[-−](?=\d)", text))


def _record_pieces(passage: str, fields: Sequence[Field]) -> Iterator[_Piece]:
    for field in fields:
        written = passage[field.start : field.end]
        spans = sentence_spans(field.value)
        if len(spans) > 1 or len(field.value) > _OVERLAP:
            for start, end in spans:
                sentence = field.value[start:end]
                yield sentence if sentence in written else written, plain(sentence), None
        else:
            yield written, field.reading, field


def _text_pieces(passage: str) -> Iterator[_Piece]:
    rows = table_rows(passage)
    for start, end in _with_asides(passage):
        # A word that the margin broke in two is joined again.
        text = rows[start] if start in rows else plain(re.sub(r"(?<=[a-z])-\r?\n(?=[a-z])", "", passage[start:end]))
        if text:
            yield passage[start:end], text, None


def _with_asides(passage: str) -> list[Span]:
    """Where each sentence lies, with any that follows it in brackets: "(Default 5)" says nothing alone."""
    spans: list[Span] = []
    for start, end in sentence_spans(passage):
        if spans and _ASIDE.fullmatch(passage, spans[-1][1], end):
            start = spans.pop()[0]
        spans.append((start, end))
    return spans


def readable_sentences(passage: str) -> list[str]:
    """One text for each of `sentences(passage)`: without markup, and a table row with its header."""
    rows = table_rows(passage)
    return [rows.get(start) or plain(passage[start:end]) for start, end in sentence_spans(passage)]
