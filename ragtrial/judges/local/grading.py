"""Grading an answer against its reference: exact values by code, and the rest by the correctness adapter."""

from collections.abc import Sequence
from dataclasses import replace

from ragtrial.judges.answer import read_answer
from ragtrial.judges.local.agreement import LONGEST_WHOLE, THRESHOLD, Agreement, Pairing, agreements
from ragtrial.judges.local.claims import Answer, read_claims
from ragtrial.judges.local.conflicts import conflict
from ragtrial.judges.local.figures import with_figures_of
from ragtrial.judges.local.questions import is_yes_or_no
from ragtrial.judges.local.references import alternatives, coverage, keys
from ragtrial.judges.protocol import Grade, GradingCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import words

_COVERS = 0.8
_EXTRA_KEYS = 3


def grade(cases: Sequence[GradingCase], calls: Calls) -> list[Grade | Failure]:
    paired = pair(cases, calls)
    if isinstance(paired, Failure):
        return [paired] * len(cases)
    outcomes = [(by_rule(each) or each) if isinstance(each, Pairing) else each for each in paired]
    read = agreements([each for each in outcomes if isinstance(each, Pairing)], calls)
    return [
        _graded(case, each, next(read)) if isinstance(each, Pairing) else each
        for case, each in zip(cases, outcomes, strict=True)
    ]


def pair(cases: Sequence[GradingCase], calls: Calls) -> list[Grade | Pairing] | Failure:
    """What each answer claims, beside the reference's closest alternative. A copy or a refusal is graded at once."""
    cases = [replace(case, answer=with_figures_of(case.reference, case.question, case.answer)) for case in cases]
    answers = read_claims([(case.question, read_answer(case.answer)) for case in cases], calls)
    return answers if isinstance(answers, Failure) else list(map(_paired, cases, answers))


def _paired(case: GradingCase, answer: Answer) -> Grade | Pairing:
    accepted = alternatives(case.reference)
    if _bare(case.answer) and _bare(case.answer) in map(_bare, [case.reference, *accepted]):
        return Grade("complete", "It is the reference.")
    telling = [each for each in answer.sentences if each.assertions or each.part.kind in ("code", "link")]
    said = "\n\n".join(each.part.text for each in telling) or case.answer
    reference = max(accepted, key=lambda each: coverage(case.question, each, said))
    if answer.stance == "declines":
        claimed = " ".join(assertion.text for each in telling for assertion in each.assertions)
        answers_anyway = keys(reference) - keys(case.question) and coverage(case.question, reference, claimed) == 1
        if not answers_anyway:
            return Grade("no_answer", "It declines." if case.answer.strip() else "It is empty.")
    return Pairing.of(case.question, reference, said)


def _bare(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!。")


def by_rule(pairing: Pairing) -> Grade | None:
    question = pairing.question
    if changed := conflict(question, pairing.expected, pairing.given):
        return Grade("incorrect", changed)
    # A question that offers a choice, or asks for a yes, can be answered in its own words.
    is_open = not is_yes_or_no(question) and not {"or", "which"} & set(words(question))
    if is_open and keys(pairing.given) <= keys(question) and keys(pairing.expected) - keys(question):
        return Grade("incorrect", "It only repeats the question.")
    return None


def _graded(case: GradingCase, pairing: Pairing, agreement: Agreement | Failure) -> Grade | Failure:
    if isinstance(agreement, Failure):
        return agreement
    if agreement.odds < THRESHOLD:
        return Grade("incorrect", "It does not agree with the reference.")
    covered = max(coverage(case.question, each, case.answer) for each in alternatives(case.reference))
    # Of a long reference the model read only a part, so it can't vouch for the whole.
    if covered < _COVERS and not (agreement.entails and len(case.reference) <= LONGEST_WHOLE):
        return Grade("incomplete", "It agrees with the reference, but leaves part of it out.")
    added = keys(case.answer) - keys(case.question) - keys(case.reference)
    reworded = keys(pairing.expected) - keys(case.question) - keys(case.answer)
    if len(added) - len(reworded) >= _EXTRA_KEYS:
        return Grade("extra", "It agrees with the reference, and adds more.")
    return Grade("complete", "It agrees with the reference.")
