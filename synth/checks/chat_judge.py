"""A chat judge's checks: a blind reading, one review of everything else, and for multi_hop each document left out."""

from collections.abc import Sequence
from itertools import chain

from ragtrial.judges.protocol import AnswerableCase, Check, ClassifyCase, Judge
from ragtrial.prompts.write import question_check

from ..evidence.pool import Material
from ..evidence.search import Lookup
from .candidate import Candidate, answers

_RIVALS = 3  # passages


def _check(name: str, detail: str = "") -> Check:
    return Check(name, f"{question_check(name)} {detail}".strip(), ("yes", "no"))


def is_possible(judge: Judge) -> bool:
    return judge.can_classify(_check("supported"))


def check(answered: Sequence[Candidate], unanswered: Sequence[Candidate], material: Material, judge: Judge) -> None:
    lookup, readings = material.lookup, {}
    asked = [(each, AnswerableCase(each.question.input, each.shown(lookup))) for each in answered]
    for candidate, _, found in answers(judge.answerable, asked):
        readings[id(candidate)] = found.answer
        if not found.answerable or not candidate.question.reference:
            candidate.record("answerable", found.answerable, "the evidence does not answer it")
    read = [each for each in answered if id(each) in readings or material.calls.dry_run]
    cases = [(each, _case(each, readings.get(id(each)), lookup)) for each in (*read, *unanswered) if each.is_open]
    for candidate, case, labels in answers(judge.classify, cases):
        for name in (each.name for each in case.checks):
            candidate.record(name, labels[name].label == "yes", labels[name].reason)
    _leave_each_out([each for each in answered if each.is_multi_hop and len(each.sources) > 1], lookup, judge)


def _case(candidate: Candidate, reading: str | None, lookup: Lookup) -> ClassifyCase:
    question = candidate.question
    checks, fields = [_check("clear")], [("question", question.input)]
    if question.expected != "abstain":
        fields += [("evidence", passage) for passage in candidate.shown(lookup)]
    if question.expected != "abstain" and question.reference:
        checks += [_check("supported"), _check("answerable"), _check("unique_answer")]
        fields += [("reference", question.reference), ("reading", reading or "")]
        fields += [("step", f"{part.question} {part.answer}") for part in candidate.parts]
        queries = [text for text in (question.input, candidate.rewording) if text]
        fields += [("elsewhere", lookup.shown(each)) for each in lookup.rivals(queries, question.evidence, _RIVALS)]
    if candidate.pattern:
        checks.append(_check("fits_pattern", candidate.pattern.definition))
    return ClassifyCase(tuple(checks), tuple(fields))


def _leave_each_out(candidates: Sequence[Candidate], lookup: Lookup, judge: Judge) -> None:
    asked = [
        (each, AnswerableCase(each.question.input, each.shown(lookup, list(chain(*rest)))))
        for each in candidates
        for rest in ([source for source in each.sources if source != left_out] for left_out in each.sources)
    ]
    for candidate, _, found in answers(judge.answerable, asked):
        candidate.record(
            "needs_each",
            not found.answerable,
            f"without one of its documents, the answer is still found: {found.answer}",
        )
