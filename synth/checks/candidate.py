"""A question on its way through the checks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ragtrial.models.calls import Failure
from ragtrial.records import Evidence, Question

from ..evidence.search import Lookup
from ..patterns.declaration import Part, Pattern

Case = TypeVar("Case")
Result = TypeVar("Result")

CALL_FAILED = "call_failed"


@dataclass
class Candidate:
    question: Question
    pattern: Pattern | None
    language: str
    parts: Sequence[Part] = ()
    rewording: str = ""
    thorough: bool = False  # it gets every check, even after failing one
    searched: bool = False  # its evidence was found by search, so it is read with the text around it
    passed: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # by check: why
    unreadable: list[Evidence] = field(default_factory=list)  # evidence in which the reader found no answer

    def record(self, check: str, ok: bool, reason: str) -> None:
        if not self.is_open or check in self.failures:
            return
        if not ok:
            self.failures[check] = reason
            self.passed = [name for name in self.passed if name != check]
        elif check not in self.passed:
            self.passed.append(check)

    @property
    def is_open(self) -> bool:
        return self.thorough or not self.failures

    @property
    def is_multi_hop(self) -> bool:
        return bool(self.pattern and self.pattern.name == "multi_hop")

    def shown(self, lookup: Lookup, evidence: Sequence[Evidence] | None = None) -> tuple[str, ...]:
        """Evidence as a judge sees it: a passage for each section, under its topic."""
        spans = self.question.evidence if evidence is None else evidence
        if self.searched and (passages := lookup.around(spans)):
            return tuple(map(lookup.shown, passages))
        sections: dict[tuple[str, str], list[str]] = {}
        for span in spans:
            sections.setdefault((span.doc_id, lookup.topic(span)), []).append(span.quote)
        return tuple((f"{topic}\n\n" + "\n".join(quotes)).strip() for (_, topic), quotes in sections.items())

    @property
    def sources(self) -> list[list[Evidence]]:
        """Its evidence, document by document."""
        evidence = self.question.evidence
        return [
            [span for span in evidence if span.doc_id == name] for name in dict.fromkeys(s.doc_id for s in evidence)
        ]


def answers(
    ask: Callable[[Sequence[Case]], list[Result | Failure]], asked: Iterable[tuple[Candidate, Case]]
) -> Iterator[tuple[Candidate, Case, Result]]:
    """What the judge says of the candidates still open. A check that can't be made fails, under a cause of its own."""
    cases = [(candidate, case) for candidate, case in asked if candidate.is_open]
    results = ask([case for _, case in cases]) if cases else []
    for (candidate, case), result in zip(cases, results, strict=True):
        if isinstance(result, Failure):
            candidate.record(CALL_FAILED, False, result.reason)
        else:
            yield candidate, case, result
