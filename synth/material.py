"""What a plan is made from: the corpus's facts, in an order that is spread over its documents."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TypeVar

from ragtrial.corpus.passages import Passage, split
from ragtrial.corpus.search import Search
from ragtrial.files import digest
from ragtrial.records import Document
from ragtrial.synth.facts import Fact, facts_in
from ragtrial.text import sentences, terms, words

Item = TypeVar("Item")
_RULE = re.compile(r"(?i)\b(?:must|should|may|can|need|needs|required?|eligible|only|cannot|never|at least)\b")
# Opinions, worked examples, and words that point at something outside the sentence.
_MUSING = re.compile(
    r"(?i)\b(?:I|we (?:\w+ )?(?:want|believe|think|hope|found)|would|might|likely|probably|for (?:instance|example)|"
    r"seems?|a few things|"
    r"if \w+ (?:\w+ )?(?:\w{2,}[^e]ed|sold|had|were)|these|those|he|she|(?:with|of|for|in|do) (?:that|so))\b"
)


class Material:
    def __init__(self, documents: Sequence[Document], seed: int) -> None:
        self.documents, self.seed = documents, seed
        # A statement that stands in several places is boilerplate, and no one place is its evidence.
        found = [fact for document in documents for fact in facts_in(document)]
        copies = Counter(fact.text for fact in found)
        self.facts = [fact for fact in found if copies[fact.text] == 1] or found

    @cached_property
    def passages(self) -> list[Passage]:
        return split(self.documents)

    @cached_property
    def vocabulary(self) -> Counter[str]:
        """Each term, with the number of documents that use it."""
        return Counter(term for document in self.documents for term in set(terms(document.text)))

    @cached_property
    def ubiquitous(self) -> frozenset[str]:
        """Terms that most documents use, such as the company's name."""
        most = max(4, len(self.documents) / 2)
        return frozenset(term for term, count in self.vocabulary.items() if count > most)

    @cached_property
    def _search(self) -> Search:
        return Search([f"{passage.heading or ''}\n{passage.text}" for passage in self.passages])

    def nearest_passages(self, question: str, count: int) -> list[str]:
        return [self.passages[index].text for index in self._search.top([question], count)[0]]

    def chance(self, *about: object) -> float:
        """A number from 0 to 1 that depends on the seed and on `about` alone, so one edit reshuffles nothing else."""
        return int(digest([self.seed, *map(str, about)], 8), 16) / 16**8

    def spread(
        self, items: Iterable[Item], purpose: str, fact_of: Callable[[Item], Fact], merit: Callable[[Item], float]
    ) -> list[Item]:
        """Best first, but each item loses merit for every better one from its document or its section."""
        merits = [(merit(item) + self.chance(purpose, fact_of(item).text), item) for item in items]
        ahead: Counter[object] = Counter()
        ranked = []
        for value, item in sorted(merits, key=lambda entry: -entry[0]):
            document, section = fact_of(item).doc_id, (fact_of(item).doc_id, fact_of(item).topic)
            ranked.append((value - ahead[document] - 0.5 * ahead[section], item))
            ahead.update([document, section])
        return [item for _, item in sorted(ranked, key=lambda entry: -entry[0])]


def concreteness(fact: Fact) -> float:
    """Figures, names and rules make questions with one right answer; long, reflective sentences do not."""
    has_figure = re.search(r"\d|\b(?:two|three|four|five|six|seven|eight|nine|ten|twelve)\b", fact.text)
    has_name = re.search(r"[a-z,] [A-Z]\w", fact.text)
    for_it = 0.8 * bool(has_figure) + 0.2 * bool(has_name) + 0.3 * bool(_RULE.search(fact.text))
    # One item of a list is seldom the only right answer.
    in_parts = not fact.cell and (len(fact.evidence) > 1 or len(sentences(fact.text)) > 1)
    return for_it - max(0, len(words(fact.text)) - 25) / 25 - 0.8 * in_parts - 0.8 * bool(_MUSING.search(fact.text))
