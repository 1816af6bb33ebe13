"""Where an answer makes each claim that the passages don't support, given that a judge may reword claims."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ragtrial.text import LIST_MARKER, Span, sentence_spans, share_found, terms, words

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
    sentences = list(_sentences(answer)) if claims else []
    explained = {term for claim in supported for term in terms(claim)} if claims else set()
    whole = {tuple(words(each.text)): (each.start, each.end) for each in reversed(sentences)}
    return [
        whole.get(tuple(words(claim)))
        or _verbatim(claim, answer)
        or _reworded(claim, answer, sentences, supported, explained)
        for claim in claims
    ]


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
    """Words that the answer has twice could be either place, and are left to `_reworded`."""
    start = answer.find(claim)
    return (start, start + len(claim)) if claim and start >= 0 and start == answer.rfind(claim) else None


def _reworded(
    claim: str, answer: str, sentences: Sequence[_Sentence], supported: Sequence[str], explained: set[str]
) -> Span | None:
    """A list item is read with its introduction, which a judge repeats in every item's claim."""
    wanted = set(terms(claim))

    def fit(sentence: _Sentence) -> tuple[int, int, bool]:
        found = wanted & (sentence.terms | sentence.introduction)
        return len(found - explained), len(found), not _introduces(sentence)

    adding = [each for each in sentences if (wanted & each.terms) - each.introduction]
    best = max(adding, key=fit, default=None)
    if not best or (_introduces(best) and best.terms.isdisjoint(wanted - explained)):
        return None
    # Leave out the ends of the sentence that its supported claims account for.
    backed = {term for other in supported if share_found(other, best.text) > _RESTATES for term in terms(other)}
    own = wanted - backed
    said = [word for word in _WORD.finditer(answer, best.start, best.end) if own.intersection(terms(word[0]))]
    return (said[0].start(), said[-1].end()) if backed and said else (best.start, best.end)


def _introduces(sentence: _Sentence) -> bool:
    return sentence.text.rstrip("*_").endswith((":", "："))
