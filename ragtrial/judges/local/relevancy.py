"""Whether each sentence of an answer is to the point, drifts, or only pads."""

import math
from collections.abc import Sequence

from ragtrial.judges.local.claims import Answer, Sentence
from ragtrial.judges.local.evidence import LEANS_BACK
from ragtrial.judges.local.logistic import fitted
from ragtrial.judges.local.meaning import Meanings, meanings
from ragtrial.judges.local.roles import MULTILINGUAL
from ragtrial.judges.local.wording import Said, wording
from ragtrial.judges.protocol import AnswerSentence, Role
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import share_found

_NEIGHBOURS = 12  # sentences on each side that one may carry on from


def sentence_roles(answers: Sequence[Answer], calls: Calls) -> list[tuple[AnswerSentence, ...]] | Failure:
    """Headings and introductions get no role: they neither answer nor waste the reader's time."""
    telling = [_telling(answer.sentences) for answer in answers]
    texts = [answer.question for answer in answers] + [each.part.text for own in telling for each in own]
    known = meanings(texts, calls, MULTILINGUAL)
    if isinstance(known, Failure):
        return known
    return [_assigned(answer, own, known) for answer, own in zip(answers, telling, strict=True)]


def _telling(sentences: Sequence[Sentence]) -> list[Sentence]:
    """The sentences that claim something new."""
    telling, earlier = [], Said()
    for sentence in sentences:
        said = " ".join(assertion.statement for assertion in sentence.assertions)
        if said and not earlier.has(wording(said)):
            telling.append(sentence)
            earlier.add(wording(sentence.part.text))
    return telling


def _assigned(answer: Answer, telling: Sequence[Sentence], known: Meanings) -> tuple[AnswerSentence, ...]:
    model = fitted("drift")
    table = drift_features(answer.question, [each.part.text for each in telling], known)
    on_topic: dict[int, bool] = {}
    for sentence, features in zip(telling, table, strict=True):
        # A bare reply, an introduction and a list's item lean on what is around them, so their own words say little.
        leans = sentence.assertions[0].bare or sentence.part.kind == "introduction"
        leans = leans or (sentence.part.listed and any(on_topic.values()))
        on_topic[id(sentence)] = leans or not answer.question.strip() or model.probability(features) < model.threshold

    def role(sentence: Sentence) -> Role:
        if id(sentence) in on_topic:
            return "answer" if on_topic[id(sentence)] else "drift"
        if sentence.part.kind == "code":
            return "answer" if any(on_topic.values()) or not telling else "drift"
        return "courtesy" if sentence.is_courtesy else "padding"

    shown = (each for each in answer.sentences if each.assertions or each.part.kind not in ("heading", "introduction"))
    return tuple(AnswerSentence(each.part.written, role(each)) for each in shown)


def drift_features(question: str, texts: Sequence[str], known: Meanings) -> list[dict[str, float]]:
    """How close each text is to the question, directly and by way of the other texts."""
    direct = known.similarities(question, texts)
    table = []
    for index, text in enumerate(texts):
        others = [n for n in range(max(index - _NEIGHBOURS, 0), min(index + _NEIGHBOURS + 1, len(texts))) if n != index]
        between = known.similarities(text, [texts[n] for n in others])
        table.append(
            {
                "meaning": direct[index],
                "words": math.sqrt(share_found(question, text)),
                "meaning_via_another": max(
                    (min(direct[n], each) for n, each in zip(others, between, strict=True)), default=0
                ),
                "words_via_another": max(
                    (direct[n] * math.sqrt(share_found(text, texts[n])) for n in others), default=0
                ),
                "carries_on": direct[index - 1] if index and LEANS_BACK.match(text) else 0,
            }
        )
    return table
