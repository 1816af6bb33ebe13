"""Adding questions to a set as its next version. Every question that it has stays as it is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ragtrial.corpus.load import Docs
from ragtrial.errors import InputError
from ragtrial.judges import load_judge
from ragtrial.models.calls import Calls, Failure
from ragtrial.records import Question
from ragtrial.testset.store import FROM_LOG, TIMES_ASKED, QuestionSet, read_dropped
from ragtrial.text.display import first_few

from ..changes.diff import CorpusDiff
from ..changes.updates import Change, Update, answer_with_sources, call_failure, save_update
from ..refresh.new_questions import NewQuestions
from ..settings import Settings
from ..synthesis import Synthesis
from ..write.stats import coverage, pattern_counts
from ..write.writer import UNSAID
from .groups import Group, Tally, group_messages
from .log import without_personal_data
from .references import write_references

_FATES = {"answer": "answered", "abstain": "unanswered"}


class Grower:
    """One command's additions to the set in `folder`. `stored` is None if a log is starting a new set."""

    def __init__(
        self,
        folder: Path,
        stored: QuestionSet | None,
        docs: Docs,
        password: str | None,
        settings: Settings,
        calls: Calls,
        warnings: Sequence[str],
    ) -> None:
        corpus = settings.read(docs, password, calls, stored.documents if stored else ())
        if not stored:
            manifest = {"version": 0, "ragtrial": version("ragtrial"), "complete": True, **settings.model_dump()}
            stored = QuestionSet([], corpus.documents, {**manifest, "history": [], "patterns": {}})
        elif changed := [each.doc_id for each in CorpusDiff(stored.documents, corpus.documents).documents]:
            raise InputError(
                f"The documents are not as {folder} has them: {first_few(changed, 5)}. "
                "Check the path, or bring the set up to date with `ragtrial refresh` first."
            )
        pool, unread = settings.pool(stored.documents, calls)
        self._stored, self._settings, self._calls = stored, settings, calls
        self._dropped = [each for each in read_dropped(folder) if not each.is_variant]
        self._writer, self._judge = settings.writer(pool), load_judge(settings.judge, calls)
        warnings = [*warnings, *corpus.problems, *unread]
        self._update = Update(folder, stored.manifest["version"], stored.originals, warnings=warnings)

    def generate(self, count: int) -> Synthesis:
        """Write `count` more questions, shared among the patterns by their weights."""
        update = self._update
        writer = NewQuestions(self._writer, self._judge, list(update.questions), self._dropped, update.version + 1)
        new = writer.write_anywhere(Counter({pattern.name: share for pattern, share in self._settings.shares(count)}))
        changes = [Change.of(each, "added", answer_with_sources(each)) for each in new]
        update = replace(update, questions=writer.existing, changes=changes, shortfalls=writer.shortfalls)
        totals = {"patterns": writer.pattern_totals(self._stored.manifest.get("patterns", {}))}
        saved = self._save(update, "add", totals, bool(new), writer.rejected)
        return replace(saved, patterns=pattern_counts(writer.quotas))

    def take_log(self, messages: Counter[str], most: int | None, allow: Sequence[str]) -> Synthesis:
        """Add the log's questions that the set lacks; with `most`, only that many of the most frequent."""
        update, tally, warnings = self._update, Tally(), list(self._update.warnings)
        safe = without_personal_data(messages, self._stored.documents, allow, self._calls, warnings)
        groups = group_messages(safe, [*self._dropped, *update.questions], self._writer.model, tally)
        questions, changes = {each.id: each for each in update.questions}, list[Change]()
        earlier: Mapping[str, int] = self._stored.manifest.get(TIMES_ASKED, {})
        counts, wanted = dict(earlier), list[Group]()
        for group in groups:
            if group.known and group.known.id not in questions:
                tally.messages["dropped_before"] += group.count
            elif group.known and not _is_open_gap(group.known):
                tally.messages["already_in_set"] += group.count
                counts[group.known.id] = group.count
            elif most is None or len(wanted) < most:
                wanted.append(group)
            else:
                tally.messages["over_limit"] += group.count
        results = write_references(wanted, self._writer, self._judge)
        for group in [] if self._calls.dry_run else wanted:
            if isinstance(result := results[group], Failure):
                tally.fail(group.count, result)
                continue
            question = result.question.model_copy(update={"review": "needs_review"} if result.doubt else {})
            if not group.known and question.id in questions:  # A reviewer has reworded it since it was added.
                tally.messages["already_in_set"] += group.count
            else:
                changes += [] if question == group.known else [_change(question, group, result.doubt)]
                tally.messages["needs_review" if result.doubt else _FATES[question.expected]] += group.count
                questions[question.id] = question
            counts[question.id] = group.count
        if tally.failures and not changes:
            raise call_failure("Calls failed while the log was read", tally.failures[0], "--model")
        if not questions and not self._calls.dry_run:
            raise InputError(
                f"None of the log's {messages.total()} messages is a question. Check the column, or --map."
            )
        shortfalls = [
            f"{tally.messages['failed']} messages, because calls failed: {reason.rstrip('.')}. Run it again."
            for reason in tally.failures[:1]
        ]
        update = replace(
            update, questions=list(questions.values()), changes=changes, shortfalls=shortfalls, warnings=warnings
        )
        saved = self._save(update, "log", {TIMES_ASKED: counts}, bool(changes) or counts != earlier)
        return replace(saved, log={"messages": messages.total(), **+tally.messages})

    def _save(
        self,
        update: Update,
        by: str,
        manifest: Mapping[str, Any],
        changed: bool,
        rejected: Sequence[Mapping[str, Any]] = (),
    ) -> Synthesis:
        stored, update = self._stored, replace(update, usage=self._calls.budget.usage)
        grown = QuestionSet(update.questions, stored.documents, {**stored.manifest, **manifest})
        if changed and not self._calls.dry_run:
            models = self._settings.model_dump(include={"model", "judge"})
            update = save_update(update, grown, by, models, rejected=rejected)
        else:
            update = replace(update, questions=[*update.questions, *stored.variants])
        covered = coverage(grown.originals, [document.doc_id for document in stored.documents])
        gaps = _gaps(grown.originals, grown.manifest.get(TIMES_ASKED, {}))
        return Synthesis(update.path, update.questions, {}, covered, update.warnings, update.usage, update, gaps=gaps)


def _gaps(questions: Sequence[Question], times_asked: Mapping[str, int]) -> list[tuple[str, int]]:
    """The real questions that no document answers, each with how often it was asked, the most frequent first."""
    unanswered = (each for each in questions if each.expected == "abstain" and each.review != "needs_review")
    found = [(each.input, times_asked[each.id]) for each in unanswered if each.id in times_asked]
    return sorted(found, key=lambda gap: -gap[1])


def _is_open_gap(question: Question) -> bool:
    """Whether it is a logged question that had no answer, and that a refresh or a check now finds answered."""
    is_gap = FROM_LOG in question.tags and question.expected == "abstain" and question.reference == UNSAID
    return is_gap and question.review == "needs_review"


def _change(question: Question, group: Group, doubt: str) -> Change:
    asked = "Asked once." if group.count == 1 else f"Asked {group.count} times."
    if doubt:
        return Change.of(question, "needs_review", f"{asked} {doubt}")
    if question.expected == "abstain":
        return Change.of(question, "gap", asked)
    return Change.of(question, "edited" if group.known else "added", f"{asked} {answer_with_sources(question)}")
