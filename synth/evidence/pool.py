"""What a plan is made from: the corpus's facts, in an order that is spread over its documents."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b
from typing import TypeVar

from ragtrial.models.calls import Calls
from ragtrial.records import Document
from ragtrial.text.sentences import sentences
from ragtrial.text.words import terms, words

from .facts import Fact, facts_in
from .languages import language_of
from .quantities import NUMBER, PERIOD
from .search import Lookup

Item = TypeVar("Item")
_FEWEST_PLANNED = 300  # documents; a larger corpus is sampled for evidence, and searched whole
_MOST_FACTS = 1500  # of one document
_BOILERPLATE = 3  # documents that share a statement
_QUANTITY = re.compile(rf"[$€£]\d|\d ?%|(?<![\w.-]){NUMBER}[ -](?:\w+ )?(?:minute|{PERIOD}|time|[KMGT]B)")
_FIGURE = re.compile(r"(?<![\w.-])\d[\d.,:]*\b")
_UNTIDY = re.compile(r"^\W|https?://|[\\*<>{}]|!|(?<![.。।\"”)])$")  # an aside, leftover markup, or no sentence
_NOT_IN_FORCE = re.compile(r"(?i)\b(?:examples?|samples?|demo|deprecated)\b")
_RULE = re.compile(r"(?i)\b(?:must|should|may|can|need|needs|required?|eligible|only|cannot|never|at least)\b")
# Opinions, worked examples, and words that point at something outside the sentence.
_MUSING = re.compile(
    r"(?i)\b(?:I|we (?:\w+ )?(?:want|believe|think|hope|found|all)|try to|best-case|would|might|likely|probably|"
    r"for (?:instance|example)|seems?|a few things|important|feel\w*|easy|great|etc|e\.g|"
    r"if \w+ (?:\w+ ){0,2}(?:\w{2,}[^e]ed|sold|had|were)|these|those|he|she|"
    r"(?:with|of|for|in|do) (?:that|so)|(?:this|it)(?=\W*$))\b"
)


@dataclass(frozen=True)
class Material:
    documents: Sequence[Document]
    seed: int
    calls: Calls
    embedding: str | None = None
    prefer: Collection[str] = ()  # documents that a sample must take in
    skip: Collection[str] = ()  # documents that are searched, but give no evidence
    count: int = 0  # of the questions wanted
    voice: str = ""  # who asks, and how

    @cached_property
    def lookup(self) -> Lookup:
        return Lookup(self.documents, self.calls, self.embedding)

    @cached_property
    def planned(self) -> list[Document]:
        """The documents that evidence is taken from. Of copies, the first stands for all."""
        distinct = {each.text.strip(): each for each in reversed(self.documents) if each.doc_id not in self.skip}
        drawn = sorted(distinct.values(), key=lambda each: self.chance("document", each.doc_id))
        most = max(_FEWEST_PLANNED, 3 * self.count)
        chosen = [*drawn[:most], *(each for each in drawn[most:] if each.doc_id in self.prefer)]
        return sorted(chosen, key=lambda each: each.doc_id)

    @cached_property
    def facts(self) -> list[Fact]:
        """Each statement once. One that many documents repeat is boilerplate."""
        copies = defaultdict(list)
        for document in self.planned:
            found = facts_in(document)
            if len(found) > _MOST_FACTS and document.doc_id not in self.prefer:
                found = [fact for fact in found if self.chance("fact", fact.text) < _MOST_FACTS / len(found)]
            for fact in found:
                copies[" ".join(words(fact.text))].append(fact)
        own = [same[0] for same in copies.values() if len({fact.doc_id for fact in same}) < _BOILERPLATE]
        return own or [same[0] for same in copies.values()]

    @cached_property
    def vocabulary(self) -> Counter[str]:
        """Each term, with the number of planned documents that use it."""
        return Counter(term for document in self.planned for term in set(terms(document.text)))

    @cached_property
    def ubiquitous(self) -> frozenset[str]:
        """Terms that most documents use, such as the company's name."""
        most = max(4, len(self.planned) / 2)
        return frozenset(term for term, count in self.vocabulary.items() if count > most)

    def language(self, doc_id: str) -> str:
        return language_of(self.lookup.documents[doc_id].text)

    def chance(self, *about: object) -> float:
        """A number from 0 to 1 that depends on the seed and on `about` alone, so one edit reshuffles nothing else."""
        return int.from_bytes(blake2b(ascii((self.seed, *about)).encode(), digest_size=4).digest()) / 2**32

    def pick(self, options: Sequence[Item], *about: object) -> Item:
        return options[int(self.chance("pick", *about) * len(options))]

    def best_facts(self, purpose: str) -> list[Fact]:
        return self.spread(self.facts, purpose, lambda fact: fact, concreteness)

    def spread(
        self, items: Iterable[Item], purpose: str, fact_of: Callable[[Item], Fact], merit: Callable[[Item], float]
    ) -> list[Item]:
        """Best first, but each item loses merit for every better one from its document or its section."""
        merits = [(merit(item) + 0.7 * self.chance(purpose, fact_of(item).text), item) for item in items]
        ahead: Counter[object] = Counter()
        ranked = []
        for value, item in sorted(merits, key=lambda entry: -entry[0]):
            fact = fact_of(item)
            document, section = fact.doc_id, (fact.doc_id, fact.topic)
            ranked.append((value - 0.35 * ahead[document] - 0.3 * ahead[section], item))
            ahead[document] += 1
            ahead[section] += 1
        return [item for _, item in sorted(ranked, key=lambda entry: -entry[0])]


def concreteness(fact: Fact) -> float:
    """Figures, names and rules make questions with one right answer; long, reflective sentences do not."""
    is_an_item = not fact.cell and len(fact.evidence) > 1  # of a list, and so seldom the only right answer
    return _concreteness(fact.text) - 0.8 * is_an_item - bool(_NOT_IN_FORCE.search(fact.topic))


def wordiness(text: str) -> float:
    return max(0, len(words(text)) - 25) / 25


@lru_cache(maxsize=100_000)
def _concreteness(text: str) -> float:
    has_name = re.search(r"[a-z,] [A-Z]\w", text)
    for_it = (
        0.5 * bool(_FIGURE.search(text))
        + 0.6 * bool(_QUANTITY.search(text))
        + 0.2 * bool(has_name)
        + 0.3 * bool(_RULE.search(text))
    )
    against = wordiness(text) + 0.6 * (len(sentences(text)) > 1) + bool(_UNTIDY.search(text))
    return for_it - against - 1.3 * bool(_MUSING.search(text))
