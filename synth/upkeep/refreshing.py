"""Bringing a set up to date with its documents, at the cost of what changed."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from ragtrial.corpus.formats import EXPORTS
from ragtrial.corpus.reading import Corpus, read_corpus
from ragtrial.errors import InputError
from ragtrial.files import check_output_folder
from ragtrial.job import model_calls
from ragtrial.judges import load_judge
from ragtrial.models.calls import Calls, Progress
from ragtrial.models.specs import load_chat_model
from ragtrial.records import Question
from ragtrial.synth.material import Material
from ragtrial.synth.settings import Settings, settings_of
from ragtrial.synth.upkeep.anchoring import trace
from ragtrial.synth.upkeep.covering import Cover, Places, share_for_new_text
from ragtrial.synth.upkeep.edits import Edits
from ragtrial.synth.upkeep.rechecking import plan_rechecks, run_rechecks
from ragtrial.synth.upkeep.sorting import sort_questions
from ragtrial.synth.upkeep.updates import Change, Update, store
from ragtrial.tables.sets import QuestionSet, read_dropped, read_set


def refresh(
    folder: str | Path,
    docs: str | Path | Sequence[str | Path],
    *,
    check: bool = False,
    max_new: int = 50,
    model: str | None = None,
    judge: str | None = None,
    include: Sequence[str] | None = None,
    exclude: Sequence[str] | None = None,
    password: str | None = None,
    config: str | Path | None = None,
    cache: str | Path | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Update:
    """Keep the set's questions that still hold, replace the others, and cover new text.

    With `check`, nothing is changed or called, and `stale` names the questions whose evidence changed or went.
    The models and globs are the set's own unless given. If the job is stopped early, the set stays as it was.
    """
    if max_new < 0:
        raise InputError(f"--max-new is {max_new}. Give 0 or more.")
    path = Path(folder)
    stored = read_set(path)
    settings = settings_of(stored.manifest, model=model, judge=judge, include=include, exclude=exclude)

    def read(calls: Calls | None) -> Corpus:
        return read_corpus(docs, include=settings.include, exclude=settings.exclude, password=password, calls=calls)

    if check:
        return _Refresh(path, stored, read(None)).findings()
    with model_calls(
        config=config,
        cache=cache,
        max_cost=max_cost,
        max_calls=max_calls,
        max_tokens=max_tokens,
        concurrency=concurrency,
        scheduler=scheduler,
        dry_run=dry_run,
        progress=progress,
    ) as calls:
        return _Refresh(path, stored, read(calls)).carry_out(settings, max_new, calls)


class _Refresh:
    def __init__(self, path: Path, stored: QuestionSet, corpus: Corpus) -> None:
        self.stored, self.corpus = stored, corpus
        self.edits = Edits(stored.documents, corpus.documents)
        _refuse_unreadable(corpus, self.edits)
        self.traces = [trace(question, self.edits) for question in stored.questions]
        standing = [each for each in self.traces if not each.losses and each.question.review != "needs_review"]
        self.rechecks = plan_rechecks(standing, self.edits)
        self.update = Update(
            path, stored.manifest["version"], stored.questions, documents=self.edits.documents, warnings=corpus.problems
        )

    def findings(self) -> Update:
        stale = [Change.of(each.question, "stale", each.loss) for each in self.traces if each.losses]
        to_recheck = [Change.of(each.question, "to_recheck") for each in self.rechecks]
        return replace(self.update, changes=[*stale, *to_recheck])

    def carry_out(self, settings: Settings, max_new: int, calls: Calls) -> Update:
        if not self.edits.documents:
            return self.update
        path, edits = self.update.path, self.edits
        if not edits.successor and not any(each.standing for each in self.traces):
            raise InputError(
                f"None of the documents of {path} is among those given, so every question would be retired. "
                "Check the path, or make a set of their own with `ragtrial synth`."
            )
        check_output_folder(path, True, "test set")
        shares = share_for_new_text(edits, self.stored.questions, max_new)
        if self.rechecks:
            run_rechecks(self.rechecks, edits, load_judge(settings.judge, calls), dry_run=calls.dry_run)
        outcome = sort_questions(self.traces, self.rechecks, edits)
        questions, changes = outcome.kept, outcome.changes
        manifest: dict[str, Any] = {**self.stored.manifest, **settings.model_dump(include={"include", "exclude"})}
        rejected: Sequence[Mapping[str, Any]] = []
        shortfalls: list[str] = []
        if shares or outcome.retired:
            material = Material(self.corpus.documents, settings.seed, calls, settings.embedding, prefer=edits.targets)
            models = load_chat_model(settings.model, calls), load_judge(settings.judge, calls)
            unwanted = read_dropped(path), Places(outcome.disputed)
            cover = Cover(material, *models, list(questions), *unwanted, self.update.version + 1, calls.dry_run)
            replacements = cover.replacements(outcome.retired, Places(outcome.edited), outcome.in_place)
            new = cover.new_text(shares, Places(chain.from_iterable(edits.new_sentences.values())))
            questions = [*questions, *replacements, *new]
            changes += [Change.of(each, "replacement", _answer(each)) for each in replacements]
            changes += [Change.of(each, "new", _answer(each)) for each in new]
            rejected, shortfalls = cover.rejected, cover.shortfalls
        if calls.dry_run:
            return replace(self.findings(), usage=calls.budget.usage)
        update = replace(
            self.update, questions=questions, changes=changes, shortfalls=shortfalls, usage=calls.budget.usage
        )
        return store(update, QuestionSet(questions, self.corpus.documents, manifest), "refresh", rejected=rejected)


def _answer(question: Question) -> str:
    sources = ", ".join(dict.fromkeys(span.doc_id for span in question.evidence))
    return f"{question.reference} ({sources})" if sources else question.reference or ""


def _refuse_unreadable(corpus: Corpus, edits: Edits) -> None:
    """A file that is locked or damaged today was not removed, and its questions must not be retired for it."""
    removed = [change.doc_id for change in edits.documents if change.change == "removed"]
    for skipped in corpus.skipped:
        place = f"/{skipped.path.as_posix()}"
        holds_many = skipped.path.suffix.lower() in EXPORTS
        for doc_id in [] if skipped.reason == "it holds no text." else removed:
            if holds_many or place.endswith(f"/{doc_id}") or f"/{skipped.path.name}/" in f"/{doc_id}":
                raise InputError(
                    f"The set has {doc_id}, but {skipped.path} can't be read now: {skipped.reason} "
                    "To retire its questions instead, leave it out with --exclude."
                )
