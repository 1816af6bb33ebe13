"""Whether passages answer a question, and with what.

A reranker picks the likeliest stretches of text. Its score and a reader's confidence are weighed together by
coefficients that benchmarks/fit_reading.py fits.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

from ragtrial.judges.local import clauses
from ragtrial.judges.local.claims import Assertion
from ragtrial.judges.local.evidence import Evidence, readable_sentences
from ragtrial.judges.local.logistic import fitted
from ragtrial.judges.local.questions import as_statement, asked_part, is_yes_or_no
from ragtrial.judges.local.ranking import relevances
from ragtrial.judges.local.support import Inquiry, check, prompt
from ragtrial.judges.local.verdicts import all_or_failure
from ragtrial.judges.protocol import Answerability, AnswerableCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.local.reader import answers_to
from ragtrial.text.words import plain

_STEP = "Reading passages"
# In characters.
_WHOLE = 800
_WINDOW = 480
_HEADING = 120
_QUESTION = 400

_WINDOWS_READ = 2
# As logits.
_LEAST_RELEVANCE = -8.0
_RELEVANCE_GAP = 3.0
_SURE = 1.0
_NO = Answerability(False)


@dataclass(frozen=True)
class Reading:
    """What the models make of one stretch of text."""

    answer: str
    signals: dict[str, float]


def answerable(cases: Sequence[AnswerableCase], calls: Calls) -> list[Answerability | Failure]:
    polar = [case for case in cases if _is_polar(case.question)]
    others = [case for case in cases if not _is_polar(case.question)]
    results = dict(zip(polar, _yes_or_no(polar, calls), strict=True))
    for case, found in zip(others, readings(others, calls), strict=True):
        results[case] = found if isinstance(found, Failure) else _best(found)
    return [results[case] for case in cases]


def _best(found: Sequence[Reading]) -> Answerability:
    model = fitted("reading")
    probability, answer = max(((model.probability(each.signals), each.answer) for each in found), default=(0.0, ""))
    says_yes = probability >= model.threshold and bool(answer)
    return Answerability(says_yes, answer if says_yes else None, probability)


def _is_polar(question: str) -> bool:
    return is_yes_or_no(question) and not re.search(r"\bor\b|^\w+ you (?:tell|explain|say|list)\b", question)


def readings(cases: Sequence[AnswerableCase], calls: Calls) -> list[list[Reading] | Failure]:
    """For each case, those of its windows that may hold the answer."""
    pairs = [[(plain(case.question)[-_QUESTION:], window) for window in _windows(case.passages)] for case in cases]
    ranks = relevances(chain(*pairs), calls, _STEP)
    ranked: list[list[tuple[float, tuple[str, str]]]] = []
    found: list[list[Reading | Failure]] = []
    for own in pairs:
        logits = all_or_failure(ranks[pair] for pair in own)
        found.append([logits] if isinstance(logits, Failure) else [])
        best = [] if isinstance(logits, Failure) else sorted(zip(logits, own, strict=True), reverse=True)
        ranked.append([entry for entry in best if entry[0] >= max(_LEAST_RELEVANCE, best[0][0] - _RELEVANCE_GAP)])
    for turn in range(_WINDOWS_READ):  # reading is slow, so it stops at the first sure answer
        waiting = [number for number, own in enumerate(ranked) if own[turn:] and not any(map(_settles, found[number]))]
        for number, reading in zip(waiting, _read([ranked[number][turn] for number in waiting], calls), strict=True):
            found[number].append(reading)
    return [all_or_failure(own) for own in found]


def _settles(reading: Reading | Failure) -> bool:
    return isinstance(reading, Failure) or reading.signals["answers"] >= _SURE


def _read(ranked: Sequence[tuple[float, tuple[str, str]]], calls: Calls) -> Iterator[Reading | Failure]:
    prompts = [prompt("answerable").format(question=question, premise=window) for _, (question, window) in ranked]
    for (relevance, _), answer in zip(ranked, answers_to(prompts, calls, _STEP), strict=True):
        if isinstance(answer, Failure):
            yield answer
        else:
            odds = (1 - answer.declined + 1e-6) / (answer.declined + 1e-6)
            signals = {"relevance": relevance, "answers": math.log(odds)}
            yield Reading(answer.text, {name: max(-8.0, min(8.0, value)) for name, value in signals.items()})


def _windows(passages: Sequence[str]) -> list[str]:
    """All the text if it is short. Otherwise each passage in overlapping stretches, each under its heading."""
    texts = [
        [each if each[-1] in ".!?:" else f"{each}." for each in readable_sentences(passage) if each]
        for passage in sorted(passages)
    ]
    if len(whole := " ".join(chain(*texts))) <= _WHOLE:
        return [whole] if whole else []
    windows = []
    for passage, sentences in zip(sorted(passages), texts, strict=True):
        headed = len(sentences) > 1 and re.match(rf"[^\n]{{0,{_HEADING}}}[^.\n]\n\n", passage)
        heading, body = sentences[:1] if headed else [], sentences[1:] if headed else sentences
        pieces = [each[start:end] for each in body for start, end in clauses.windows(each, _WINDOW, _WINDOW // 5)]
        windows += [" ".join([*heading, *stretch]) for stretch in _stretches(pieces)]
    return list(dict.fromkeys(windows))


def _stretches(sentences: Sequence[str]) -> Iterator[list[str]]:
    stretch: list[str] = []
    for sentence in sentences:
        if stretch and sum(map(len, stretch)) + len(sentence) > _WINDOW:
            yield stretch
            stretch = stretch[-1:] if len(stretch[-1]) + len(sentence) <= 1.3 * _WINDOW else []
        stretch = [*stretch, sentence]
    if stretch:
        yield stretch


def _yes_or_no(cases: Sequence[AnswerableCase], calls: Calls) -> list[Answerability | Failure]:
    """The question is checked as a claim: the passages support it, contradict it or leave it open."""
    asked = [(asked_part(case.question), Evidence(case.passages)) for case in cases]
    inquiries = [Inquiry(Assertion(each, as_statement(each, "")), each, evidence) for each, evidence in asked]
    claims = iter(check([inquiry for inquiry in inquiries if inquiry.evidence.excerpts], calls))
    results: list[Answerability | Failure] = []
    for inquiry in inquiries:
        claim = next(claims) if inquiry.evidence.excerpts else None
        if isinstance(claim, Failure):
            results.append(claim)
        elif claim is None or claim.verdict == "unsupported":
            results.append(_NO)
        else:
            results.append(Answerability(True, f"{'Yes' if claim.verdict == 'supported' else 'No'}. {claim.quote}"))
    return results
