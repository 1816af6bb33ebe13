"""One pattern's progress, and which evidence it tries next."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from ragtrial.records import Question

from ..patterns.declaration import Pattern, Seed
from .writer import Turn

_ATTEMPTS_PER_QUESTION = 10
_SPARE_ATTEMPTS = 10
_ATTEMPTS_PER_SEED = 3
_PATIENCE = 4  # failures in a row, for each of which a kind is counted as one question further ahead
_WINDOW = 60  # of the best waiting seeds, among which the least worn is chosen


class Quota:
    def __init__(self, pattern: Pattern, wanted: int, seeds: Iterable[Seed]) -> None:
        self.pattern, self.wanted = pattern, wanted
        self._waiting: defaultdict[str, list[Turn]] = defaultdict(list)
        for seed in seeds:
            self._waiting[seed.kind].append(Turn(pattern, seed, 0))
        self.planned = sum(map(len, self._waiting.values()))
        self.attempts = 0
        self.questions: list[Question] = []
        self.rejections: Counter[str] = Counter()
        self._kept: Counter[str] = Counter()  # by kind
        self._misses: Counter[str] = Counter()

    @property
    def missing(self) -> int:
        return self.wanted - len(self.questions)

    @property
    def attempts_left(self) -> int:
        return self.wanted * _ATTEMPTS_PER_QUESTION + _SPARE_ATTEMPTS - self.attempts

    def next_turns(self, wear: Callable[[Seed], float]) -> Iterator[Turn]:
        """As many as should fill the gap at the rate seen so far. Kinds keep to their shares while they succeed."""
        rate = max((len(self.questions) + 2) / (self.attempts + 2), 1 / 3)
        ahead = {kind: self._kept[kind] + 0.5 + self._misses[kind] // _PATIENCE * 2 for kind in self._waiting}
        for _ in range(min(math.ceil(self.missing / rate), self.attempts_left)):
            if not (kinds := [kind for kind, turns in self._waiting.items() if turns]):
                return
            kind = min(kinds, key=lambda each: ahead[each] / self.pattern.kinds[each])
            ahead[kind] += rate
            near = enumerate(islice(self._waiting[kind], _WINDOW))
            position, _ = min(near, key=lambda entry: entry[0] / 10 + wear(entry[1].seed))
            yield self._waiting[kind].pop(position)

    def keep(self, turn: Turn, question: Question) -> None:
        self.questions.append(question)
        self._kept[turn.seed.kind] += 1
        self._misses[turn.seed.kind] = 0

    def reject(self, turn: Turn, check: str, *, again: bool) -> None:
        self.rejections[check] += 1
        self._misses[turn.seed.kind] += 1
        if again and turn.attempt + 1 < _ATTEMPTS_PER_SEED:
            self._waiting[turn.seed.kind].append(Turn(self.pattern, turn.seed, turn.attempt + 1))

    def shortfall(self) -> str:
        """Why there are too few."""
        if not self.planned:
            return f"the documents hold no evidence for it; it needs {self.pattern.needs}"
        causes = ", ".join(f"{count} {check}" for check, count in self.rejections.most_common())
        if self.attempts_left <= 0:
            return f"all {self.attempts} attempts were used (rejected: {causes})"
        if any(self._waiting.values()):
            return "the job stopped early"
        rejected = f" (rejected: {causes})" if causes else ""
        return f"its {self.planned} pieces of evidence ran out{rejected}; it needs {self.pattern.needs}"
