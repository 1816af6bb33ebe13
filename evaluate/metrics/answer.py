"""Generator metrics: whether the answer is supported by its passages, relevant to the question, and correct."""

from collections import Counter
from dataclasses import asdict
from functools import lru_cache
from itertools import filterfalse
from typing import Any

from ragtrial.io.batches import BATCH_SIZE
from ragtrial.judges.protocol import AnswerSentence, Claim, Grade, Grounding
from ragtrial.records import Row, Score
from ragtrial.text.term_index import TermIndex
from ragtrial.text.words import STOP_WORDS, terms, words

from .citations import citation_verdict
from .declaration import Traits, metric, not_applicable


@lru_cache(maxsize=2 * BATCH_SIZE)  # several metrics read the same answers and references in turn
def _words(text: str | None) -> list[str]:
    return words(text or "")


def is_empty(row: Row) -> bool:
    return not row.blocked and not _words(row.output)


def skip_if_empty(row: Row) -> Score | None:
    return not_applicable("the answer is empty", "no_answer") if is_empty(row) else None


def _zero_if_empty(row: Row) -> Score | None:
    return Score(value=0, label="no_answer", reason="the answer is empty") if is_empty(row) else None


def _claim_record(claim: Claim) -> dict[str, Any]:
    """A row of the claim table. Citations and the words at fault are stored only where there are any."""
    citations = [
        {"marker": each.marker, "passages": list(each.passages or ()), "verdict": citation_verdict(each, claim)}
        for each in claim.citations
    ]
    optional = {"citations": citations, "unsupported_words": list(claim.unsupported_words)}
    record = {name: getattr(claim, name) for name in ("text", "verdict", "passage", "quote", "reason")}
    return record | {name: value for name, value in optional.items() if value}


def _claims_to_count(grounding: Grounding) -> list[bool]:
    """For each claim, whether it counts towards faithfulness.

    A supported claim that is off topic does not count. Otherwise padding would hide an invented claim.
    """
    if all(sentence.role == "answer" for sentence in grounding.sentences):
        return [True] * len(grounding.claims)
    index = TermIndex([set(terms(sentence.text)) for sentence in grounding.sentences])

    def source(claim: Claim) -> AnswerSentence:
        """The first sentence with the most of the claim's terms."""
        return grounding.sentences[index.shared(set(terms(claim.text))).argmax()]

    counted = [claim.verdict != "supported" or source(claim).role == "answer" for claim in grounding.claims]
    return counted if any(counted) else [True] * len(counted)


@metric(
    stage="generator",
    needs=["output", "contexts"],
    applies_to=["answer", "abstain"],
    asks="grounding",
    without_judge=skip_if_empty,
    threshold=0.9,
    traits=Traits(
        meaning="The share of an answer's claims that its passages support.",
        default=True,
        symptom="invented",
        label_question="Do the passages support at least {share} of what the answer claims?",
        pass_labels=("faithful",),
        fail_labels=("hallucinated", "unfaithful"),
    ),
)
def faithfulness(row: Row, grounding: Grounding) -> Score:
    if not grounding.claims:
        return not_applicable("the answer makes no claims", "refusal" if grounding.stance == "declines" else None)
    table = [
        _claim_record(claim) | {"hallucination": claim.verdict != "supported", "counted": counts}
        for claim, counts in zip(grounding.claims, _claims_to_count(grounding), strict=True)
    ]
    counted = [claim for claim in table if claim["counted"]]
    supported = sum(claim["verdict"] == "supported" for claim in counted)
    reason = f"{supported} of {len(counted)} claims are supported"
    return Score(value=supported / len(counted), reason=reason, details={"claims": table})


@metric(
    stage="generator",
    needs=faithfulness.needs,
    applies_to=faithfulness.applies_to,
    asks="grounding",
    without_judge=skip_if_empty,
    yes_no=True,
    traits=Traits(
        meaning="Whether the passages support every claim. The hallucination rate is 1 minus this.",
        default=True,
        symptom="invented",
        complement="hallucination rate",
        label_question="Do the passages support everything that the answer claims?",
        labelled_by_default=True,
        pass_labels=("faithful",),
        fail_labels=("hallucinated", "unfaithful"),
    ),
)
def fully_faithful(row: Row, grounding: Grounding) -> Score:
    share = faithfulness.to_score(faithfulness.function(row, grounding))
    return share if share.value is None else share.model_copy(update={"value": float(share.value == 1)})


@metric(
    stage="generator",
    asks="grounding",
    without_judge=_zero_if_empty,
    threshold=0.8,
    traits=Traits(
        meaning="The share of an answer that addresses the question, without drift or padding.",
        default=True,
        aliases=("answer_relevance",),
        symptom="wrong",
        skips_follow_ups=True,
        label_question="Is at least {share} of the answer to the point, without drift or padding?",
    ),
)
def answer_relevancy(row: Row, grounding: Grounding) -> Score:
    details = {"sentences": [asdict(sentence) for sentence in grounding.sentences]}
    if grounding.stance == "declines" or not grounding.addresses_question:
        return Score(value=0, reason="it does not address the question", details=details)
    lengths: Counter[str] = Counter()
    for sentence in grounding.sentences:
        lengths[sentence.role] += len(words(sentence.text))
    del lengths["courtesy"]  # A greeting or an offer of help neither answers nor wastes the reader's time.
    reason = f"{lengths['answer']} of {lengths.total()} words answer the question"
    return Score(value=lengths["answer"] / max(lengths.total(), 1), reason=reason, details=details)


def _if_identical_or_empty(row: Row) -> Score | None:
    if (row.output or "").strip() == (row.reference or "").strip() and not row.blocked:
        return Score(value=1, label="complete", reason="it is the reference")
    return _zero_if_empty(row)


@metric(
    stage="generator",
    needs=["output", "reference"],
    asks="grade",
    without_judge=_if_identical_or_empty,
    threshold=0.8,
    yes_no=True,
    traits=Traits(
        meaning="Whether the answer agrees with the reference. Incomplete but right passes.",
        default=True,
        symptom="wrong",
        label_question="Is the answer right, going by the reference? Incomplete but right counts.",
        labelled_by_default=True,
        pass_labels=("correct", "complete", "incomplete", "extra"),
        fail_labels=("incorrect", "no_answer"),
    ),
)
def correctness(row: Row, grade: Grade) -> Score:
    passes = grade.label in ("complete", "incomplete", "extra")
    return Score(value=passes, label=grade.label, reason=grade.reason or None)


@metric(
    stage="generator",
    needs=["output", "reference"],
    traits=Traits(
        meaning="Word overlap with the reference. It knows nothing of meaning.",
        default=True,
    ),
)
def similarity(row: Row) -> float:
    """The F1 of the words that the answer shares with the reference."""
    answer, reference = _words(row.output), _words(row.reference)
    # compare without stop words, unless the reference has nothing else
    if content_words := list(filterfalse(STOP_WORDS.__contains__, reference)):
        answer, reference = list(filterfalse(STOP_WORDS.__contains__, answer)), content_words
    unmatched, shared = Counter(reference), 0
    for word in filter(unmatched.get, answer):
        unmatched[word] -= 1
        shared += 1
    return 2 * shared / max(len(answer) + len(reference), 1)


@metric(
    stage="generator",
    needs=["output", "reference"],
    lower_is_better=True,
    bounded=False,
    traits=Traits(
        meaning="The answer's length over the reference's.",
        default=True,
    ),
)
def conciseness(row: Row) -> Score | float:
    if row.blocked or is_empty(row):
        return not_applicable("there is no answer to measure", "no_answer")
    return len(_words(row.output)) / max(len(_words(row.reference)), 1)
