"""Applying a review sheet to its set."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Unpack

from ragtrial.call_options import CallOptions, takes_call_options
from ragtrial.config.section import listed
from ragtrial.io.files import user_path
from ragtrial.io.locks import hold_folder
from ragtrial.io.outputs import check_outputs
from ragtrial.judges import load_judge
from ragtrial.judges.protocol import AnswerableCase, Judge
from ragtrial.models.calls import Calls, Failure
from ragtrial.models.options import model_calls
from ragtrial.records import Question
from ragtrial.tables.problems import Faults
from ragtrial.testset.save import read_set_for_update
from ragtrial.testset.store import read_dropped, read_retired, set_output
from ragtrial.text.words import plain

from ..changes.anchors import reanchored
from ..changes.updates import Update, call_failure, save_update
from ..checks import CALL_FAILED
from ..checks.verify import verify
from ..evidence.pool import Pool
from ..patterns.adversarial import as_asked
from ..settings import Settings
from .decisions import Decisions
from .privacy import without_personal_data
from .rows import read_rows

_FOUND = ("tags", "checks", "alternatives")
_MATCHES = 4  # passages searched for an answer
_DRAFTED = "its reference was drafted by the judge. Correct it, or put keep in 'action'"
_UNANSWERED = "no answer was found in the documents. Give it a reference, or set 'expected' to abstain"


@takes_call_options
def apply_review(
    test_set: str | Path,
    sheet: str | Path,
    *,
    judge: str | None = None,
    allow: str | Sequence[str] = (),
    **call_options: Unpack[CallOptions],
) -> Update:
    """Drop, correct and add questions as the sheet says. If any row is invalid, nothing is changed.

    Only rows that need evidence found and checked call the judge. A row that fails a check is stored as needing review.
    Personal data and secrets in the sheet are masked before the judge or the set sees them.

    Args:
        test_set: The set's folder.
        sheet: A sheet from `write_review`, a file from `export`, or any table with a column of questions.
        judge: The model that checks new rows. The default is the set's judge.
        allow: Values, glob patterns or kinds of personal data to leave unmasked. With "name", no local model is needed.
    """
    path, faults = user_path(test_set), Faults()
    dry_run = call_options.get("dry_run", False)
    with hold_folder(None if dry_run else path), model_calls(**call_options) as calls:
        stored = read_set_for_update(path)
        decisions = Decisions(stored, read_dropped(path), {each.question.id for each in read_retired(path)}, faults)
        rows = list(read_rows(user_path(sheet), faults))
        for row in without_personal_data(rows, decisions, listed(allow), calls):
            decisions.take(row)
        faults.raise_any()
        check_outputs(set_output(path))
        update = Update(path, stored.manifest["version"], stored.questions, warnings=decisions.warnings)
        used = {}
        if decisions.to_check:
            settings = Settings.of_set(stored.manifest, path, judge=judge).model_copy(update={"model": ""})  # no writer
            pool, _ = settings.pool(stored.documents, calls)
            for question, doubt in _checked(decisions.to_check, pool, load_judge(settings.judge, calls)):
                decisions.settle(question, doubt)
            update, used = replace(update, usage=calls.budget.usage), {"judge": settings.judge}
        update = replace(update, changes=decisions.changes)
        if dry_run or not update.changes:
            return update
        update = replace(update, questions=decisions.questions)
        revised = replace(stored, questions=update.questions, manifest=decisions.manifest)
        return save_update(update, revised, "review", used, dropped=decisions.dropped)


def _checked(questions: Sequence[Question], pool: Pool, judge: Judge) -> list[tuple[Question, str]]:
    """Return each question with its evidence, and the reason that it needs review, which is empty if it passed."""
    calls, drafts = pool.calls, _draft_references(questions, pool, judge)
    results = {question.id: (question, _UNANSWERED) for question in questions if drafts.get(question.id) == ""}
    answered = [
        question.model_copy(update={"reference": question.reference or drafts.get(question.id)})
        for question in questions
        if question.id not in results
    ]
    for given, result in zip(answered, verify(answered, pool, judge, wording=False), strict=True):
        if CALL_FAILED in result.failures:
            _stop(given, result.failures[CALL_FAILED], calls)
        doubt = "; ".join(filter(None, [result.doubt, _DRAFTED if given.id in drafts else ""]))
        found = result.question
        placed = reanchored(given, found.evidence, pool.lookup.documents)
        results[given.id] = placed.model_copy(update={name: getattr(found, name) for name in _FOUND}), doubt
    return [(question, "") if calls.dry_run else results[question.id] for question in questions]


def _draft_references(questions: Sequence[Question], pool: Pool, judge: Judge) -> dict[str, str]:
    """Draft a reference for each question that has none, by id. The draft is empty if the judge finds no answer."""
    lookup, drafts = pool.lookup, {}
    bare = [question for question in questions if question.expected != "abstain" and not question.reference]
    if not bare:
        return {}
    cases = [
        AnswerableCase(as_asked(question), tuple(map(lookup.shown, question.evidence or nearest)))
        for question, nearest in zip(bare, lookup.nearest(list(map(as_asked, bare)), _MATCHES), strict=True)
    ]
    answers = iter(judge.answerable([case for case in cases if case.passages]))
    for question, case in zip(bare, cases, strict=True):
        found = next(answers) if case.passages else None
        if isinstance(found, Failure):
            _stop(question, found.reason, pool.calls)
        else:
            drafts[question.id] = plain(found.answer or "") if found and found.answerable else ""
    return drafts


def _stop(question: Question, reason: str, calls: Calls) -> None:
    if not calls.dry_run:
        raise call_failure(f"“{question.input}” could not be checked", reason, "--judge")
