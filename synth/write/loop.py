"""Writing, checking and replacing questions, in rounds, until each pattern has its share or runs out of attempts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from ragtrial.judges.protocol import Judge
from ragtrial.records import Evidence, Question

from ..checks import Asked, Candidate, check_by_judge, check_wording
from ..evidence.cited import spans_of
from ..evidence.search import overlaps
from ..evidence.sections import Line
from ..patterns.adversarial import unarmed
from ..patterns.declaration import Pattern
from .coverage import Coverage
from .quota import Quota
from .writer import Assignment, Writer

_ASSUMED_PASS_RATE = 0.75  # of drafts, in a dry run


class Rounds:
    def __init__(
        self,
        writer: Writer,
        judge: Judge,
        shares: Sequence[tuple[Pattern, int]],
        *,
        existing: Sequence[Question] = (),
        allowed: Callable[[Sequence[Evidence]], bool] | None = None,
    ) -> None:
        """No `existing` question is asked again, and its evidence counts as used. Evidence must be `allowed`."""
        self._writer, self._pool, self._judge, self._allowed = writer, writer.pool, judge, allowed
        self._asked, self._coverage = Asked(map(unarmed, existing)), Coverage(existing)
        self._earlier = Counter(question.pattern for question in existing)
        self.quotas = [Quota(each, wanted, self._assignments(each), self._coverage.rank) for each, wanted in shares]
        self.rejected: list[dict[str, Any]] = []

    @property
    def questions(self) -> list[Question]:
        return [question for quota in self.quotas for question in quota.questions]

    def run_round(self) -> bool:
        """Try once more for every missing question. False when there is nothing left to try."""
        planned, dry_run = self._plan(), self._pool.calls.dry_run
        candidates = self._writer.write([assignment for _, assignment in planned])
        for (_, assignment), candidate in zip(planned, candidates, strict=True):
            self._check_place(assignment, candidate)
        self._check(candidates)
        for (quota, assignment), candidate in zip(planned, candidates, strict=True):
            self._coverage.reserve(assignment.seed, -1)
            if dry_run:
                continue
            quota.attempts += 1
            if candidate.failures:
                self._reject(quota, assignment, candidate)
            elif quota.missing:
                self._keep(quota, assignment, candidate)
        return bool(planned)

    def _assignments(self, pattern: Pattern) -> Iterator[Assignment]:
        for name, kind in pattern.kinds.items():
            offered = (Assignment(pattern, name, seed) for seed in kind.find(self._pool))
            yield from (each for each in offered if not self._allowed or self._allowed_lines(each))

    def _allowed_lines(self, assignment: Assignment) -> list[Line]:
        allowed = self._allowed
        return [line for line in assignment.lines if not allowed or allowed(spans_of([line], self._pool))]

    def _plan(self) -> list[tuple[Quota, Assignment]]:
        planned = []
        for quota in sorted(self.quotas, key=lambda quota: quota.planned):  # Those with least evidence choose first.
            for assignment in quota.next_assignments(_ASSUMED_PASS_RATE if self._pool.calls.dry_run else None):
                self._coverage.reserve(assignment.seed)
                lines = self._allowed_lines(assignment)
                focus = self._coverage.unused(lines) or lines
                is_narrower = len(focus) < len(assignment.lines) and quota.pattern.expected != "abstain"
                planned.append((quota, replace(assignment, focus=focus if is_narrower else ())))
        return planned

    def _check_place(self, assignment: Assignment, candidate: Candidate) -> None:
        evidence, focus = candidate.question.evidence, assignment.focus
        strays = focus and not any(overlaps(line, span) for line in focus for span in evidence)
        if evidence and (strays or (self._allowed and not self._allowed(evidence))):
            candidate.record("right_place", False, "its answer does not rest on the lines that were asked for")

    def _check(self, candidates: Sequence[Candidate]) -> None:
        """The checks that code makes come first, as a faulty draft is not worth a judge's calls."""
        in_this_round = Asked()
        for candidate in candidates:
            check_wording(candidate)
            self._asked.check(candidate)
            in_this_round.check(candidate)
            if candidate.is_open:
                in_this_round.add(candidate.question.input)
        check_by_judge(candidates, self._pool, self._judge)

    def _keep(self, quota: Quota, assignment: Assignment, candidate: Candidate) -> None:
        question = candidate.verified()
        self._asked.add(question.input)
        self._coverage.add(question, assignment.seed.sections)
        if finish := quota.pattern.finish:
            question = finish(question, self._earlier[question.pattern] + len(quota.questions), self._pool)
        quota.keep(assignment, question)
        if question.evidence and self._coverage.unused(self._allowed_lines(assignment)):
            quota.offer(Assignment(assignment.pattern, assignment.kind, assignment.seed))  # It has more to ask about.

    def _reject(self, quota: Quota, assignment: Assignment, candidate: Candidate) -> None:
        quota.reject(assignment, candidate)
        question, (check, reason) = candidate.question, candidate.first_failure
        self.rejected.append(
            {
                "pattern": quota.pattern.name,
                "input": question.input or None,
                "reference": question.reference or None,
                "check": check,
                "reason": reason,
                "attempt": assignment.attempt + 1,
                "evidence": [span.model_dump() for span in question.evidence or spans_of(assignment.lines, self._pool)],
            }
        )
