"""Whether passages answer a question, and with what.

A reranker picks the likeliest stretches of text. Its score, an extractive reader's and an instructed model's are
weighed together by coefficients that benchmarks/fit_reading.py fits.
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
from ragtrial.models.encoders import yes_probabilities
from ragtrial.models.extraction import extracts
from ragtrial.text import plain

_STEP = "Reading passages"
# In characters.
_WHOLE = 800
_WINDOW = 480
_HEADING = 120
_QUESTION = 400

_WINDOWS_READ = 3
_LEAST_RELEVANCE = -8.0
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
    chosen: list[list[tuple[float, tuple[str, str]]] | Failure] = []
    for own in pairs:
        logits = all_or_failure(ranks[pair] for pair in own)
        if isinstance(logits, Failure):
            chosen.append(logits)
        else:
            best = sorted(zip(logits, own, strict=True), reverse=True)[:_WINDOWS_READ]
            chosen.append([entry for entry in best if entry[0] >= _LEAST_RELEVANCE])
    to_read = [entry for own in chosen if not isinstance(own, Failure) for entry in own]
    read = dict(zip(to_read, _read(to_read, calls), strict=True))
    return [own if isinstance(own, Failure) else all_or_failure(read[entry] for entry in own) for own in chosen]


def _read(ranked: Sequence[tuple[float, tuple[str, str]]], calls: Calls) -> Iterator[Reading | Failure]:
    spans = extracts([pair for _, pair in ranked], calls, _STEP)
    prompts = [prompt("answerable").format(question=question, premise=window) for _, (question, window) in ranked]
    for (relevance, _), span, yes in zip(ranked, spans, yes_probabilities(prompts, calls, _STEP), strict=True):
        if isinstance(span, Failure):
            yield span
        elif isinstance(yes, Failure):
            yield yes
        else:
            signals = {"margin": span.margin, "relevance": relevance, "yes": math.log((yes + 1e-6) / (1 - yes + 1e-6))}
            yield Reading(span.text, {name: max(-8.0, min(8.0, value)) for name, value in signals.items()})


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
    results: list[Answerability | Failure] = []
    for claim in check(inquiries, calls):
        if isinstance(claim, Failure):
            results.append(claim)
        elif claim.verdict == "unsupported":
            results.append(_NO)
        else:
            results.append(Answerability(True, f"{'Yes' if claim.verdict == 'supported' else 'No'}. {claim.quote}"))
    return results
