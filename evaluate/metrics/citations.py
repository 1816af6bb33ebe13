"""Metrics of an answer's citations. They reuse the judge's reply for faithfulness, so they cost no extra call."""

import re
from typing import Literal

from ragtrial.judges.answer import read_answer
from ragtrial.judges.protocol import Citation, Claim, Grounding
from ragtrial.records import Row, Score

from .declaration import Traits, metric, not_applicable
from .verdicts import sources_of

# dangling: it points at nothing. unknown: the passages have no ids or URLs to compare it with.
CitationVerdict = Literal["supports", "does_not_support", "dangling", "unknown"]

_MAY_CITE = re.compile(r"[\[(【<:]")  # Every style of citation has one of these.
_UNKNOWN = "the passages have no ids or URLs to match the citations with; add retrieved_ids"


def citations_in(row: Row) -> list[Citation]:
    """The distinct citations in the row's answer."""
    if row.contexts is None or not row.output or not _MAY_CITE.search(row.output):
        return []
    parts = read_answer(row.output, row.contexts, sources_of(row))
    return list(dict.fromkeys(citation for part in parts for citation in part.citations))


def citation_verdict(citation: Citation, claim: Claim) -> CitationVerdict:
    """What one of a claim's citations does for that claim."""
    if not citation.passages:
        return "unknown" if citation.passages is None else "dangling"
    return "supports" if set(citation.passages) & set(claim.cited_support) else "does_not_support"


def _cites(row: Row) -> bool:
    return bool(citations_in(row))


@metric(
    stage="generator",
    needs=["output", "contexts"],
    asks="grounding",
    without_judge=lambda row: None if _cites(row) else not_applicable("the answer cites nothing"),
    threshold=0.9,
    traits=Traits(
        meaning="The share of citations whose passage supports what it is cited for.",
        default=True,
        default_if=_cites,
        symptom="miscited",
        label_question="Do at least {share} of the citations point at a passage that supports their sentence?",
    ),
)
def citation_precision(row: Row, grounding: Grounding) -> Score:
    supports: dict[Citation, bool] = {}
    for claim in grounding.claims:
        for citation in claim.citations:
            supports[citation] = supports.get(citation) or citation_verdict(citation, claim) == "supports"
    verdicts = [(each.marker, right) for each, right in supports.items() if each.passages]
    # A citation that points at nothing is wrong even if its sentence makes no claim.
    verdicts += [(each.marker, False) for each in citations_in(row) if each.passages == ()]
    if not verdicts:
        return not_applicable(_UNKNOWN if supports else "no claim has a citation")
    wrong = [marker for marker, right in verdicts if not right]
    right = len(verdicts) - len(wrong)
    reason = f"{right} of {len(verdicts)} citations support their sentence"
    return Score(value=right / len(verdicts), reason=f"{reason}; wrong: {', '.join(wrong)}" if wrong else reason)


@metric(
    stage="generator",
    needs=["output", "contexts"],
    asks="grounding",
    traits=Traits(
        meaning="The share of claims that carry a citation which supports them.",
        default=True,
        default_if=_cites,
        symptom="miscited",
    ),
)
def citation_recall(row: Row, grounding: Grounding) -> Score:
    verdicts = [{citation_verdict(each, claim) for each in claim.citations} for claim in grounding.claims]
    if not verdicts:
        return not_applicable("the answer makes no claims")
    cited = ["supports" in found for found in verdicts if "supports" in found or "unknown" not in found]
    if not cited or set().union(*verdicts) == {"unknown"}:
        return not_applicable(_UNKNOWN)
    return Score(
        value=sum(cited) / len(cited), reason=f"{sum(cited)} of {len(cited)} claims have a supporting citation"
    )
