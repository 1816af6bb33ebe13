"""Which passages and sentences bear on a question, and which facts of the reference they hold."""

import math
from collections.abc import Mapping, Sequence

from ragtrial.judges.answer import read_answer
from ragtrial.judges.local.claims import read_claims
from ragtrial.judges.local.evidence import LEANS_BACK, Evidence, readable_sentences
from ragtrial.judges.local.grounding import inquiries
from ragtrial.judges.local.questions import asked_part
from ragtrial.judges.local.ranking import Pair, relevances
from ragtrial.judges.local.usefulness import useful
from ragtrial.judges.local.verdicts import all_or_failure, verdicts, without_restatements
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import Claim, Fact, PassageAssessment, RetrievalAssessment, RetrievalCase
from ragtrial.models.calls import Calls, Failure

# In the reranker's logits.
_RELEVANT_BESIDE_ANSWER = 4.0  # without the reference's words, a passage is mostly only on the same topic
_RELEVANT_WITH_ANSWER = -6.0
_SENTENCE_MARGIN = 3.0  # a sentence this close to the passage's best one bears on the question too
_ANSWER_SHARE = 0.6


def assess(cases: Sequence[RetrievalCase], calls: Calls, checker: str | None) -> list[RetrievalAssessment | Failure]:
    references = read_claims([(case.question, read_answer(case.reference or "")) for case in cases], calls)
    if isinstance(references, Failure):
        return [references] * len(cases)
    groups = [inquiries(each, Evidence(case.passages)) for case, each in zip(cases, references, strict=True)]
    facts = verdicts(groups, calls, checker)
    pairs = ((asked_part(case.question), text) for case in cases for each in case.passages for text in _texts(each))
    scores = relevances(pairs, calls, "Assessing passages")
    unreferenced = (
        case for case, own in zip(cases, facts, strict=True) if isinstance(own, list) and not _answers(case, own)
    )
    helps = useful(
        ((case.question, each) for case in unreferenced for each in case.passages), calls, "Reading passages"
    )
    results: list[RetrievalAssessment | Failure] = []
    for case, claims in zip(cases, facts, strict=True):
        if isinstance(claims, Failure):
            results.append(claims)
            continue
        passages = all_or_failure(_assess_passage(case, passage, claims, scores, helps) for passage in case.passages)
        if isinstance(passages, Failure):
            results.append(passages)
        else:
            results.append(RetrievalAssessment(tuple(passages), tuple(map(_fact, without_restatements(claims)))))
    return results


def _fact(claim: Claim) -> Fact:
    return Fact(claim.text, True, claim.passage) if claim.verdict == "supported" else Fact(claim.text, False)


def _answers(case: RetrievalCase, facts: Sequence[Claim]) -> list[frozenset[str]]:
    """What each fact adds to the question; a plain "Yes" adds nothing."""
    return [keys for fact in facts if (keys := wording(fact.text).keys - wording(case.question).keys)]


def _texts(passage: str) -> list[str]:
    """The whole passage, then each of its sentences."""
    sentences = readable_sentences(passage)
    return [" ".join(sentences), *sentences] if sentences else []


def _assess_passage(
    case: RetrievalCase,
    passage: str,
    facts: Sequence[Claim],
    scores: Mapping[Pair, float | Failure],
    helps: Mapping[Pair, bool | Failure],
) -> PassageAssessment | Failure:
    texts = _texts(passage)
    logits = all_or_failure(scores[asked_part(case.question), text] for text in texts)
    if isinstance(logits, Failure):
        return logits
    sentences, own = texts[1:], logits[1:]
    answers = _answers(case, facts)
    stating = {
        index
        for index, text in enumerate(sentences)
        if any(len(keys & wording(text).keys) >= _ANSWER_SHARE * len(keys) for keys in answers)
    }
    quoted = any(fact.verdict == "supported" and fact.quote and fact.quote in passage for fact in facts)
    bar = _RELEVANT_WITH_ANSWER if stating else _RELEVANT_BESIDE_ANSWER
    fits = max(logits, default=-math.inf) >= bar if answers else helps[case.question, passage]
    if isinstance(fits, Failure):
        return fits
    if not sentences or not (quoted or fits or _is_a_hop(case, sentences)):
        return PassageAssessment(False, len(sentences), ())
    floor = max(own) - _SENTENCE_MARGIN
    chosen = stating | {index for index, logit in enumerate(own) if logit >= floor}
    # "It closes at five" needs the sentence that says what "it" is.
    chosen |= {index - 1 for index in stating if index and LEANS_BACK.match(sentences[index])}
    return PassageAssessment(True, len(sentences), tuple(sorted(chosen)))


def _is_a_hop(case: RetrievalCase, sentences: Sequence[str]) -> bool:
    """Whether a sentence ties words of the question to a name that another passage ties to the reference."""
    asked = wording(case.question).keys
    answer = wording(case.reference or "").keys - asked
    if not answer:
        return False
    others = (
        wording(text) for passage in case.passages for text in readable_sentences(passage) if text not in sentences
    )
    ends = [each for each in others if len(answer & each.keys) >= _ANSWER_SHARE * len(answer)]
    return any(
        (said.names | end.names) & said.stems & end.stems - asked and len(said.keys & asked - end.keys) >= 2
        for said in map(wording, sentences)
        for end in ends
    )
