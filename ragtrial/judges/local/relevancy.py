"""Whether each sentence of an answer is to the point, drifts, or only pads."""

import re
from collections.abc import Iterator, Sequence

from ragtrial.judges.local.adapter import Adapter, Input
from ragtrial.judges.local.claims import Answer, Sentence
from ragtrial.judges.local.meaning import meanings
from ragtrial.judges.local.ranking import RERANKER
from ragtrial.judges.local.roles import MULTILINGUAL
from ragtrial.judges.local.verdicts import all_or_failure
from ragtrial.judges.local.wording import Said, wording
from ragtrial.judges.protocol import AnswerSentence, Role
from ragtrial.models.calls import Calls, Failure
from ragtrial.text.words import Span, stem, terms

DRIFT = Adapter("drift", RERANKER, "AutoModelForSequenceClassification", layers=(2, 4, 6), labels=("related", "drift"))
THRESHOLD = 0.5  # in log-odds; real answers drift less often than the training examples
_SIMILARITIES = (0.1, 0.2, 0.3, 0.45)  # the adapter is told which of these a sentence reaches with the question
_LONGEST_QUESTION = 400


def sentence_roles(answers: Sequence[Answer], calls: Calls) -> list[tuple[AnswerSentence, ...]] | Failure:
    """Headings and introductions get no role: they neither answer nor waste the reader's time."""
    telling = [_telling(answer.sentences) for answer in answers]
    texts = [(answer.question, [each.part.text for each in own]) for answer, own in zip(answers, telling, strict=True)]
    read = inputs(texts, calls)
    logits = read if isinstance(read, Failure) else all_or_failure(DRIFT.read(read, calls, "Looking for drift"))
    if isinstance(logits, Failure):
        return logits
    drifts = (each["drift"] - each["related"] >= THRESHOLD for each in logits)
    return [_assigned(answer, own, drifts) for answer, own in zip(answers, telling, strict=True)]


def inputs(answers: Sequence[tuple[str, Sequence[str]]], calls: Calls) -> list[Input] | Failure:
    """Each sentence, after its question, its answer's first sentence and the sentence before it."""
    known = meanings((text for question, texts in answers for text in (question, *texts)), calls, MULTILINGUAL)
    if isinstance(known, Failure):
        return known
    found: list[Input] = []
    for question, texts in answers:
        for n, (text, similarity) in enumerate(zip(texts, known.similarities(question, texts), strict=True)):
            before = " ".join([question[-_LONGEST_QUESTION:], *(texts[m] for m in sorted({0, n - 1}) if n)])
            close = ([(0, len(text))] if similarity >= each else [] for each in _SIMILARITIES)
            found.append(((before, text), [_shared(text, question), _shared(text, before), *close]))
    return found


def _shared(text: str, other: str) -> list[Span]:
    known = set(terms(other))
    return [word.span() for word in re.finditer(r"\w+", text) if stem(word[0].lower()) in known]


def _telling(sentences: Sequence[Sentence]) -> list[Sentence]:
    """The sentences that claim something new."""
    telling, earlier = [], Said()
    for sentence in sentences:
        said = " ".join(assertion.statement for assertion in sentence.assertions)
        if said and not earlier.has(wording(said)):
            telling.append(sentence)
            earlier.add(wording(sentence.part.text))
    return telling


def _assigned(answer: Answer, telling: Sequence[Sentence], drifts: Iterator[bool]) -> tuple[AnswerSentence, ...]:
    on_topic: dict[int, bool] = {}
    for sentence in telling:
        # A bare reply, an introduction and a list's item lean on what is around them, so their own words say little.
        leans = sentence.assertions[0].bare or sentence.part.kind == "introduction"
        leans = leans or (sentence.part.listed and any(on_topic.values()))
        on_topic[id(sentence)] = not next(drifts) or leans or not answer.question.strip()

    def role(sentence: Sentence) -> Role:
        if id(sentence) in on_topic:
            return "answer" if on_topic[id(sentence)] else "drift"
        if sentence.part.kind == "code":
            return "answer" if any(on_topic.values()) or not telling else "drift"
        return "courtesy" if sentence.is_courtesy else "padding"

    shown = (each for each in answer.sentences if each.assertions or each.part.kind not in ("heading", "introduction"))
    return tuple(AnswerSentence(each.part.written, role(each)) for each in shown)
