"""What the models make of an answer and a reference that the rules can't compare."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

from ragtrial.judges.local.questions import as_statement, asked_part, is_yes_or_no
from ragtrial.judges.local.references import Overlap, found_in, new_keys
from ragtrial.judges.local.support import ENTAILMENT_MODEL, softmax
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import GradingCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.encoders import answer_spans, label_logits
from ragtrial.text.words import share_found, words

SPAN_READER = "distilbert/distilbert-base-cased-distilled-squad"
_STEP = "Grading answers"
_PHRASE_WORDS = 6
_ASKS_AMOUNT = re.compile(r"(?i)\bhow (?:many|much|long|old|far|soon|quickly)\b|\b(?:price|cost|fee|size|discount)\b")


@dataclass(frozen=True)
class Pairing:
    """A case, narrowed to the reference's closest alternative and the answer's sentences that bear on it."""

    case: GradingCase
    overlap: Overlap
    expected: str
    given: str

    @property
    def model_name(self) -> str:
        """A phrase is all answer, while a sentence also has words that a right answer can leave out."""
        return "grading_phrase" if is_phrase(self.case.question, self.expected) else "grading_sentence"


def is_phrase(question: str, text: str) -> bool:
    return len(words(text)) <= _PHRASE_WORDS and (share_found(question, text) < 0.5 or len(words(text)) < 4)


def implies_yes(asked: Sequence[tuple[str, str]], calls: Calls) -> list[bool | Failure]:
    """For each question and text, whether the text amounts to a yes."""
    pairs = [(text, as_statement(question, "")) for question, text in asked]
    found = label_logits(pairs, calls, _STEP, ENTAILMENT_MODEL)
    return [each if isinstance(each, Failure) else each["entailment"] > each["contradiction"] for each in found]


def features(pairings: Sequence[Pairing], calls: Calls) -> list[dict[str, float] | Failure]:
    """Entailment runs both ways, since a right answer may say more than the reference, or less."""
    pairs = []
    for each in pairings:
        given, expected = (_statement(each.case.question, text) for text in (each.given, each.expected))
        pairs += [(given, expected), (expected, given)]
    logits = label_logits(pairs, calls, _STEP, ENTAILMENT_MODEL)
    results: list[dict[str, float] | Failure] = []
    for each, forward, back, gist in zip(pairings, logits[::2], logits[1::2], _gists(pairings, calls), strict=True):
        if isinstance(forward, Failure):
            results.append(forward)
        elif isinstance(back, Failure):
            results.append(back)
        elif isinstance(gist, Failure):
            results.append(gist)
        else:
            results.append(_word_features(each, gist) | _entailment_features(forward, back))
    return results


def _statement(question: str, text: str) -> str:
    return as_statement(question, text) if is_phrase(question, text) else text


def _gists(pairings: Sequence[Pairing], calls: Calls) -> list[str | Failure]:
    """The words of each reference that answer the question. A reader picks them where an answer has only some."""
    asked = {
        index: (asked_part(each.case.question), each.expected)
        for index, each in enumerate(pairings)
        if each.model_name == "grading_sentence"
        and 0 < each.overlap.recall < 1
        and not is_yes_or_no(each.case.question)
    }
    picked = dict(zip(asked, answer_spans(list(asked.values()), calls, _STEP, SPAN_READER), strict=True))
    return [picked.get(index, each.expected) for index, each in enumerate(pairings)]


def _word_features(pairing: Pairing, gist: str) -> dict[str, float]:
    question = pairing.case.question
    said = new_keys(pairing.given, question)
    wanted = new_keys(gist, question)
    gist_recall = len(found_in(wanted, pairing.given)) / len(wanted) if wanted else pairing.overlap.recall
    precision = len(found_in(said, pairing.expected)) / max(len(said), 1)
    numbers = {each.value for each in wording(pairing.expected).quantities} - wording(question).values
    lacks_number = bool(numbers) and not numbers & wording(pairing.given).values
    return {
        "gist_recall": gist_recall,
        "any_found": pairing.overlap.loose_recall > 0,
        "precision": precision,
        "quotes_another_part": precision * (gist_recall == 0),
        "lacks_number": lacks_number,
        "lacks_amount": lacks_number and bool(_ASKS_AMOUNT.search(question)),
    }


def _entailment_features(forward: dict[str, float], back: dict[str, float]) -> dict[str, float]:
    ahead, behind = softmax(forward), softmax(back)
    return {
        "entails": ahead["entailment"],
        "entailed": behind["entailment"],
        "contradicted": behind["contradiction"],
        "log_entails": math.log(ahead["entailment"] + 1e-5),
        "log_contradicts": math.log(ahead["contradiction"] + 1e-5),
        "log_contradicted": math.log(behind["contradiction"] + 1e-5),
    }
