"""Whether an answer agrees with the reference. Rules settle the clear cases, and an entailment model the rest."""

import re
from collections.abc import Sequence
from dataclasses import replace

from ragtrial.judges.answer import read_answer
from ragtrial.judges.local.agreement import Pairing, features, implies_yes, is_phrase
from ragtrial.judges.local.claims import Answer, read_claims
from ragtrial.judges.local.conflicts import conflict, same_choice, yes_or_no
from ragtrial.judges.local.figures import with_figures_of
from ragtrial.judges.local.logistic import fitted
from ragtrial.judges.local.questions import is_yes_or_no
from ragtrial.judges.local.references import alternatives, excerpt, keys, new_keys, overlap
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import Grade, GradingCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import words

_WHOLE_REFERENCE = 500  # characters; of a longer one, the model reads the sentences that the answer touches
_COVERS = 0.8
_EXTRA_KEYS = 3
_ASKS_ONE_THING = re.compile(r"(?i)\b(?:who|whom|when|where|which|how (?:many|much|long|often))\b")


def grade(cases: Sequence[GradingCase], calls: Calls) -> list[Grade | Failure]:
    outcomes = settle(cases, calls)
    readings = iter(features([each for each in outcomes if isinstance(each, Pairing)], calls))
    return [_weigh(each, next(readings)) if isinstance(each, Pairing) else each for each in outcomes]


def settle(cases: Sequence[GradingCase], calls: Calls) -> list[Grade | Failure | Pairing]:
    """A grade where rules can give one, and otherwise what the entailment model is to read."""
    cases = [replace(case, answer=with_figures_of(case.reference, case.question, case.answer)) for case in cases]
    answers = read_claims([(case.question, read_answer(case.answer)) for case in cases], calls)
    if isinstance(answers, Failure):
        return [answers] * len(cases)
    outcomes: list[Grade | Failure | Pairing] = list(map(_by_rules, cases, answers))
    polar = {index: each for index, each in enumerate(outcomes) if isinstance(each, Pairing) and _is_polar(each.case)}
    for index, outcome in zip(polar, _by_yes_or_no(list(polar.values()), calls), strict=True):
        outcomes[index] = outcome
    return outcomes


def _by_rules(case: GradingCase, answer: Answer) -> Grade | Pairing:
    accepted = alternatives(case.reference)
    if _bare(case.answer) and _bare(case.answer) in map(_bare, [case.reference, *accepted]):
        return Grade("complete", "It is the reference.")
    said = "\n\n".join(
        each.part.text for each in answer.sentences if each.assertions or each.part.kind in ("code", "link")
    )
    if answer.stance == "declines" and not _answers_anyway(case, accepted, answer):
        return Grade("no_answer", "It declines." if case.answer.strip() else "It is empty.")
    overlaps = [overlap(case.question, each, case.answer) for each in accepted]
    best = max(overlaps, key=lambda each: (each.recall == 1, each.recall + each.loose_recall))
    reference = best.reference
    expected = reference if len(reference) <= _WHOLE_REFERENCE else excerpt(reference, case.question, case.answer)
    pairing = Pairing(case, best, expected, excerpt(said or case.answer, case.question, reference))
    if changed := conflict(case.question, expected, pairing.given):
        return Grade("incorrect", changed)
    if _is_polar(case):
        return pairing
    if (agrees := same_choice(case.question, expected, pairing.given)) is not None:
        only_picks = not new_keys(reference, case.question)
        return _passed(pairing, entails=only_picks) if agrees else Grade("incorrect", "It picks the other option.")
    if best.recall == 1 and is_phrase(case.question, reference) and _quotes(pairing):
        return _passed(pairing)
    if _is_the_bare_figure(pairing):
        return _passed(pairing)
    if not new_keys(case.answer, case.question) and new_keys(reference, case.question) and _only_echoes(case):
        return Grade("incorrect", "It only repeats the question.")
    return pairing


def _answers_anyway(case: GradingCase, accepted: Sequence[str], answer: Answer) -> bool:
    """Whether what reads as a refusal goes on to give the reference."""
    said = " ".join(assertion.text for each in answer.sentences for assertion in each.assertions)
    return any(new_keys(each, case.question) and overlap(case.question, each, said).recall == 1 for each in accepted)


def _bare(text: str) -> str:
    return " ".join(text.casefold().split()).rstrip(".!。")


def _quotes(pairing: Pairing) -> bool:
    """Whether the answer has the reference's words in their order, and neither negates them nor only echoes them."""
    expected, given = (f" {' '.join(words(text))} " for text in (pairing.expected, pairing.given))
    in_order = len(words(expected)) == 1 or expected.removeprefix(" the") in given
    same_sign = wording(pairing.expected).negated == wording(pairing.given).negated
    return in_order and same_sign and bool(new_keys(pairing.expected, pairing.case.question))


def _is_the_bare_figure(pairing: Pairing) -> bool:
    """Such as "16:00" for "It closes at 4 pm", which the entailment model would take for another number."""
    said = wording(pairing.given)
    bare = len(said.quantities) == len(words(pairing.given)) == 1
    return bare and pairing.overlap.recall == 1 and not wording(pairing.expected).negated


def _only_echoes(case: GradingCase) -> bool:
    """A question that offers a choice, or asks for a yes, can be answered in its own words."""
    return not is_yes_or_no(case.question) and not {"or", "which"} & set(words(case.question))


def _is_polar(case: GradingCase) -> bool:
    if yes_or_no(case.reference) is not None:
        return True
    return is_yes_or_no(case.question) and yes_or_no(case.answer) is not None


def _by_yes_or_no(pairings: Sequence[Pairing], calls: Calls) -> list[Grade | Failure | Pairing]:
    """One of the two texts opens with a yes or a no. Where the other doesn't, a model says which it amounts to."""
    unstated = {
        index: (each.case.question, each.expected if yes_or_no(each.case.reference) is None else each.given)
        for index, each in enumerate(pairings)
        if None in (yes_or_no(each.case.reference), yes_or_no(each.case.answer))
    }
    implied = dict(zip(unstated, implies_yes(list(unstated.values()), calls), strict=True))
    return [_polar_grade(each, implied.get(index, False)) for index, each in enumerate(pairings)]


def _polar_grade(pairing: Pairing, implied: bool | Failure) -> Grade | Failure | Pairing:
    if isinstance(implied, Failure):
        return implied
    case = pairing.case
    expected, given = yes_or_no(case.reference), yes_or_no(case.answer)
    if (implied if expected is None else expected) != (implied if given is None else given):
        return Grade("incorrect", "It says yes where the reference says no, or the reverse.")
    # The model must say one or the other even of an answer that is about something else.
    about = wording(pairing.given).keys
    on_topic = not about or about & (keys(case.question) | keys(case.reference)) or len(words(pairing.given)) <= 3
    return _passed(pairing) if given is not None or on_topic else pairing


def _weigh(pairing: Pairing, reading: dict[str, float] | Failure) -> Grade | Failure:
    if isinstance(reading, Failure):
        return reading
    if reading["quotes_another_part"] == 1 and _has_one_answer(pairing):
        return Grade("incorrect", "It gives a part of the reference that was not asked for.")
    model = fitted(pairing.model_name)
    if model.probability(reading) < model.threshold:
        return Grade("incorrect", "It does not agree with the reference.")
    return _passed(pairing, entails=reading["entails"] > 0.5 and pairing.expected == pairing.overlap.reference)


def _has_one_answer(pairing: Pairing) -> bool:
    return bool(_ASKS_ONE_THING.search(pairing.case.question)) and not {"and", "or"} & set(words(pairing.expected))


def _passed(pairing: Pairing, *, entails: bool = False) -> Grade:
    case = pairing.case
    if pairing.overlap.loose_recall < _COVERS and not entails:
        return Grade("incomplete", "It agrees with the reference, but leaves part of it out.")
    added = new_keys(case.answer, case.question) - keys(case.reference)
    reworded = new_keys(pairing.expected, case.question) - keys(case.answer)
    if len(added) - len(reworded) >= _EXTRA_KEYS:
        return Grade("extra", "It agrees with the reference, and adds more.")
    return Grade("complete", "It agrees with the reference.")
