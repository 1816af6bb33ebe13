"""A chat judge's checks: a blind reading, one review of everything else, and for multi_hop each document left out."""

from collections.abc import Sequence

from ragtrial.corpus.passages import Passage
from ragtrial.judges.protocol import AnswerableCase, Check, ClassifyCase, Judge
from ragtrial.prompts.write import texts

from ..evidence.pool import Pool
from ..evidence.search import Lookup
from .candidate import Candidate, answers
from .rivals import record_other_answer, record_same_answer, rivals_of


def can_review(judge: Judge) -> bool:
    return judge.can_classify(_check("supported"))


def check(answered: Sequence[Candidate], unanswered: Sequence[Candidate], pool: Pool, judge: Judge) -> None:
    lookup, readings = pool.lookup, {}
    asked = [(each, AnswerableCase(each.question.input, each.shown(lookup))) for each in answered]
    for candidate, _, found in answers(judge.answerable, asked):
        readings[candidate] = found.answer
        if not found.answerable or not candidate.question.reference:
            candidate.record("answerable", found.answerable, "the evidence does not answer it")
    read = [each for each in answered if each in readings or pool.calls.dry_run]
    _review([each for each in (*read, *unanswered) if each.is_open], readings, lookup, judge)
    asked = [
        (each, AnswerableCase(each.question.input, rest))
        for each in answered
        for rest in each.with_each_left_out(lookup)
    ]
    for candidate, _, found in answers(judge.answerable, asked):
        reason = f"without one of its documents, the answer is still found: {found.answer}"
        candidate.record("needs_each", not found.answerable, reason)


def _review(
    candidates: Sequence[Candidate], readings: dict[Candidate, str | None], lookup: Lookup, judge: Judge
) -> None:
    rivals = {
        each: {f"elsewhere_{number}": rival for number, rival in enumerate(rivals_of(each, lookup), 1)}
        for each in candidates
        if each.question.evidence and each.question.reference
    }
    cases = [(each, _case(each, readings.get(each), rivals.get(each), lookup)) for each in candidates]
    for candidate, case, labels in answers(judge.classify, [(each, case) for each, case in cases if case.checks]):
        own = rivals.get(candidate, {})
        for name in (each.name for each in case.checks if each.name not in own):
            candidate.record(name, labels[name].label == "yes", labels[name].reason)
        for name, rival in own.items():
            if labels[name].label != "silent":
                (record_same_answer if labels[name].label == "same" else record_other_answer)(candidate, rival, lookup)
        if candidate in rivals:
            candidate.record("unique_answer", True, "")


def _case(candidate: Candidate, reading: str | None, rivals: dict[str, Passage] | None, lookup: Lookup) -> ClassifyCase:
    question = candidate.question
    checks = [] if candidate.any_wording else [_check("clear"), _check("realistic")]
    fields = [("question", question.input), *(("evidence", passage) for passage in candidate.shown(lookup))]
    if candidate.pattern and not candidate.any_wording:
        checks.append(_check("fits_pattern", candidate.pattern.definition))
    if rivals is not None:
        checks += [_check("supported"), _check("answerable")]
        fields += [("reference", question.reference or ""), ("reading", reading or "")]
        for number, (name, rival) in enumerate(rivals.items()):
            instruction = "Likewise." if number else texts("question_checks")["elsewhere"]
            checks.append(Check(name, instruction, ("silent", "same", "different")))
            fields.append((name, lookup.shown(rival)))
    return ClassifyCase(tuple(checks), tuple(fields))


def _check(name: str, detail: str = "") -> Check:
    return Check(name, f"{texts('question_checks')[name]} {detail}".strip(), ("yes", "no"))
