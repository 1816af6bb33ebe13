"""Which of the passages that a claim cites support it."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache

from ragtrial.judges.local.claims import Assertion
from ragtrial.judges.local.evidence import Evidence
from ragtrial.judges.local.support import Inquiry
from ragtrial.judges.local.verdicts import verdicts
from ragtrial.judges.protocol import Claim, Grounding, GroundingCase, cited_passages
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import terms

_SUPPLIED_TERMS = 2


def with_cited_support(
    cases: Sequence[GroundingCase],
    groundings: Sequence[Grounding | Failure],
    assertions: Sequence[Mapping[str, Assertion]],
    calls: Calls,
    checker: str | None,
) -> list[Grounding | Failure]:
    """The groundings, with each supported claim checked against each passage that it cites.

    `assertions` holds, for each case, what was checked for each claim's text.
    """
    evidence = cache(lambda passage: Evidence([passage]))
    doubts = [
        [(claim, index) for claim in grounding.claims if claim.text in own for index in _doubtful(claim, case)]
        if isinstance(grounding, Grounding)
        else []
        for case, grounding, own in zip(cases, groundings, assertions, strict=True)
    ]
    groups = [
        [Inquiry(own[claim.text], case.question, evidence(case.passages[index]), len(own)) for claim, index in asked]
        for case, own, asked in zip(cases, assertions, doubts, strict=True)
    ]
    results: list[Grounding | Failure] = []
    for grounding, asked, judged in zip(groundings, doubts, verdicts(groups, calls, checker), strict=True):
        if isinstance(grounding, Failure) or isinstance(judged, Failure):
            results.append(judged if isinstance(judged, Failure) else grounding)
            continue
        refuted = {pair for pair, alone in zip(asked, judged, strict=True) if alone.verdict != "supported"}
        claims = (
            replace(claim, cited_support=tuple(i for i in cited_passages(claim.citations) if (claim, i) not in refuted))
            if claim.verdict == "supported"
            else claim
            for claim in grounding.claims
        )
        results.append(replace(grounding, claims=tuple(claims)))
    return results


def _doubtful(claim: Claim, case: GroundingCase) -> list[int]:
    """The cited passages that must support the claim alone.

    The one that the claim was found in need not. Nor need another that, cited with it, supplies words that it lacks:
    the claim then rests on both.
    """
    cited = cited_passages(claim.citations) if claim.verdict == "supported" else []
    if claim.passage is None or claim.passage not in cited:
        return cited
    lacking = set(terms(claim.text)).difference(terms(case.passages[claim.passage]))
    others = (index for index in cited if index != claim.passage)
    return [index for index in others if len(lacking.intersection(terms(case.passages[index]))) < _SUPPLIED_TERMS]
