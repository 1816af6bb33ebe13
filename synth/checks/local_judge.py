"""The local judge's checks. Its reader follows one simple question at a time, so that is what it is given."""

import re
from collections.abc import Iterable, Sequence

from ragtrial.judges.protocol import AnswerableCase, GradingCase, GroundingCase, Judge
from ragtrial.text.words import share_found, terms

from ..evidence.search import Lookup
from ..patterns.declaration import Part
from .candidate import CALL_FAILED, Candidate, answers

_WRONG = ("incorrect", "no_answer")
_RIVALS = 3  # passages
_SURE = 0.8  # a rival answer must be this likely
_SOLE_TERMS = 2  # of a question, that only its other documents have


def check(candidates: Sequence[Candidate], lookup: Lookup, judge: Judge) -> None:
    for candidate in candidates:
        if candidate.pattern and (form := candidate.pattern.form):
            fits = bool(form.search(candidate.question.input))
            candidate.record("pattern_form", fits, f"it is not worded as a {candidate.pattern.name} question")
        if candidate.question.origin == "generated" and not _parts(candidate):
            candidate.record("answerable", False, "it came without the simple questions that the local judge reads")
    _read(candidates, lookup, judge)
    referenced = [candidate for candidate in candidates if candidate.question.reference]
    _ground(referenced, lookup, judge)
    needs_each([each for each in referenced if each.is_multi_hop and len(each.sources) > 1], lookup, judge)
    _unique(referenced, lookup, judge)


def _parts(candidate: Candidate) -> Sequence[Part]:
    """None for a hard question that came without its steps: the reader could not follow it."""
    question = candidate.question
    is_hard = candidate.pattern and candidate.pattern.name in ("multi_hop", "comparative")
    if candidate.parts or (is_hard and question.reference):
        return candidate.parts
    return [Part("fact", question.input, question.reference or "", tuple(question.evidence))]


def _read(candidates: Sequence[Candidate], lookup: Lookup, judge: Judge) -> None:
    """A reader who has not seen the reference must arrive at it."""
    parts = {
        (id(each), AnswerableCase(part.question, each.shown(lookup, part.evidence))): (each, part)
        for each in candidates
        for part in _parts(each)
    }
    to_grade = []
    for candidate, case, found in answers(judge.answerable, [(each, case) for (_, case), (each, _) in parts.items()]):
        _, part = parts[id(candidate), case]
        if not found.answerable:
            candidate.unreadable += part.evidence
        if found.answerable and part.answer:
            to_grade.append((candidate, GradingCase(part.question, part.answer, found.answer or "")))
        else:
            candidate.record("answerable", found.answerable, f"the evidence does not answer: {part.question}")
    for candidate, graded, grade in answers(judge.grade, to_grade):
        candidate.record(
            "answerable", grade.label not in _WRONG, f"a reader answers '{graded.answer}' to: {graded.question}"
        )


def _ground(candidates: Sequence[Candidate], lookup: Lookup, judge: Judge) -> None:
    asked = [
        (each, GroundingCase(each.question.input, each.shown(lookup), each.question.reference or ""))
        for each in candidates
    ]
    for candidate, _, grounding in answers(judge.ground, asked):
        doubtful = [claim.text for claim in grounding.claims if claim.verdict != "supported"]
        reason = f"the evidence does not support: {doubtful[0]}" if doubtful else "the reference makes no claim"
        candidate.record("supported", bool(grounding.claims) and not doubtful, reason)


def needs_each(candidates: Sequence[Candidate], lookup: Lookup, judge: Judge) -> None:
    """No document alone may be enough.

    A small reader guesses an answer of the right type from half of a question. So a document counts as enough only
    if it also has the reference's words, and nearly all that the evidence has of the question's.
    """
    asked = []
    for candidate in candidates:
        question, reference = candidate.question.input, candidate.question.reference or ""
        wanted = set(terms(question)) & set(terms(" ".join(candidate.shown(lookup))))
        names = wanted & set(terms(" ".join(re.findall(r"(?<=\s)[A-Z]\w+", question))))
        news = set(terms(reference)) - set(terms(question))
        for source in candidate.sources:
            passages = candidate.shown(lookup, source)
            has = set(terms(" ".join(passages)))
            if len(wanted - has) < _SOLE_TERMS and names <= has and len(news & has) >= 0.8 * len(news):
                asked.append((candidate, AnswerableCase(question, passages)))
    for candidate, _, found in answers(judge.answerable, asked):
        candidate.record("needs_each", not found.answerable, f"one of its documents alone answers it: {found.answer}")
    _unrefuted("needs_each", candidates)


def _unrefuted(check: str, candidates: Iterable[Candidate]) -> None:
    for candidate in candidates:
        if CALL_FAILED not in candidate.failures:
            candidate.record(check, True, "")


def _unique(candidates: Sequence[Candidate], lookup: Lookup, judge: Judge) -> None:
    """Only a passage that has as much of the question as the evidence does can be a rival, and not a look-alike."""
    asked, expected = [], {}
    for candidate in (each for each in candidates if each.is_open):
        parts = _parts(candidate)
        for part in parts:
            question = candidate.question.input if len(parts) == 1 and part.role == "fact" else part.question
            own = share_found(question, " ".join(candidate.shown(lookup, part.evidence)))
            for rival in map(lookup.shown, lookup.rivals([question], candidate.question.evidence, _RIVALS)):
                if share_found(question, rival) >= own:
                    asked.append((candidate, AnswerableCase(question, (rival,))))
                    expected[id(candidate), question] = part.answer
    to_grade = [
        (candidate, GradingCase(case.question, expected[id(candidate), case.question], found.answer))
        for candidate, case, found in answers(judge.answerable, asked)
        if found.answer and (found.probability or 1) >= _SURE
    ]
    for candidate, graded, grade in answers(judge.grade, to_grade):
        reason = f"another passage answers '{graded.answer}' to: {graded.question}"
        candidate.record("unique_answer", grade.label != "incorrect", reason)
    _unrefuted("unique_answer", filter(_parts, candidates))
