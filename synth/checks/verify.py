"""The checks that generated questions get, for questions from anywhere."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ragtrial.judges.protocol import Judge
from ragtrial.records import Question
from ragtrial.text.words import plain

from ..evidence import locate
from ..evidence.pool import Pool
from ..patterns import PATTERNS
from ..patterns.adversarial import as_asked
from . import CALL_FAILED, Asked, Candidate, check_by_judge, check_wording


@dataclass(frozen=True)
class Verified:
    question: Question  # with its evidence, its alternatives, and the checks that it passed
    failures: Mapping[str, str]  # by check: why

    @property
    def passed(self) -> bool | None:
        """None where a call failed and nothing else did."""
        return None if list(self.failures) == [CALL_FAILED] else not self.failures

    @property
    def reasons(self) -> list[str]:
        return [f"{check}: {reason}" for check, reason in self.failures.items()]

    @property
    def doubt(self) -> str:
        """Why a person must look at the question; empty if nobody must."""
        return "; ".join(plain(reason).rstrip(".") for reason in self.reasons)


def verify(
    questions: Sequence[Question],
    pool: Pool,
    judge: Judge,
    *,
    wording: bool = True,
    sources: Mapping[str, Sequence[str]] | None = None,
) -> list[Verified]:
    """Every check for every question. Without `wording`, only whether the documents bear it out.

    Evidence whose offsets are out of date is looked for by its quote, then in `sources` (the texts that each question
    was written from, by id), and then by search.
    """
    candidates = [_candidate(question, (sources or {}).get(question.id, ()), pool) for question in questions]
    asked = Asked()
    for candidate in candidates:
        candidate.any_wording = not wording
        if wording:
            check_wording(candidate)
            asked.check(candidate)
            asked.add(candidate.question.input)
    check_by_judge(candidates, pool, judge)
    return [
        Verified(each.verified().model_copy(update={"input": question.input}), each.failures)
        for question, each in zip(questions, candidates, strict=True)
    ]


def _candidate(question: Question, sources: Sequence[str], pool: Pool) -> Candidate:
    lookup, asked = pool.lookup, as_asked(question)
    evidence, by_search = [], False
    if question.expected != "abstain":
        for span in question.evidence:
            evidence += [span] if locate.stands(span, lookup) else locate.quoted(span.quote, lookup)
        evidence = evidence or [span for text in sources for span in locate.quoted(text, lookup)]
        if by_search := not evidence:
            evidence = locate.searched(asked, question.reference or "", question.relevant_ids, lookup)
    placed = locate.with_evidence(question.model_copy(update={"input": asked}), list(dict.fromkeys(evidence)), lookup)
    language = pool.language(evidence[0].doc_id if evidence else pool.sampled[0].doc_id)
    pattern = PATTERNS.get(question.pattern or "")
    candidate = Candidate(placed, pattern, language, thorough=True, searched=by_search)
    candidate.is_off_topic = "off_topic" in question.tags
    if question.expected != "abstain":
        candidate.record("evidence_found", bool(evidence), "no passage of the documents has a word of it")
    return candidate
