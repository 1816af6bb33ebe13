"""Whether passages answer a question, and with what."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from ragtrial.judges.local.claims import Assertion
from ragtrial.judges.local.evidence import Evidence, Excerpt, premise
from ragtrial.judges.local.meaning import SYNONYM, Meanings, meanings
from ragtrial.judges.local.questions import as_statement, asked_part, is_yes_or_no
from ragtrial.judges.local.ranking import relevances
from ragtrial.judges.local.support import Inquiry, check, prompt
from ragtrial.judges.local.verdicts import all_or_failure
from ragtrial.judges.local.wording import wording
from ragtrial.judges.protocol import Answerability, AnswerableCase
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.encoders import short_replies
from ragtrial.text import stem

_STEP = "Reading passages"
_WINDOW_CHARACTERS = 900
_WINDOWS_READ = 3
_LEAST_RELEVANCE = -3.0
# Words that shape a question, which its answer need not repeat.
_ASKING_WORDS = """happen many much long often far soon compare comparison difference differ kind type sort name called
take place need amount higher lower larger smaller longer shorter greater less least earlier later
length duration period time frame timeframe number"""
_ASKING = frozenset(map(stem, _ASKING_WORDS.split()))
_NO = Answerability(False)


@dataclass(frozen=True)
class _Reading:
    question: str
    evidence: Evidence
    windows: list[str]  # those that may hold the answer, the likeliest first


def answerable(cases: Sequence[AnswerableCase], calls: Calls) -> list[Answerability | Failure]:
    readings = _readings(cases, calls)
    hopeful = {index: each for index, each in enumerate(readings) if isinstance(each, _Reading) and each.windows}
    polar = {index: each for index, each in hopeful.items() if _is_polar(each.question)}
    others = {index: each for index, each in hopeful.items() if index not in polar}
    answers = dict(zip(polar, _yes_or_no(list(polar.values()), calls), strict=True))
    answers.update(zip(others, _read(list(others.values()), calls), strict=True))
    return [each if isinstance(each, Failure) else answers.get(index, _NO) for index, each in enumerate(readings)]


def _is_polar(question: str) -> bool:
    return is_yes_or_no(question) and not re.search(r"\bor\b|^\w+ you (?:tell|explain|say|list)\b", question)


def _readings(cases: Sequence[AnswerableCase], calls: Calls) -> list[_Reading | Failure]:
    asked = [(asked_part(case.question), Evidence(case.passages)) for case in cases]
    candidates = [[premise(window) for window in _windows(*pair)] for pair in asked]
    pairs = [(question, window) for (question, _), own in zip(asked, candidates, strict=True) for window in own]
    scores = relevances(pairs, calls, _STEP)
    known = meanings((word for pair in pairs for text in pair for word in wording(text).content), calls)
    readings: list[_Reading | Failure] = []
    for (question, evidence), windows in zip(asked, candidates, strict=True):
        logits = all_or_failure(scores[question, window] for window in windows)
        if not windows:
            readings.append(_Reading(question, evidence, []))
        elif isinstance(logits, Failure):
            readings.append(logits)
        elif isinstance(known, Failure):
            readings.append(known)
        else:
            ranked = sorted(zip(logits, windows, strict=True), reverse=True)[:_WINDOWS_READ]
            kept = [text for logit, text in ranked if logit >= _LEAST_RELEVANCE and _covers(text, question, known)]
            readings.append(_Reading(question, evidence, kept))
    return readings


def _windows(question: str, evidence: Evidence) -> list[list[Excerpt]]:
    """All the text if it is short. Otherwise each passage in stretches, and the closest sentences of them all."""
    if sum(excerpt.size for excerpt in evidence.excerpts) <= _WINDOW_CHARACTERS:
        return [evidence.excerpts] if evidence.excerpts else []
    windows: list[list[Excerpt]] = []
    for excerpt in evidence.excerpts:
        if not windows or windows[-1][-1].passage != excerpt.passage:
            windows.append([excerpt])
        elif sum(each.size for each in windows[-1]) + excerpt.size > _WINDOW_CHARACTERS:
            windows.append([windows[-1][-1], excerpt])
        else:
            windows[-1].append(excerpt)
    return [*windows, evidence.closest(question, [0.0] * len(evidence.excerpts))]


def _covers(text: str, question: str, known: Meanings) -> bool:
    """A small reader answers from half a match, so the text must speak of what the question does."""
    asked, given = wording(question), wording(text)
    subjects = {stem(word): word for word in asked.content if stem(word) not in _ASKING}
    missing = {
        key
        for key, word in subjects.items()
        if key not in given.stems and max(known.similarities(word, given.content), default=0) < SYNONYM
    }
    if asked.names and (asked.names - given.stems) and re.search(r"\b(?:or|between|than|compare)\b", question):
        return False
    if missing & asked.names and len(missing & asked.names) * 2 >= len(asked.names):
        return False
    share = len(missing) / max(len(subjects), 1)
    return not ((len(missing) >= 2 and share >= 0.4) or (len(missing) >= 3 and share >= 0.3))


def _read(readings: Sequence[_Reading], calls: Calls) -> list[Answerability | Failure]:
    prompts = [
        prompt("answer").format(premise=window, question=each.question) for each in readings for window in each.windows
    ]
    replies = iter(short_replies(prompts, calls, _STEP))
    results: list[Answerability | Failure] = []
    for reading in readings:
        own = all_or_failure([next(replies) for _ in reading.windows])
        if isinstance(own, Failure):
            results.append(own)
            continue
        answer = next((reply for reply in own if reply and "unanswerable" not in reply.lower()), None)
        results.append(Answerability(answer is not None, answer))
    return results


def _yes_or_no(readings: Sequence[_Reading], calls: Calls) -> list[Answerability | Failure]:
    """The question is checked as a claim: the passages support it, contradict it or leave it open."""
    inquiries = [
        Inquiry(Assertion(each.question, as_statement(each.question, "")), each.question, each.evidence)
        for each in readings
    ]
    results: list[Answerability | Failure] = []
    for claim in check(inquiries, calls):
        if isinstance(claim, Failure):
            results.append(claim)
        elif claim.verdict == "unsupported":
            results.append(_NO)
        else:
            results.append(Answerability(True, f"{'Yes' if claim.verdict == 'supported' else 'No'}. {claim.quote}"))
    return results
