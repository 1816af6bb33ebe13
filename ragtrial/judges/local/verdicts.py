"""Verdicts on groups of claims: by rule where a rule is enough, and by the models for the rest."""

from collections.abc import Iterable, Sequence
from typing import TypeVar

from ragtrial.judges.local.checker import check_with
from ragtrial.judges.local.support import Inquiry, check
from ragtrial.judges.local.wording import Said, wording
from ragtrial.judges.protocol import Claim
from ragtrial.models.calls import Calls, Failure

Result = TypeVar("Result")


def verdicts(groups: Sequence[Sequence[Inquiry]], calls: Calls, checker: str | None) -> list[list[Claim] | Failure]:
    ruled = [[by_rule(inquiry) for inquiry in group] for group in groups]
    open_ones = [
        inquiry
        for group, claims in zip(groups, ruled, strict=True)
        for inquiry, claim in zip(group, claims, strict=True)
        if claim is None
    ]
    checked = iter(check_with(checker, open_ones, calls) if checker else check(open_ones, calls))
    return [all_or_failure([claim or next(checked) for claim in claims]) for claims in ruled]


def without_restatements(claims: Iterable[Claim]) -> tuple[Claim, ...]:
    """A supported claim counts once. Others all count, since "B beat A" has the same words as "A beat B"."""
    kept: list[Claim] = []
    earlier = Said()
    for claim in claims:
        if claim.verdict == "supported":
            if earlier.has(wording(claim.text)):
                continue
            earlier.add(wording(claim.text))
        kept.append(claim)
    return tuple(kept)


def by_rule(inquiry: Inquiry) -> Claim | None:
    text = inquiry.assertion.text
    if not inquiry.evidence.excerpts:
        return Claim(text, "unsupported", reason="there are no passages")
    for form in inquiry.assertion.verbatim_forms:
        if source := inquiry.evidence.verbatim(form):
            return Claim(text, "supported", source.passage, source.quote)
    return None


def all_or_failure(results: Iterable[Result | Failure]) -> list[Result] | Failure:
    values = []
    for result in results:
        if isinstance(result, Failure):
            return result
        values.append(result)
    return values
