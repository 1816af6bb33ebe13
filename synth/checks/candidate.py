"""A question on its way through the checks."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from ragtrial.models.calls import Failure
from ragtrial.records import Evidence, Question

from ..evidence.search import Lookup
from ..patterns.declaration import Pattern

Case = TypeVar("Case")
Result = TypeVar("Result")

CALL_FAILED = "call_failed"


@dataclass(eq=False)
class Candidate:
    question: Question
    pattern: Pattern | None
    language: str
    rewording: str = ""  # other words in which to search for its answer
    is_draft: bool = False  # A model has just written it.
    is_off_topic: bool = False
    any_wording: bool = False  # A real user sent it, so it may be vague, or fit no pattern.
    thorough: bool = False  # It gets every check, even after failing one.
    searched: bool = False  # Its evidence was found by search, so it is read with the text around it.
    passed: list[str] = field(default_factory=list)
    failures: dict[str, str] = field(default_factory=dict)  # the reason, by check
    alternatives: list[Evidence] = field(default_factory=list)  # other passages that were found to give its answer

    def record(self, check: str, ok: bool, reason: str) -> None:
        if not self.is_open or check in self.failures:
            return
        if not ok:
            self.failures[check] = reason
            self.passed = [name for name in self.passed if name != check]
        elif check not in self.passed:
            self.passed.append(check)

    def verified(self) -> Question:
        """The question, with what the checks found."""
        return self.question.model_copy(update={"checks": self.passed, "alternatives": self.alternatives})

    @property
    def first_failure(self) -> tuple[str, str]:
        return next(iter(self.failures.items()))

    @property
    def is_open(self) -> bool:
        return self.thorough or not self.failures

    @property
    def needs_several_documents(self) -> bool:
        return bool(self.pattern and self.pattern.several_documents)

    def shown(self, lookup: Lookup, evidence: Sequence[Evidence] | None = None) -> tuple[str, ...]:
        """Evidence as a judge sees it: a passage for each section, under the same headings that the writer saw."""
        spans = self.question.evidence if evidence is None else evidence
        if self.searched and (passages := lookup.around(spans)):
            return tuple(map(lookup.shown, passages))
        sections: dict[tuple[str, str], list[str]] = {}
        for span in spans:
            sections.setdefault((span.doc_id, lookup.topic(span)), []).append(span.quote)
        return tuple((f"{topic}\n\n" + "\n".join(quotes)).strip() for (_, topic), quotes in sections.items())

    def with_each_left_out(self, lookup: Lookup) -> list[tuple[str, ...]]:
        """The evidence as shown, without each of its documents in turn. Nothing, unless it must need them all."""
        evidence, names = self.question.evidence, self.question.relevant_ids
        if not self.needs_several_documents or len(names) < 2:
            return []
        return [self.shown(lookup, [span for span in evidence if span.doc_id != name]) for name in names]


def answers(
    ask: Callable[[Sequence[Case]], Sequence[Result | Failure]], asked: Iterable[tuple[Candidate, Case]]
) -> Iterator[tuple[Candidate, Case, Result]]:
    """What a judge says of the candidates still open. A check that can't be made fails, under a cause of its own."""
    cases = [(candidate, case) for candidate, case in asked if candidate.is_open]
    results = ask([case for _, case in cases]) if cases else []
    for (candidate, case), result in zip(cases, results, strict=True):
        if isinstance(result, Failure):
            candidate.record(CALL_FAILED, False, result.reason)
        else:
            yield candidate, case, result
