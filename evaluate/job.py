"""The whole job: check the input, collect answers, score them, and store the run."""

from collections import deque
from collections.abc import Callable, Collection, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import Any

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError, Stopped
from ragtrial.evaluate.collecting import Journal, collect, questions_for
from ragtrial.evaluate.comparison import common_rows
from ragtrial.evaluate.finishing import diagnosed, finish, open_labels, write_run
from ragtrial.evaluate.gates import gates_for, regression_metrics
from ragtrial.evaluate.inputs import Data, Dataset, resolve_options
from ragtrial.evaluate.labels import labels_that_hold
from ragtrial.evaluate.metrics.declaration import Metric
from ragtrial.evaluate.plan import Plan
from ragtrial.evaluate.results import Setup
from ragtrial.evaluate.rows import Rows, changed
from ragtrial.evaluate.runs import JOURNAL, Run, is_run, read_run
from ragtrial.evaluate.sources import Chunk, match_sources, read_chunks, with_full_text
from ragtrial.evaluate.targets import load_target
from ragtrial.evaluate.targets.baseline import BaselineTarget
from ragtrial.evaluate.targets.function import name_of
from ragtrial.evaluate.targets.generator import GeneratorTarget
from ragtrial.evaluate.targets.protocol import Ask, Target
from ragtrial.files import check_output_folder
from ragtrial.job import model_calls
from ragtrial.models.calls import Progress
from ragtrial.records import Row


def score(
    data: Data,
    out: str | Path | None = None,
    *,
    map: Mapping[str, str] | Sequence[str] | None = None,
    target: str | Callable[..., Any] | None = None,
    metrics: str | Metric | Sequence[str | Metric] | None = None,
    judge: str | Sequence[str] | None = None,
    thresholds: Mapping[str, float] | None = None,
    swap: bool | None = None,
    vote: str | None = None,
    static_context: str | Sequence[str] | None = None,
    refusals: str | Sequence[str] | None = None,
    chunks: str | Path | None = None,
    attack_via: str | None = None,
    gates: str | Sequence[str] | None = None,
    gate_on: str | None = None,
    against: str | Path | None = None,
    tolerance: float | None = None,
    if_unsure: str | None = None,
    max_failed: float | None = None,
    max_disputed: float | None = None,
    labels: str | Path | None = None,
    labels_are: str | None = None,
    overwrite: bool = False,
    config: str | Path | None = None,
    cache: str | Path | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    scheduler: str | None = None,
    batch: bool | str | Path = False,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Score a system on a set, or score recorded answers, and store the run in the folder `out` if one is given.

    Arguments are `ragtrial evaluate`'s flags. A failed gate or too many failed rows raise nothing: see `Run.passed`.
    """
    listed = [metrics] if isinstance(metrics, str | Metric) else list(metrics or [])
    given = {
        "map": [f"{ours}={theirs}" for ours, theirs in map.items()] if isinstance(map, Mapping) else map,
        "target": target if target is None or isinstance(target, str) else name_of(target),
        "metrics": [each.name if isinstance(each, Metric) else each for each in listed] or None,
        "judges": judge,
        "thresholds": thresholds,
        "swap": swap,
        "vote": vote,
        "static_context": static_context,
        "refusals": refusals,
        "chunks": chunks and str(chunks),
        "attack_via": attack_via,
        "gates": gates,
        "gate_on": gate_on,
        "against": against and str(against),
        "tolerance": tolerance,
        "if_unsure": if_unsure,
        "max_failed": max_failed,
        "max_disputed": max_disputed,
    }
    folder = Path(out) if out else None
    if folder and not dry_run:
        check_output_folder(folder, (folder / JOURNAL).exists() or is_run(folder), "run")
    with model_calls(
        config=config,
        cache=cache,
        max_cost=max_cost,
        max_calls=max_calls,
        max_tokens=max_tokens,
        concurrency=concurrency,
        scheduler=scheduler,
        batch=batch,
        dry_run=dry_run,
        progress=progress,
    ) as calls:
        options, dataset = resolve_options(data, calls.config, given)
        if folder and not (dry_run or overwrite):
            _check_resumable(folder, options)
        label_file = open_labels(labels, labels_are, [dataset.stored.path if dataset.stored else None, folder])
        earlier = read_run(options.against) if options.against else None
        chunk_texts = read_chunks(options.chunks) if options.chunks else {}
        spec = target or options.target
        system = load_target(spec, dataset.documents, calls) if spec else None
        questions = questions_for(dataset.rows, dataset.documents, system, options.attack_via) if system else []
        asked = Rows(row for row, _ in questions) if system else dataset.rows
        plan = Plan(listed or options.metrics, options, calls)

        def check(rows: Sequence[Row], to_come: Collection[str]) -> None:
            plan.fit(rows, to_come)
            gates_for(options.gates, plan.described(), asked.outcomes)
            if earlier:
                regression_metrics(plan.described(), earlier)
                common_rows([earlier.rows.outcomes, asked.outcomes])
            if label_file:
                label_file.check_metrics(plan.described())

        rows: Sequence[Row] = asked
        complaints, returned = list[str](), set[str]()
        if system:
            check(asked, _to_come(system, bool(chunk_texts)))
            journal = Journal(folder / JOURNAL, system.identity, overwrite) if folder and not dry_run else None
            rows, complaints = (
                (_stand_ins(questions, system), []) if dry_run else collect(questions, system, journal, calls)
            )
        rows, notes = _with_sources(rows, dataset, chunk_texts, fresh=system is not None)
        if system:
            # A reply that lacks a field which others have fails that row. If all lack it, the set-up is at fault.
            returned = {name for name in system.provides if any(getattr(row, name) is not None for row in rows)}
        try:
            check(rows, returned)
        except InputError as error:
            raise InputError(" ".join([str(error), *complaints])) from None
        if label_file and not dry_run:
            label_file.check_rows(rows)
            if dataset.stored and not system:
                label_file.labellings(dataset.stored.rows)  # finds skipped rows before the judge is paid
        calls.settle_batches(lambda: deque(plan.score(rows), maxlen=0))
        scored = diagnosed(plan.score(rows))

    kept_labels = labels_that_hold(dataset.stored, scored, plan.described()) if dataset.stored and not system else {}
    setup = Setup(
        ragtrial=version("ragtrial"),
        created=datetime.now(UTC).isoformat(timespec="seconds"),
        options=options if system or not dataset.stored else _inheriting(options, dataset.stored),
        dataset_version=dataset.version,
        dataset_commit=dataset.commit,
        metrics=plan.described(),
        left_out=plan.left_out,
        notes=[*dataset.notes, *complaints, *notes],
        labels=kept_labels | (label_file.labellings(scored) if label_file else {}),
        usage=calls.budget.usage,
    )
    run = finish(scored, setup, earlier, None if dry_run else folder)
    if run.path:
        write_run(run, run.path)
        if run.summary.complete:
            (run.path / JOURNAL).unlink(missing_ok=True)
    return run


def _check_resumable(folder: Path, options: EvaluationConfig) -> None:
    """A run with too many failed rows is unfinished too, and the same command tries those again."""
    if is_run(folder) and not (folder / JOURNAL).exists():
        summary = read_run(folder).summary
        same = (summary.setup.options.dataset, summary.setup.options.target) == (options.dataset, options.target)
        if summary.complete or not same:
            raise InputError(f"{folder} already holds a run. Give another folder, or --overwrite.")


def _to_come(system: Target, has_chunks: bool) -> set[str]:
    return {*system.provides, *(["contexts"] if has_chunks and "retrieved_ids" in system.provides else [])}


def _stand_ins(questions: Sequence[tuple[Row, Ask]], system: Target) -> list[Row]:
    """A dry run does not ask the system, so the judge's calls are sized for answers and passages of a usual length."""
    if isinstance(system, GeneratorTarget | BaselineTarget):  # their models only count what they would be sent
        with suppress(Stopped):
            list(system.answer([ask for _, ask in questions]))
    filler = " ".join(["This stands in for the system's own words."] * 15)
    fields = {"output": filler[:250], "contexts": [filler] * 4, "retrieved_ids": ["unknown"] * 4}
    return [row.model_copy(update={name: fields[name] for name in system.provides}) for row, _ in questions]


def _with_sources(
    rows: Sequence[Row], dataset: Dataset, chunks: Mapping[str, Chunk], fresh: bool
) -> tuple[Sequence[Row], list[str]]:
    full = changed(rows, lambda row: with_full_text(row, chunks)) if chunks else rows
    if dataset.stored and not (fresh or chunks or dataset.documents):  # matched when its corpus was at hand
        return full, dataset.stored.summary.setup.notes
    return match_sources(full, dataset.documents, chunks)


def _inheriting(options: EvaluationConfig, stored: Run) -> EvaluationConfig:
    """Scored again, a run is still of the same system on the same set."""
    origin = stored.summary.setup.options
    return options.model_copy(update={"dataset": origin.dataset, "target": origin.target})
