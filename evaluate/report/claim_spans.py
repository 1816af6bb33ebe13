"""Locates unsupported claims in an answer, to highlight them, even where the judge reworded them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ragtrial.text.blocks import LIST_MARKER
from ragtrial.text.sentences import sentence_spans
from ragtrial.text.term_index import TermIndex
from ragtrial.text.words import Span, terms, words

_WORD = re.compile(r"\S+")
_RESTATES = 0.7  # the share of a claim's terms that a sentence must have to be the one that makes it


@dataclass(frozen=True)
class _Sentence:
    start: int
    end: int
    text: str
    terms: frozenset[str]
    introduction: frozenset[str]  # the terms of the lines that its list or table stands under


def claim_spans(answer: str, claims: Sequence[str], supported: Sequence[str]) -> list[Span | None]:
    """Return each claim's span in the answer, or None. `supported` claims help to narrow a span within a sentence."""
    if not claims:
        return []
    sentences = list(_sentences(answer))
    whole = {tuple(words(each.text)): (each.start, each.end) for each in reversed(sentences)}
    reworded = _Reworded(answer, sentences, supported)
    return [whole.get(tuple(words(claim))) or _verbatim(claim, answer) or reworded.find(claim) for claim in claims]


def _sentences(answer: str) -> Iterator[_Sentence]:
    above: list[tuple[int, frozenset[str]]] = []  # each open introduction, with the depth of its line
    for start, end in sentence_spans(answer):
        line = answer[answer.rfind("\n", 0, start) + 1 : end]
        indent, text = len(line) - len(line.lstrip()), answer[start:end]
        depth = indent + bool(LIST_MARKER.match(line))
        if line.lstrip().startswith("|"):
            depth = 2 if above and above[-1][0] else 1  # a table's rows stand under its header
        above = [each for each in above if each[0] < depth]
        own = frozenset(terms(text))
        yield _Sentence(start, end, text, own, frozenset[str]().union(*(found for _, found in above)))
        above.append((depth, own))


def _verbatim(claim: str, answer: str) -> Span | None:
    """Return the claim's span if it occurs word for word exactly once."""
    start = answer.find(claim)
    return (start, start + len(claim)) if claim and start >= 0 and start == answer.rfind(claim) else None


class _Reworded:
    """Finds a claim by its terms. A list item is read with its introduction, which a judge repeats in each claim."""

    def __init__(self, answer: str, sentences: Sequence[_Sentence], supported: Sequence[str]) -> None:
        self._answer, self._sentences = answer, sentences
        self._in_context = TermIndex([each.terms | each.introduction for each in sentences])
        self._added = TermIndex([each.terms - each.introduction for each in sentences])
        self._states = np.array([not _introduces(each) for each in sentences], dtype=bool)
        self._supported = [set(terms(claim)) for claim in supported]
        self._supported_index = TermIndex(self._supported)
        self._explained = set[str]().union(*self._supported)

    def find(self, claim: str) -> Span | None:
        wanted = set(terms(claim))
        unexplained = wanted - self._explained
        # Rank the sentences: first by the claim's terms that no supported claim has, then by all of its terms. On a
        # tie, a statement beats an introduction.
        fit = self._in_context.shared(unexplained) * len(wanted) * 2 + self._in_context.shared(wanted)
        fit = (2 * fit + self._states) * (self._added.shared(wanted) > 0)
        if not fit.any():
            return None
        best = self._sentences[fit.argmax()]
        if _introduces(best) and best.terms.isdisjoint(unexplained):
            return None
        # Leave out the ends of the sentence that its supported claims account for.
        restated = self._supported_index.shared(best.terms) > _RESTATES * self._supported_index.sizes
        backed = {term for place in restated.nonzero()[0] for term in self._supported[place]}
        own = wanted - backed
        said = [word for word in _WORD.finditer(self._answer, best.start, best.end) if own.intersection(terms(word[0]))]
        return (said[0].start(), said[-1].end()) if backed and said else (best.start, best.end)


def _introduces(sentence: _Sentence) -> bool:
    return sentence.text.rstrip("*_").endswith((":", "："))
