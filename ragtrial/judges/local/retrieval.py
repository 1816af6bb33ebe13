"""Which passages and sentences bear on a question, and which facts of the reference they hold."""

from collections.abc import Mapping, Sequence

from ragtrial.judges.local.claims import read_answer
from ragtrial.judges.local.evidence import Evidence, readable_sentences
from ragtrial.judges.local.ranking import Pair, relevances
from ragtrial.judges.local.support import Inquiry
from ragtrial.judges.local.verdicts import all_or_failure, verdicts
from ragtrial.judges.protocol import Claim, Fact, PassageAssessment, RetrievalAssessment, RetrievalCase
from ragtrial.models.calls import Calls, Failure

_STEP = "Assessing passages"
_RELEVANT = -1.0  # the reranker's logit
_SENTENCE_MARGIN = 3.0  # a sentence this close to the passage's best one bears on the question too


def assess(cases: Sequence[RetrievalCase], calls: Calls, checker: str | None) -> list[RetrievalAssessment | Failure]:
    facts = verdicts([_inquiries(case) for case in cases], calls, checker)
    pairs = [
        (case.question, text)
        for case in cases
        for passage in case.passages
        for text in (" ".join(readable_sentences(passage)), *readable_sentences(passage))
    ]
    scores = relevances(pairs, calls, _STEP)
    results: list[RetrievalAssessment | Failure] = []
    for case, claims in zip(cases, facts, strict=True):
        if isinstance(claims, Failure):
            results.append(claims)
            continue
        passages = all_or_failure(_passage(case.question, passage, claims, scores) for passage in case.passages)
        found = tuple(
            Fact(c.text, c.verdict == "supported", c.passage if c.verdict == "supported" else None) for c in claims
        )
        results.append(passages if isinstance(passages, Failure) else RetrievalAssessment(tuple(passages), found))
    return results


def _inquiries(case: RetrievalCase) -> list[Inquiry]:
    evidence = Evidence(case.passages)
    reference = read_answer(case.question, case.reference or "")
    return [Inquiry(assertion, case.question, evidence) for sentence in reference for assertion in sentence.assertions]


def _passage(
    question: str, passage: str, claims: Sequence[Claim], scores: Mapping[Pair, float | Failure]
) -> PassageAssessment | Failure:
    texts = readable_sentences(passage)
    logits = all_or_failure(scores[question, text] for text in (" ".join(texts), *texts))
    if isinstance(logits, Failure):
        return logits
    holds_fact = any(c.verdict == "supported" and c.quote and c.quote in passage for c in claims)
    if not texts or not (holds_fact or max(logits) >= _RELEVANT):
        return PassageAssessment(False, len(texts), ())
    floor = max(logits[1:]) - _SENTENCE_MARGIN
    return PassageAssessment(True, len(texts), tuple(i for i, logit in enumerate(logits[1:]) if logit >= floor))
