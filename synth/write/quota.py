"""One pattern's progress, and which sections it tries next."""

import heapq
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from itertools import count

from ragtrial.records import Question

from ..checks import Candidate
from ..evidence.seeds import Seed
from ..patterns.declaration import Pattern
from .writer import TURNED_DOWN, Assignment

_ATTEMPTS_PER_QUESTION = 5
_SPARE_ATTEMPTS = 5
_ATTEMPTS_PER_SEED = 3
_RETRY_PENALTY = 0.25  # merit that a seed loses with each rejected draft
_MOST_REFUSALS = 8  # in a row
_HOPELESS = 20  # drafts, if none has passed
_PATIENCE = 4  # After so many failures in a row, a kind yields two questions of its share to the others.

Rank = tuple[int, float]


class Quota:
    def __init__(
        self, pattern: Pattern, wanted: int, assignments: Iterable[Assignment], rank: Callable[[Seed], Rank]
    ) -> None:
        self.pattern, self.wanted, self._rank = pattern, wanted, rank
        self._waiting: dict[str, list[tuple[Rank, int, Assignment]]] = {kind: [] for kind in pattern.kinds}
        self._arrivals = count()
        for assignment in assignments:
            self.offer(assignment)
        self.planned = sum(map(len, self._waiting.values()))
        self.attempts = 0
        self.questions: list[Question] = []
        self.rejections: Counter[str] = Counter()
        self._kept: Counter[str] = Counter()  # by kind
        self._misses: Counter[str] = Counter()
        self._refusals = 0

    @property
    def missing(self) -> int:
        return self.wanted - len(self.questions)

    @property
    def attempts_left(self) -> int:
        if self.attempts >= _HOPELESS and not self.questions:
            return 0
        return self.wanted * _ATTEMPTS_PER_QUESTION + _SPARE_ATTEMPTS - self.attempts

    def offer(self, assignment: Assignment) -> None:
        entry = self._rank(assignment.seed), next(self._arrivals), assignment
        heapq.heappush(self._waiting[assignment.kind], entry)

    def next_assignments(self, pass_rate: float | None = None) -> Iterator[Assignment]:
        """As many as should fill the gap, at the rate seen so far. Kinds keep to their shares while they succeed."""
        rate = pass_rate or max((len(self.questions) + 2) / (self.attempts + 2), 1 / 3)
        ahead = {kind: self._kept[kind] + 0.5 + self._misses[kind] // _PATIENCE * 2 for kind in self._waiting}
        # An estimate rounds up. A real round rounds down, as a draft that passes once the gap is filled is wasted.
        for _ in range(min((math.ceil if pass_rate else math.floor)(self.missing / rate), self.attempts_left)):
            if self._refusals >= _MOST_REFUSALS or not (kinds := [kind for kind in ahead if self._waiting[kind]]):
                return
            kind = min(kinds, key=lambda each: ahead[each] / self.pattern.kinds[each].share)
            ahead[kind] += rate
            yield self._best(kind)

    def _best(self, kind: str) -> Assignment:
        """A seed's rank worsens as other questions use its sections, so it is ranked again before it is taken."""
        waiting = self._waiting[kind]
        while True:
            was, arrival, assignment = heapq.heappop(waiting)
            if (now := self._rank(assignment.seed)) <= was:
                return assignment
            heapq.heappush(waiting, (now, arrival, assignment))

    def keep(self, assignment: Assignment, question: Question) -> None:
        self.questions.append(question)
        self._kept[assignment.kind] += 1
        self._misses[assignment.kind] = self._refusals = 0

    def reject(self, assignment: Assignment, candidate: Candidate) -> None:
        """Count the draft. Unless the model turned its sections down, they are offered again, with the reason."""
        check, reason = candidate.first_failure
        self.rejections[check] += 1
        self._misses[assignment.kind] += 1
        self._refusals = self._refusals + 1 if check == TURNED_DOWN else 0
        if check != TURNED_DOWN and assignment.attempt + 1 < _ATTEMPTS_PER_SEED:
            seed = replace(assignment.seed, merit=assignment.seed.merit - _RETRY_PENALTY)
            rejected = {"message": message, "reason": reason} if (message := candidate.question.input) else {}
            self.offer(replace(assignment, seed=seed, attempt=assignment.attempt + 1, rejected=rejected))

    def shortfall(self) -> str:
        """Why there are too few."""
        if not self.planned:
            return f"the documents hold no evidence for it; it needs {self.pattern.needs}"
        if self._refusals >= _MOST_REFUSALS:
            return f"the model turned down {self._refusals} pieces of evidence in a row; it needs {self.pattern.needs}"
        causes = ", ".join(f"{count} {check}" for check, count in self.rejections.most_common())
        if self.attempts_left <= 0:
            return f"all {self.attempts} attempts were used (rejected: {causes})"
        if any(self._waiting.values()):
            return "the job stopped early"
        rejected = f" (rejected: {causes})" if causes else ""
        return f"its {self.planned} pieces of evidence ran out{rejected}; it needs {self.pattern.needs}"
