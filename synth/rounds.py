"""Writing, checking and replacing questions, in batches, until each pattern has its share or runs out of attempts."""

import math
from collections import Counter, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from ragtrial.files import digest
from ragtrial.judges.protocol import Judge
from ragtrial.models.calls import Failure
from ragtrial.models.chat import ChatModel
from ragtrial.records import Question
from ragtrial.synth.checks import CALL_FAILED, Candidate, check_by_judge, check_by_rule
from ragtrial.synth.drafts import Draft, Pattern, Seed
from ragtrial.synth.material import Material
from ragtrial.text import terms

_ATTEMPTS_PER_QUESTION = 10
_SPARE_ATTEMPTS = 10
_ATTEMPTS_PER_SEED = 3
_SAME_QUESTION = 0.8  # share of terms in common


@dataclass
class Quota:
    """One pattern's progress."""

    pattern: Pattern
    wanted: int
    waiting: deque[tuple[Seed, int]]  # each with the number of its next attempt
    planned: int
    attempts: int = 0
    questions: list[Question] = field(default_factory=list)
    rejections: Counter[str] = field(default_factory=Counter)

    @property
    def missing(self) -> int:
        return self.wanted - len(self.questions)

    @property
    def attempts_left(self) -> int:
        return self.wanted * _ATTEMPTS_PER_QUESTION + _SPARE_ATTEMPTS - self.attempts

    def shortfall(self) -> str:
        """Why there are too few."""
        if not self.planned:
            return f"the documents hold no evidence for it; it needs {self.pattern.needs}"
        causes = ", ".join(f"{count} {check}" for check, count in self.rejections.most_common())
        if self.attempts_left <= 0:
            return f"all {self.attempts} attempts were used (rejected: {causes})"
        if self.waiting:
            return "the job stopped early"
        rejected = f" (rejected: {causes})" if causes else ""
        return f"its {self.planned} pieces of evidence ran out{rejected}; it needs {self.pattern.needs}"


class Writer:
    def __init__(
        self, material: Material, shares: Sequence[tuple[Pattern, int]], model: ChatModel, judge: Judge
    ) -> None:
        self._material, self._model, self._judge = material, model, judge
        self.quotas = []
        for pattern, wanted in shares:
            waiting = deque((seed, 0) for seed in pattern.plan(material))
            self.quotas.append(Quota(pattern, wanted, waiting, len(waiting)))
        self.rejected: list[dict[str, Any]] = []
        self._wear: Counter[str] = Counter()  # by a fact's text: how often it was tried, and more for failing
        self._asked: list[set[str]] = []  # the terms of each question kept

    def run_round(self) -> bool:
        """Try once more for every missing question. False when there is nothing left to try."""
        # Patterns with the least evidence choose first.
        by_scarcity = sorted(self.quotas, key=lambda quota: quota.planned)
        turns = [(quota, seed, attempt) for quota in by_scarcity for seed, attempt in self._next_seeds(quota)]
        asked = [[replace(ask, attempt=attempt) for ask in quota.pattern.ask(seed)] for quota, seed, attempt in turns]
        replies = iter(self._model.ask([request for group in asked for request in group], "Writing questions"))
        candidates = [
            self._candidate(quota.pattern, seed, list(islice(replies, len(group))))
            for (quota, seed, _), group in zip(turns, asked, strict=True)
        ]
        check_by_judge(candidates, self._judge)
        for (quota, seed, attempt), candidate in zip(turns, candidates, strict=True):
            quota.attempts += 1
            self._check_distinct(candidate)
            if candidate.rejection:
                self._wear.update({fact.text: 3 for fact in candidate.unreadable})
                quota.rejections[candidate.rejection[0]] += 1
                self.rejected.append(_rejection(candidate, attempt))
                if attempt + 1 < _ATTEMPTS_PER_SEED:
                    quota.waiting.append((seed, attempt + 1))
            elif quota.missing:
                question, finish = _question(candidate), quota.pattern.finish
                quota.questions.append(finish(question, len(quota.questions), self._material) if finish else question)
                self._asked.append(set(terms(candidate.draft.question)))
        return bool(turns)

    def _next_seeds(self, quota: Quota) -> Iterator[tuple[Seed, int]]:
        """As many as should fill the gap at the rate seen so far, preferring the least worn facts."""
        rate = max((len(quota.questions) + 2) / (quota.attempts + 2), 1 / 4)
        for _ in range(min(math.ceil(quota.missing / rate), quota.attempts_left, len(quota.waiting))):
            nearby = list(islice(quota.waiting, 40))
            chosen = min(nearby, key=lambda entry: max(self._wear[fact.text] for fact in entry[0].facts))
            quota.waiting.remove(chosen)
            self._wear.update(fact.text for fact in chosen[0].facts)
            yield chosen

    def _candidate(self, pattern: Pattern, seed: Seed, replies: Sequence[Any]) -> Candidate:
        if failure := next((reply for reply in replies if isinstance(reply, Failure)), None):
            return Candidate(pattern, seed, Draft("", "", ()), rejection=(CALL_FAILED, failure.reason))
        candidate = Candidate(pattern, seed, pattern.compose(seed, replies, self._material))
        check_by_rule(candidate)
        self._check_distinct(candidate)
        return candidate

    def _check_distinct(self, candidate: Candidate) -> None:
        own = set(terms(candidate.draft.question))
        repeats = any(len(own & other) >= _SAME_QUESTION * len(own | other) for other in self._asked)
        candidate.record("distinct", not repeats, "the set already has this question")


def _question(candidate: Candidate) -> Question:
    draft, pattern = candidate.draft, candidate.pattern
    evidence = [] if pattern.expected == "abstain" else candidate.seed.evidence
    from_table = any(fact.cell for fact in candidate.seed.facts) and evidence
    return Question(
        id=f"{pattern.name}-{digest([draft.question, [span.doc_id for span in evidence]], 10)}",
        input=draft.question,
        reference=draft.reference,
        pattern=pattern.name,
        expected=pattern.expected,
        evidence=evidence,
        relevant_ids=list(dict.fromkeys(span.doc_id for span in evidence)),
        tags=[*draft.tags, *(["table"] if from_table else [])],
        checks=candidate.passed,
        origin="generated",
        review="unreviewed",
    )


def _rejection(candidate: Candidate, attempt: int) -> dict[str, Any]:
    check, reason = candidate.rejection or ("", "")
    return {
        "pattern": candidate.pattern.name,
        "input": candidate.draft.question or None,
        "reference": candidate.draft.reference or None,
        "check": check,
        "reason": reason,
        "attempt": attempt + 1,
        "evidence": [span.model_dump() for span in candidate.seed.evidence],
    }
