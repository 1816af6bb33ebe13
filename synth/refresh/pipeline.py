"""The `refresh` function. It calls models only about the parts of the documents that changed."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

from ragtrial.call_options import CallOptions, takes_call_options
from ragtrial.config.section import listed
from ragtrial.corpus.load import Corpus, Docs
from ragtrial.corpus.readers.content import EMPTY
from ragtrial.errors import InputError
from ragtrial.io.files import user_path
from ragtrial.io.locks import hold_folder
from ragtrial.io.outputs import check_outputs
from ragtrial.judges import load_judge
from ragtrial.models.calls import Calls
from ragtrial.models.options import model_calls
from ragtrial.testset.save import read_set_for_update
from ragtrial.testset.store import QuestionSet, read_dropped, read_retired, set_output
from ragtrial.testset.versions import RETIRED
from ragtrial.text.display import first_few

from ..changes.anchors import track_evidence
from ..changes.diff import CorpusDiff
from ..changes.updates import Change, Update, answer_with_sources, save_update
from ..settings import Settings
from .new_questions import NewQuestions, SpanSet, share_for_new_text
from .recheck import plan_rechecks, run_rechecks
from .retirement import plan_restorations, retire, settle_restorations, still_retired
from .triage import Triage, triage_questions

_ALWAYS_ALLOWED = 2  # this many may always be retired, since one edit can affect a third of a tiny set


@takes_call_options
def refresh(
    test_set: str | Path,
    docs: Docs,
    *,
    check: bool = False,
    max_new: int = 50,
    max_retired: int | None = None,
    model: str | None = None,
    judge: str | None = None,
    include: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    password: str | None = None,
    **call_options: Unpack[CallOptions],
) -> Update:
    """Keep the questions that are still right, replace the others, and write questions about new text.

    If the job stops early, the set is left unchanged.

    Args:
        test_set: The set's folder.
        docs: The current documents: files, folders, sites, or documents in memory, as for `synthesize`.
        check: Change nothing and call no model. The result's `stale` lists the questions whose evidence changed.
        max_new: The most questions to write about new text. Replacements do not count.
        max_retired: Refuse to retire more questions than this. The default is a third of the set.
        model: The model that writes questions. The default is the one that wrote the set.
        judge: The model that checks questions. The default is the set's judge, or follows `model` if that is given.
        include: Globs of the files to read. The default is the set's.
        exclude: Globs of the files to skip. The default is the set's.
        password: The password of encrypted documents.
    """
    for option, most in (("--max-new", max_new), ("--max-retired", max_retired or 0)):
        if most < 0:
            raise InputError(f"{option} is {most}. Give 0 or more.")
    path = user_path(test_set)
    dry_run = call_options.get("dry_run", False)
    with hold_folder(None if check or dry_run else path):
        stored = read_set_for_update(path)
        settings = Settings.of_set(
            stored.manifest, path, model, judge, include=listed(include), exclude=listed(exclude)
        )
        if check:
            return _Refresh(path, stored, settings.read(docs, password, None, stored.documents)).check()
        with model_calls(**call_options) as calls:
            corpus = settings.read(docs, password, calls, stored.documents)
            return _Refresh(path, stored, corpus).apply(settings, max_new, max_retired, calls)


class _Refresh:
    def __init__(self, path: Path, stored: QuestionSet, corpus: Corpus) -> None:
        self.stored, self.corpus = stored, corpus
        self.diff = CorpusDiff(stored.documents, corpus.documents)
        _refuse_unreadable(corpus, self.diff)
        self.all_tracked = [track_evidence(question, self.diff) for question in stored.originals]
        intact = [each for each in self.all_tracked if not each.losses and each.question.review != "needs_review"]
        self.rechecks = plan_rechecks(intact, self.diff)
        self.update = Update(
            path, stored.manifest["version"], stored.questions, documents=self.diff.documents, warnings=corpus.problems
        )

    def check(self) -> Update:
        stale = [Change.of(each.question, "stale", each.loss) for each in self.all_tracked if each.losses]
        to_recheck = [Change.of(each.question, "to_recheck") for each in self.rechecks]
        return replace(self.update, changes=[*stale, *to_recheck])

    def apply(self, settings: Settings, max_new: int, max_retired: int | None, calls: Calls) -> Update:
        if not self.diff.documents:
            return self.update
        path, diff, version = self.update.path, self.diff, self.update.version + 1
        if not diff.successor and not any(each.intact for each in self.all_tracked):
            raise InputError(
                f"None of the documents of {path} is among those given, so every question would be retired. "
                "Check the path, or make a set of their own with `ragtrial synth`."
            )
        check_outputs(set_output(path))
        dropped = [each for each in read_dropped(path) if not each.is_variant]
        retired = still_retired(read_retired(path), self.stored.originals, dropped)
        restorations = plan_restorations(retired, diff)
        self._refuse_mass_retirement(
            [each.loss for each in self.all_tracked if each.losses], len(restorations), max_retired
        )
        used = {}
        if rechecks := [*self.rechecks, *(each.recheck for each in restorations if each.needs_judge)]:
            run_rechecks(rechecks, diff, load_judge(settings.judge, calls), dry_run=calls.dry_run)
            used = {"judge": settings.judge}
        outcome = triage_questions(self.all_tracked, self.rechecks, diff)
        back, retired = settle_restorations(restorations, retired, [*outcome.kept, *dropped])
        self._refuse_mass_retirement([reason for _, reason in outcome.failed], len(back), max_retired)
        retired += retire(outcome.failed, self.rechecks, diff, version)
        for recheck in back:
            outcome.restore(recheck)
        covered = {doc_id for question in outcome.restored for doc_id in question.relevant_ids}
        shares = share_for_new_text(diff, [*self.stored.originals, *outcome.restored], max_new, covered)
        update = replace(self.update, questions=outcome.kept, changes=outcome.changes)
        manifest: dict[str, Any] = {**self.stored.manifest, **settings.model_dump(include={"include", "exclude"})}
        rejected: Sequence[Mapping[str, Any]] = []
        if shares or outcome.to_replace:
            pool, warnings = settings.pool(self.corpus.documents, calls, diff.new_changed)
            judge, disputed = load_judge(settings.judge, calls), SpanSet(outcome.disputed)
            writer = NewQuestions(settings.writer(pool), judge, list(outcome.kept), dropped, version, disputed)
            update = replace(update, warnings=[*update.warnings, *warnings])
            update = self._with_new_questions(update, writer, outcome, shares)
            manifest["patterns"] = writer.pattern_totals(manifest.get("patterns", {}))
            rejected, used = writer.rejected, settings.model_dump(include={"model", "judge"})
        if calls.dry_run:
            return replace(self.check(), usage=calls.budget.usage)
        revised = QuestionSet(update.questions, self.corpus.documents, manifest)
        return save_update(
            replace(update, usage=calls.budget.usage), revised, "refresh", used, rejected=rejected, retired=retired
        )

    def _refuse_mass_retirement(self, reasons: Sequence[str], returning: int, most: int | None) -> None:
        """Stop if too many questions would be retired, because a wrong path or glob looks like deleted documents."""
        total = len(self.stored.originals)
        if len(reasons) - returning <= (max(_ALWAYS_ALLOWED, total // 3) if most is None else most):
            return
        missing = self.diff.removed
        cause = (
            f"{len(missing)} of its {len(self.stored.documents)} documents are not among those given: "
            f"{first_few(missing, 5)}. Check the path, --include and --exclude."
            if missing
            else f"For the first, {reasons[0]}. See them with --check."
        )
        raise InputError(
            f"{len(reasons)} of the {total} questions would be retired or need review, so {self.update.path} is left "
            f"as it was. {cause} If this is meant, give --max-retired {total}; they are kept in {RETIRED}."
        )

    def _with_new_questions(
        self, update: Update, writer: NewQuestions, outcome: Triage, shares: Counter[str]
    ) -> Update:
        replacements = writer.write_replacements(outcome.to_replace, SpanSet(outcome.edited), outcome.in_place)
        new = writer.write_about(shares, SpanSet(chain.from_iterable(self.diff.new_sentences.values())))
        changes = [
            *update.changes,
            *(Change.of(each, "replacement", answer_with_sources(each)) for each in replacements),
            *(Change.of(each, "new", answer_with_sources(each)) for each in new),
        ]
        warnings = list(update.warnings)
        if len(new) < shares.total():
            warnings.append(f"The new text gave {len(new)} of the {shares.total()} questions that are its share.")
        return replace(
            update, questions=writer.existing, changes=changes, shortfalls=writer.shortfalls, warnings=warnings
        )


def _refuse_unreadable(corpus: Corpus, diff: CorpusDiff) -> None:
    """Stop if a document of the set is locked or damaged, so that it is not treated as deleted."""
    for skipped in corpus.skipped:
        place = f"/{skipped.path.as_posix()}"
        for doc_id in [] if skipped.reason == EMPTY else diff.removed:
            if skipped.holds_many or place.endswith(f"/{doc_id}") or f"/{skipped.path.name}/" in f"/{doc_id}":
                raise InputError(
                    f"The set has {doc_id}, but {skipped.path} can't be read now: {skipped.reason} "
                    "To retire its questions instead, leave it out with --exclude."
                )
