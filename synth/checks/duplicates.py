"""Whether a set already asks a question."""

from collections import defaultdict
from collections.abc import Iterable

from ragtrial.text.words import particulars, terms

from .candidate import Candidate

_SAME = 0.8  # share of terms in common


class Asked:
    """The questions so far, indexed by their terms."""

    def __init__(self, questions: Iterable[str] = ()) -> None:
        self._by_term: defaultdict[str, list[tuple[frozenset[str], str]]] = defaultdict(list)
        for question in questions:
            self.add(question)

    def add(self, question: str) -> None:
        own = frozenset(terms(question))
        for term in own:
            self._by_term[term].append((own, question))

    def check(self, candidate: Candidate) -> None:
        own = set(terms(candidate.question.input))
        # A repeat lacks at most a fifth of the terms, so it has one of these.
        rarest = sorted(own, key=lambda term: (len(self._by_term[term]), term))[: len(own) // 5 + 1]
        others = (entry for term in rarest for entry in self._by_term[term])
        alike = (text for its, text in others if len(own & its) >= _SAME * len(own | its))
        repeated = next((text for text in alike if not _about_other_things(text, candidate.question.input)), None)
        candidate.record("distinct", repeated is None, f"the set already asks: {repeated}")


def _about_other_things(one: str, other: str) -> bool:
    """Whether each has a name or a figure that the other lacks, as the same question about two products does."""
    return all(particulars(this) - set(terms(that)) for this, that in ((one, other), (other, one)))
