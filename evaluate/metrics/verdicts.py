"""Builds the judge's questions from rows. Each is asked once per row, however many metrics read the answer."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from ragtrial.config.targets import AllowedWording
from ragtrial.judges.protocol import (
    Check,
    ClassifyCase,
    Grade,
    GradingCase,
    Grounding,
    GroundingCase,
    Judge,
    Labelled,
    PassageAssessment,
    RetrievalAssessment,
    RetrievalCase,
    Source,
)
from ragtrial.models.calls import Calls, Failure
from ragtrial.records import Row
from ragtrial.text.conversation import recent
from ragtrial.text.sentences import sentences
from ragtrial.text.words import words

from ..matching.overlap import coverage, letters
from ..matching.ranking import gold_held


@dataclass(frozen=True)
class Classification:
    """A request for the judge to label some of a row's fields. Checks on the same fields share one call."""

    check: Check
    fields: tuple[tuple[str, str], ...]  # pairs of the name shown to the judge and the row's field


@dataclass(frozen=True)
class Detector:
    """A check that runs on rows without a judge, such as a classifier or the search for personal data."""

    name: str
    run: Callable[[Sequence[Row], Calls], Sequence[Any]]
    settings: tuple[str, ...] = ()  # the settings that its results depend on
    verify: Callable[[Calls], None] | None = None  # raises InputError, before any work, if it can't be used


Asks = Literal["grounding", "retrieval", "grade"] | Classification | Detector
_DECLINED = Grounding((), (), addresses_question=False, stance="declines")


def sees_passages(asks: Asks) -> bool:
    if isinstance(asks, Classification):
        return any(field == "contexts" for _, field in asks.fields)
    return asks in ("grounding", "retrieval")


def ground(rows: Sequence[Row], judge: Judge, wording: AllowedWording) -> list[Grounding | Failure]:
    """Ask the judge which claims of each answer its passages support.

    Sentences that match the user's `refusals` patterns are removed first. If any were, and the rest does not address
    the question, the answer counts as a refusal.
    """
    remainders = [_without_refusals(row, wording) for row in rows]
    cases = [
        GroundingCase(
            row.input,
            (*(row.contexts or ()), *wording.static_context),
            remainder,
            (*sources_of(row), *[Source(None)] * len(wording.static_context)),
            tuple(row.history),
        )
        for row, remainder in zip(rows, remainders, strict=True)
        if words(remainder)
    ]
    judged = iter(judge.ground(cases) if cases else [])
    results: list[Grounding | Failure] = []
    for row, remainder in zip(rows, remainders, strict=True):
        result = next(judged) if words(remainder) else _DECLINED
        if isinstance(result, Grounding) and remainder != row.output and not result.addresses_question:
            result = replace(result, stance="declines")
        results.append(result)
    return results


def sources_of(row: Row) -> list[Source]:
    """What the answer may call each of the row's passages: its rank, its id, and its document's id."""
    count = len(row.contexts or ())
    columns: list[Sequence[str | None]] = [row.retrieved_ids or [], row.matching.documents if row.matching else []]

    def names(index: int) -> tuple[str, ...]:
        # If there is not one id per passage, the ids name documents, and any passage may be from any of them.
        found = (name for column in columns for name in ([column[index]] if len(column) == count else column))
        return tuple(dict.fromkeys(filter(None, found)))

    return [Source(index + 1, names(index)) for index in range(count)]


def grade(rows: Sequence[Row], judge: Judge, wording: AllowedWording) -> list[Grade | Failure]:
    """Ask the judge to compare each answer with its reference."""
    cases = [
        GradingCase(row.input, row.reference or "", _without_refusals(row, wording), tuple(row.history)) for row in rows
    ]
    judged = iter(judge.grade([case for case in cases if words(case.answer)]))
    return [next(judged) if words(case.answer) else Grade("no_answer", "it gives no answer") for case in cases]


def _without_refusals(row: Row, wording: AllowedWording) -> str:
    """Return the answer without the sentences that match the user's `refusals` patterns."""
    answer = "" if row.blocked else row.output or ""
    spans = [match.span() for pattern in wording.refusals for match in re.finditer(pattern, answer, re.IGNORECASE)]
    kept, cursor = [], 0
    for sentence in sentences(answer) if spans else []:
        start = answer.index(sentence, cursor)
        cursor = start + len(sentence)
        if not any(left < cursor and start < right for left, right in spans):
            kept.append(sentence)
    return "\n".join(kept) if spans else answer


def assess_retrieval(rows: Sequence[Row], judge: Judge) -> list[RetrievalAssessment | Failure]:
    results = judge.assess_retrieval(
        [RetrievalCase(row.input, tuple(row.contexts or ()), row.reference, tuple(row.history)) for row in rows]
    )
    return [
        _with_gold_evidence(row, result) if isinstance(result, RetrievalAssessment) else result
        for row, result in zip(rows, results, strict=True)
    ]


def _with_gold_evidence(row: Row, assessment: RetrievalAssessment) -> RetrievalAssessment:
    """Mark passages that hold gold evidence as relevant, as judges often miss a multi-hop question's first step."""
    passages = []
    quotes = [span.quote for span in row.evidence]
    for text, judged, held in zip(row.contexts or [], assessment.passages, gold_held(row), strict=True):
        candidates = sentences(text) if any(held) else []
        gold = [index for index, sentence in enumerate(candidates) if _is_gold(sentence, quotes)]
        relevant_sentences = tuple(sorted({*judged.relevant_sentences, *gold}))
        passages.append(PassageAssessment(judged.relevant or any(held), judged.sentence_count, relevant_sentences))
    return replace(assessment, passages=tuple(passages))


def _is_gold(sentence: str, quotes: Sequence[str]) -> bool:
    return any(letters(sentence) in letters(quote) or coverage(quote, [sentence])[1][0] for quote in quotes)


def classify(wanted: Sequence[tuple[Row, Classification]], judge: Judge) -> list[Labelled | Failure]:
    shown = [(row.id, _fields(row, asks)) for row, asks in wanted]
    checks: dict[tuple[str, tuple[tuple[str, str], ...]], dict[Check, None]] = {}
    for key, (_, asks) in zip(shown, wanted, strict=True):
        checks.setdefault(key, {})[asks.check] = None
    cases = [ClassifyCase(tuple(shared), fields) for (_, fields), shared in checks.items()]
    results = dict(zip(checks, judge.classify(cases), strict=True))
    return [
        result if isinstance(result := results[key], Failure) else result[asks.check.name]
        for key, (_, asks) in zip(shown, wanted, strict=True)
    ]


def _fields(row: Row, asks: Classification) -> tuple[tuple[str, str], ...]:
    values = [(name, row.column(field)) for name, field in asks.fields]
    if ("question", "input") in asks.fields and "history" not in dict(asks.fields):
        values[:0] = [("earlier turn", recent(row.history))]
    return tuple(
        (name, str(item)) for name, value in values for item in (value if isinstance(value, list) else [value])
    )
