"""Which parts of the documents have been asked about, so that fresh ones come first."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

from ragtrial.records import Evidence, Question

from ..evidence.search import Place, overlaps
from ..evidence.sections import Line, Section
from ..evidence.seeds import Seed

_PER_QUESTION = 0.15  # merit that a seed loses for each question about its document


class Coverage:
    def __init__(self, questions: Iterable[Question]) -> None:
        self._evidence: defaultdict[str, list[Evidence]] = defaultdict(list)
        self._per_document: Counter[str] = Counter()
        self._being_written: Counter[Section] = Counter()
        self._asked_around: Counter[Section] = Counter()  # by questions that have no evidence
        for question in questions:
            self.add(question)

    def add(self, question: Question, sections: Sequence[Section] = ()) -> None:
        self._per_document.update(question.relevant_ids or [section.doc_id for section in sections])
        self._asked_around.update(() if question.evidence else sections)
        for span in question.evidence:
            self._evidence[span.doc_id].append(span)

    def reserve(self, seed: Seed, change: int = 1) -> None:
        """Count a seed as used while its draft is written. A `change` of -1 undoes that."""
        for section in seed.sections:
            self._being_written[section] += change
            self._per_document[section.doc_id] += change

    def is_used(self, place: Place) -> bool:
        return any(overlaps(place, span) for span in self._evidence.get(place.doc_id, ()))

    def unused(self, lines: Iterable[Line]) -> list[Line]:
        return [line for line in lines if not self.is_used(line)]

    def rank(self, seed: Seed) -> tuple[int, float]:
        """Lowest first: fresh sections before used ones, and then by merit, with documents taking turns."""
        uses = [
            self._being_written[each] + self._asked_around[each] + any(map(self.is_used, each.lines))
            for each in seed.sections
        ]
        crowding = max((self._per_document[each.doc_id] for each in seed.sections), default=0)
        return max(uses, default=0), _PER_QUESTION * crowding - seed.merit
