"""Whether an answer addresses its question, and what each of its sentences is there for."""

import re
from collections.abc import Sequence
from typing import Literal

from ragtrial.judges.local.claims import Sentence
from ragtrial.judges.local.evidence import LEANS_BACK, Evidence
from ragtrial.judges.local.meaning import Meanings, meanings
from ragtrial.judges.local.ranking import relevances
from ragtrial.judges.local.verdicts import all_or_failure
from ragtrial.judges.local.wording import Said, wording
from ragtrial.judges.protocol import AnswerSentence
from ragtrial.models.calls import Calls, Failure

Roles = tuple[tuple[AnswerSentence, ...], bool]
Answer = tuple[str, Sequence[Sentence], Evidence]  # with its question and passages

_DISCLAIMER = re.compile(
    r"\bnot (?:a substitute for|(?:\w+ )?(?:legal|medical|financial|professional) advice)|\bI(?:'m| am) not an? "
    r"|\b(?:consult|seek)\b.{0,30}\b(?:professional|expert|lawyer|advis[eo]r)\b|\bfor informational purposes"
    r"|\b(?:information|answer|details|polic\w+|results) (?:\w+ )?(?:may|might|can) (?:vary|change|(?:not )?be\b)"
    r"|\b(?:always|please) (?:double-check|verify)\b|\bI (?:may|might|could) be wrong|\bmany factors to consider",
    re.IGNORECASE,
)
_CLOSE = 0.45  # a cosine that needs no second opinion
_ON_TOPIC = 0.3
_UNRELATED_LOGIT = -11.0  # where the reranker bottoms out
_COSINE_PER_LOGIT = 0.03


def roles(answers: Sequence[Answer], calls: Calls) -> list[Roles | Failure]:
    """Headings and list intros get no role: they neither answer nor waste the reader's time."""
    telling = [_telling(sentences, evidence) for _, sentences, evidence in answers]
    unsure = [
        [part.text for part in own if not _plainly_answers(question, part)]
        for (question, _, _), own in zip(answers, telling, strict=True)
    ]
    texts = [
        text
        for (question, _, _), own, open_ones in zip(answers, telling, unsure, strict=True)
        if open_ones
        for text in (question, *(part.text for part in own))
    ]
    known = meanings(texts, calls)
    if isinstance(known, Failure):
        return [
            known if open_ones else _assign(answer[1], own, {part.text for part in own})
            for answer, own, open_ones in zip(answers, telling, unsure, strict=True)
        ]
    # The sentence's source may name the subject where the sentence only says "it".
    pairs = [
        {
            text: [(question, text), (question, _source(text, evidence))]
            for text in open_ones
            if known.similarities(question, [text])[0] < _CLOSE
        }
        for (question, _, evidence), open_ones in zip(answers, unsure, strict=True)
    ]
    scores = relevances((pair for own in pairs for both in own.values() for pair in both), calls, "Reading answers")
    results: list[Roles | Failure] = []
    for (question, sentences, _), own, doubtful in zip(answers, telling, pairs, strict=True):
        logits = all_or_failure(scores[pair] for both in doubtful.values() for pair in both)
        if isinstance(logits, Failure):
            results.append(logits)
            continue
        on_topic = {part.text for part in own if part.text not in doubtful}
        for text, logit in zip(doubtful, map(max, logits[::2], logits[1::2]), strict=True):
            if known.similarities(question, [text])[0] + _COSINE_PER_LOGIT * (logit - _UNRELATED_LOGIT) >= _ON_TOPIC:
                on_topic.add(text)
        results.append(_assign(sentences, own, _with_continuations(own, on_topic, known)))
    return results


def _telling(sentences: Sequence[Sentence], evidence: Evidence) -> list[Sentence]:
    """The sentences that say something new. A warning that the passages give too is no needless disclaimer."""
    telling: list[Sentence] = []
    earlier = Said()
    for sentence in sentences:
        said = " ".join(assertion.statement for assertion in sentence.assertions)
        repeats = earlier.has(wording(said))
        disclaims = _DISCLAIMER.search(sentence.text) and _source(sentence.text, evidence) == sentence.text
        if said and not repeats and not (disclaims and not evidence.verbatim(sentence.text)):
            telling.append(sentence)
            earlier.add(wording(sentence.text))
    return telling


def _plainly_answers(question: str, sentence: Sentence) -> bool:
    asked = wording(question).stems
    shared = asked & wording(" ".join(assertion.text for assertion in sentence.assertions)).stems
    return not question.strip() or sentence.assertions[0].bare or len(shared) >= max(2, len(asked) / 2)


def _source(text: str, evidence: Evidence) -> str:
    """The excerpt that has most of a sentence's words; the sentence itself when none has half."""
    keys = wording(text).keys
    best = evidence.excerpts[evidence.index.shared(keys).argmax()] if evidence.excerpts else None
    return best.text if best and 2 * len(keys & best.wording.keys) >= len(keys) > 0 else text


def _with_continuations(telling: Sequence[Sentence], on_topic: set[str], known: Meanings) -> set[str]:
    """Adds what carries on from a sentence on topic: the next step of a list, an "It...", the other hop of two."""
    direct = [part.text for part in telling if part.text in on_topic]
    kept, follows = set(direct), False
    names = {name for text in direct for name in wording(text).names}
    stems = {stem for text in direct for stem in wording(text).stems}
    for part in telling if direct else ():
        if part.text not in kept and (
            part.listed
            or (follows and LEANS_BACK.match(part.text))
            or wording(part.text).names & stems
            or wording(part.text).stems & names
            or max(known.similarities(part.text, direct)) >= _CLOSE
        ):
            kept.add(part.text)
        follows = part.text in kept
    return kept


def _assign(sentences: Sequence[Sentence], telling: Sequence[Sentence], on_topic: set[str]) -> Roles:
    tells = set(telling)

    def role(sentence: Sentence) -> Literal["answer", "padding", "drift"]:
        if sentence not in tells:
            return "padding"
        return "answer" if sentence.text in on_topic else "drift"

    return tuple(AnswerSentence(part.text, role(part)) for part in sentences if not part.introduces), bool(on_topic)
