"""Finding which documents hold a statement, to tell a restricted fact from an open one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from ragtrial.records import Document, Evidence
from ragtrial.text.sentences import sentence_spans, sentences
from ragtrial.text.words import plain, terms

_MOST = 0.8  # a text repeats a sentence if it has this share of its terms, and all of its numbers
_FEWEST_TERMS = 3  # a shorter sentence, such as a heading, states no fact


@dataclass(frozen=True)
class Statement:
    place: Evidence
    terms: frozenset[str]


def statements(text: str) -> list[frozenset[str]]:
    """The terms of each sentence."""
    return [frozenset(terms(plain(sentence))) for sentence in sentences(text)]


class SentenceIndex:
    def __init__(self, documents: Iterable[Document]) -> None:
        self._statements: list[Statement] = []
        self._by_term: dict[str, list[int]] = defaultdict(list)
        for document in documents:
            for start, end in sentence_spans(document.text):
                sentence = document.text[start:end]
                place = Evidence(doc_id=document.doc_id, start=start, end=end, quote=sentence)
                self._statements.append(Statement(place, frozenset(terms(plain(sentence)))))
                for term in self._statements[-1].terms:
                    self._by_term[term].append(len(self._statements) - 1)

    def holding(self, wanted: frozenset[str]) -> list[Evidence]:
        """The sentences that have all of these terms."""
        rarest = min((self._by_term.get(term, []) for term in wanted), key=len, default=list[int]())
        return [each.place for each in map(self._statements.__getitem__, rarest) if wanted <= each.terms]

    def repeated_in(self, said: frozenset[str]) -> Iterator[Statement]:
        """The sentences that a text with these terms repeats."""
        for position, count in sorted(Counter(at for term in said for at in self._by_term.get(term, ())).items()):
            found = self._statements[position]
            if count >= max(_FEWEST_TERMS, _MOST * len(found.terms)) and not any(
                term[0].isdigit() for term in found.terms - said
            ):
                yield found

    def copies_of(self, evidence: Sequence[Evidence], outside: Iterable[str] = ()) -> list[Evidence]:
        """A copy of each sentence of the evidence, `outside` these documents. Empty if any has no copy."""
        skipped, wanted = set(outside), (each for span in evidence for each in statements(span.quote) if each)
        found = [next((place for place in self.holding(each) if place.doc_id not in skipped), None) for each in wanted]
        return list(filter(None, found)) if all(found) else []
