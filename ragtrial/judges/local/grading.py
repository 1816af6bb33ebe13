"""Whether an answer agrees with the reference."""

from collections.abc import Sequence

from ragtrial.judges.local.refusal import declines
from ragtrial.judges.protocol import Grade, GradingCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.text import sentences, terms


def grade(cases: Sequence[GradingCase], calls: Calls) -> list[Grade | Failure]:
    return [_grade(case) for case in cases]


def _grade(case: GradingCase) -> Grade:
    if case.answer.strip() == case.reference.strip():
        return Grade("complete")
    if all(map(declines, sentences(case.answer))):
        return Grade("no_answer")
    wanted, given = (set(terms(text)) - set(terms(case.question)) for text in (case.reference, case.answer))
    if wanted <= given:
        return Grade("complete")
    return Grade("incomplete" if 2 * len(wanted & given) >= min(len(wanted), len(given)) > 0 else "incorrect")
