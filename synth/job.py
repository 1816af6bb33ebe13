"""The whole job: read, plan, write, check and store."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ragtrial.corpus.reading import read_corpus
from ragtrial.errors import InputError, RagtrialError, Stopped, suggest
from ragtrial.files import check_output_folder, digest, read_versioned
from ragtrial.job import model_calls
from ragtrial.judges import load_judge
from ragtrial.models.budget import Usage
from ragtrial.models.calls import Progress
from ragtrial.models.specs import default_judge, load_chat_model
from ragtrial.records import Question
from ragtrial.synth.card import card
from ragtrial.synth.drafts import Pattern
from ragtrial.synth.material import Material
from ragtrial.synth.patterns import PATTERNS
from ragtrial.synth.rounds import Quota, Writer
from ragtrial.tables.sets import MANIFEST, QuestionSet, is_set, write_set


@dataclass(frozen=True)
class Synthesis:
    path: Path
    questions: list[Question]
    patterns: Mapping[str, Mapping[str, Any]]  # for each: wanted, written, attempts, rejected (by check), shortfall
    warnings: list[str]
    usage: Usage

    @property
    def complete(self) -> bool:
        return not any(pattern["shortfall"] for pattern in self.patterns.values())

    def __fspath__(self) -> str:
        return str(self.path)


def synthesize(
    docs: str | Path | Sequence[str | Path],
    out: str | Path,
    *,
    count: int = 35,
    patterns: str | Sequence[str] | None = None,
    model: str = "local",
    judge: str | None = None,
    seed: int = 0,
    overwrite: bool = False,
    config: str | Path | None = None,
    cache: str | Path | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    scheduler: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Synthesis:
    """Write a verified test set about the documents into the folder `out`.

    Too few questions are no error: see `complete` and `patterns`. If the job is stopped early, the questions so far
    are written before `Stopped` is raised, and the same call goes on from there.
    """
    folder, shares = Path(out), _shares(count, patterns)
    judge = judge or default_judge(model)
    check_output_folder(folder, is_set(folder), "test set")
    corpus = read_corpus([docs] if isinstance(docs, str | Path) else docs)
    settings = {"count": count, "model": model, "judge": judge, "seed": seed, "documents": len(corpus.documents)}
    texts = [[document.doc_id, document.text] for document in corpus.documents]
    inputs = digest([settings, [pattern.name for pattern, _ in shares], texts])
    if is_set(folder) and not overwrite and not dry_run:
        _check_resumable(folder, inputs)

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
        chat_model, checker = load_chat_model(model, calls), load_judge(judge, calls)
        writer = Writer(Material(corpus.documents, seed), shares, chat_model, checker)
        interruption: BaseException | None = None
        try:
            while writer.run_round() and not dry_run:
                calls.report("Verified questions", sum(len(quota.questions) for quota in writer.quotas), count)
        except (RagtrialError, KeyboardInterrupt) as error:
            interruption = error

    questions = [question for quota in writer.quotas for question in quota.questions]
    counts: dict[str, dict[str, Any]] = {quota.pattern.name: _counts(quota) for quota in writer.quotas}
    result = Synthesis(folder, questions, counts, corpus.problems, calls.budget.usage)
    # An older set is not given up for an empty one.
    if not dry_run and (questions or not (interruption or is_set(folder))):
        manifest = {"ragtrial": version("ragtrial"), "complete": result.complete, "inputs": inputs, **settings}
        manifest |= {"patterns": counts, "usage": result.usage.model_dump()}
        write_set(folder, QuestionSet(questions, corpus.documents, manifest), writer.rejected, card(manifest))
    elif not dry_run and not interruption:
        causes = "; ".join(f"{name}: {counted['shortfall']}" for name, counted in counts.items())
        raise Stopped(f"No question passed the checks, so {folder} is left as it was. {causes}.")
    if interruption:
        raise interruption
    return result


def _shares(count: int, names: str | Sequence[str] | None) -> list[tuple[Pattern, int]]:
    """Equal shares; the first patterns get the remainder."""
    listed = names.split(",") if isinstance(names, str) else PATTERNS if names is None else names
    chosen = list(dict.fromkeys(name.strip().lower().replace("-", "_") for name in listed if name.strip()))
    for name in chosen or [""]:
        if name not in PATTERNS:
            raise InputError(f"There is no pattern '{name}'. {suggest(name, PATTERNS)}")
    if count < 1:
        raise InputError(f"--count is {count}. Ask for at least one question.")
    each, remainder = divmod(count, len(chosen))
    return [(PATTERNS[name], each + (index < remainder)) for index, name in enumerate(chosen[:count])]


def _check_resumable(folder: Path, inputs: str) -> None:
    """Resuming replays the cached calls, so it is right only for the same inputs."""
    manifest = read_versioned(folder / MANIFEST)
    if manifest.get("complete", True):
        raise InputError(f"{folder} already holds a finished test set. Give another folder, or --overwrite.")
    if manifest.get("inputs") != inputs:
        raise InputError(
            f"{folder} holds an unfinished set, made from other documents or settings. "
            "Repeat that command to resume it, or give another folder, or --overwrite."
        )


def _counts(quota: Quota) -> dict[str, Any]:
    return {
        "wanted": quota.wanted,
        "evidence": quota.planned,
        "written": len(quota.questions),
        "attempts": quota.attempts,
        "rejected": dict(quota.rejections.most_common()),
        "shortfall": quota.shortfall() if quota.missing else None,
    }
