"""A verdict on each claim, from a trained adapter on an entailment model. A larger model rereads the close calls."""

import json
import math
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from ragtrial.judges.local.adapter import WEIGHTS, Adapter, Input
from ragtrial.judges.local.claims import Assertion
from ragtrial.judges.local.evidence import Evidence, Excerpt, premise
from ragtrial.judges.local.meaning import meanings
from ragtrial.judges.local.mismatches import find_conflict
from ragtrial.judges.local.wording import spoken, wording
from ragtrial.judges.protocol import Claim
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.encoders import label_logits
from ragtrial.text.words import Span

ENTAILMENT_MODEL = "MoritzLaurer/DeBERTa-v3-base-mnli-fever-anli"
SECOND_READER = "MoritzLaurer/DeBERTa-v3-large-mnli-fever-anli-ling-wanli"
SUPPORT = Adapter(
    "support",
    ENTAILMENT_MODEL,
    "AutoModelForSequenceClassification",
    layers=(4, 6, 8, 10, 12),
    labels=("supported", "unsupported"),
)
STEP = "Checking claims"
_SAME_SUBJECT = 0.4  # the share of a claim's words that its premise needs, to contradict it
_SAME_SUBJECT_FOR_NO = 0.7  # more, since the models take silence for a "No"
_WORDS_SHOWN = 4
_MOST_CLAIMS = 8  # that raise the threshold, so that length can't hide an invention


@dataclass(frozen=True)
class Inquiry:
    assertion: Assertion
    question: str
    evidence: Evidence
    claims: int = 1  # how many its answer makes


@dataclass(frozen=True)
class Comparison:
    """A claim beside the excerpts that bear on it, as the models read them."""

    excerpts: Sequence[Excerpt]  # the closest first
    premise: str
    claim: str
    # The claim's words that the premise lacks.
    nowhere: list[Span]
    only_in_question: list[Span]
    elsewhere: list[Span]  # in other excerpts
    new_numbers: list[Span]

    @property
    def in_record(self) -> bool:
        return self.excerpts[0].in_record

    @property
    def input(self) -> Input:
        return (self.premise, self.claim), (self.nowhere, self.only_in_question, self.elsewhere, self.new_numbers)


@dataclass(frozen=True)
class Reading:
    doubt: float  # the log-odds that the claim is unsupported, before the threshold
    contradicted: float  # a probability


@dataclass(frozen=True)
class Cascade:
    """When the second reader is asked, how much it counts, and the bar. benchmarks/train_support.py writes these."""

    lowest: float
    highest: float
    weight: float
    threshold: float  # for an answer's only claim
    per_doubling: float  # each claim risks a false alarm, so more claims need more doubt
    for_records: float  # a description of a record sums up many fields, of which the models see a few

    def is_close(self, doubt: float, in_record: bool) -> bool:
        """The second reader has not learned to read records."""
        return self.lowest < doubt < self.highest and not in_record

    def bar(self, claims: int, in_record: bool) -> float:
        return self.threshold + self.per_doubling * math.log2(min(claims, _MOST_CLAIMS)) + self.for_records * in_record

    def combined(self, doubt: float, second: Mapping[str, float]) -> float:
        against = math.log(math.exp(second["neutral"]) + math.exp(second["contradiction"]))
        return doubt + self.weight * (against - second["entailment"])


@cache
def cascade() -> Cascade:
    return Cascade(**json.loads((WEIGHTS / "support.json").read_text(encoding="utf-8")))


def softmax(logits: Mapping[str, float]) -> dict[str, float]:
    powers = {label: math.exp(logit - max(logits.values())) for label, logit in logits.items()}
    return {label: power / sum(powers.values()) for label, power in powers.items()}


def check(inquiries: Sequence[Inquiry], calls: Calls) -> list[Claim | Failure]:
    comparisons = compare(inquiries, calls)
    if isinstance(comparisons, Failure):
        return [comparisons] * len(inquiries)
    return [
        reading if isinstance(reading, Failure) else _verdict(inquiry, comparison, reading)
        for inquiry, comparison, reading in zip(
            inquiries, comparisons, _read(inquiries, comparisons, calls), strict=True
        )
    ]


def compare(inquiries: Sequence[Inquiry], calls: Calls) -> list[Comparison] | Failure:
    excerpts = {each.evidence: [excerpt.text for excerpt in each.evidence.excerpts] for each in inquiries}
    statements = [each.assertion.statement for each in inquiries]
    known = meanings([*statements, *(text for texts in excerpts.values() for text in texts)], calls)
    if isinstance(known, Failure):
        return known
    return [
        _compared(each, each.evidence.bearing_on(statement, known.similarities(statement, excerpts[each.evidence])))
        for each, statement in zip(inquiries, statements, strict=True)
    ]


def _compared(inquiry: Inquiry, excerpts: Sequence[Excerpt]) -> Comparison:
    shown, claim = spoken(premise(excerpts)), spoken(inquiry.assertion.statement)
    comparison = Comparison(excerpts, shown, claim, [], [], [], [])
    evidence, asked = inquiry.evidence, wording(inquiry.question)
    for word in re.finditer(r"[^\W\d_]+", claim):
        for key in wording(word[0]).stems - wording(shown).stems:
            if key in evidence.stems or key in evidence.compounds:
                comparison.elsewhere.append(word.span())
            else:
                (comparison.only_in_question if key in asked.stems else comparison.nowhere).append(word.span())
    for number in wording(claim).quantities:
        if number.value not in evidence.values | asked.values and (at := claim.casefold().find(number.written)) >= 0:
            comparison.new_numbers.append((at, at + len(number.written)))
    return comparison


def _read(inquiries: Sequence[Inquiry], comparisons: Sequence[Comparison], calls: Calls) -> Iterator[Reading | Failure]:
    firsts = SUPPORT.read([each.input for each in comparisons], calls, STEP)
    doubts = {n: each["unsupported"] - each["supported"] for n, each in enumerate(firsts) if isinstance(each, dict)}
    # The adapter is not trained to tell a contradiction from silence, which is what a "No" depends on.
    close = [
        n
        for n, doubt in doubts.items()
        if cascade().is_close(doubt, comparisons[n].in_record) or inquiries[n].assertion.denied
    ]
    pairs = [(comparisons[n].premise, comparisons[n].claim) for n in close]
    seconds = dict(zip(close, label_logits(pairs, calls, "Rechecking claims", SECOND_READER), strict=True))
    for n, first in enumerate(firsts):
        logits = seconds.get(n, first)
        if isinstance(logits, Failure):
            yield logits
        else:
            shares = softmax({label: logits[label] for label in ("entailment", "neutral", "contradiction")})
            yield Reading(cascade().combined(doubts[n], logits) if n in seconds else doubts[n], shares["contradiction"])


def _verdict(inquiry: Inquiry, comparison: Comparison, reading: Reading) -> Claim:
    assertion, closest = inquiry.assertion, comparison.excerpts[0]
    conflict = find_conflict(assertion.statement, f"{inquiry.question} {assertion.code}", inquiry.evidence)
    if conflict and (conflict.excerpt or closest.in_record):
        return conflict.claim(assertion)
    said = wording(comparison.claim).stems
    needed = _SAME_SUBJECT_FOR_NO if assertion.denied else _SAME_SUBJECT
    on_subject = len(said & wording(comparison.premise).stems) >= needed * len(said)
    holds = not conflict and reading.doubt < cascade().bar(inquiry.claims, comparison.in_record)
    fails = not holds and on_subject and reading.contradicted >= 0.5
    if assertion.denied:
        holds, fails = fails, holds
    if holds or fails:
        claim = Claim(assertion.text, "supported", closest.passage, closest.quote)
        return claim if holds else replace(claim, verdict="contradicted", reason="the passage says otherwise")
    if conflict:
        return conflict.claim(assertion)
    absent = dict.fromkeys(
        comparison.claim[start:end] for start, end in comparison.nowhere + comparison.only_in_question
    )
    reason = f"no passage mentions: {', '.join(list(absent)[:_WORDS_SHOWN])}" if absent else "no passage says this"
    return Claim(assertion.text, "unsupported", reason=reason, unsupported_words=tuple(absent))
