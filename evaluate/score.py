"""The whole job: check the input, collect answers, score them, and store the run."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError
from ragtrial.io.files import user_path
from ragtrial.io.locks import hold_folder
from ragtrial.io.outputs import Output, check_outputs
from ragtrial.models.calls import Progress
from ragtrial.models.options import model_calls

from .finalize import open_labels, write_run
from .inputs import Data, resolve_options
from .metrics.declaration import Metric
from .pipeline import Trial
from .run.journal import Journal, end_journal
from .run.resume import replacing_run, reusable_answers
from .run.store import Run, run_outputs
from .targets import load_target
from .targets.function import name_of
from .targets.versions import version_of
from .traces.tracer import Tracing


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
    against: Run | str | Path | None = None,
    tolerance: float | None = None,
    if_unsure: str | None = None,
    max_failed: float | None = None,
    max_disputed: float | None = None,
    labels: str | Path | None = None,
    labels_are: str | None = None,
    overwrite: bool = False,
    resume: bool = False,
    config: str | Path | None = None,
    cache: str | Path | None = None,
    max_cost: float | None = None,
    max_calls: int | None = None,
    max_tokens: int | None = None,
    concurrency: int | None = None,
    scheduler: str | None = None,
    batch: bool = False,
    batch_files: str | Path | None = None,
    trace: bool = False,
    otlp: str | None = None,
    dry_run: bool = False,
    progress: Progress | None = None,
) -> Run:
    """Score a system on a set, or score recorded answers, and store the run in the folder `out` if one is given.

    Arguments are `ragtrial evaluate`'s flags. A failed gate or too many failed rows raise nothing: see `Run.passed`.
    """
    if isinstance(against, Run) and not (against := against.path):
        raise InputError("The run given as `against` was not stored. Score it with `out`.")
    listed = [metrics] if isinstance(metrics, str | Metric) else list(metrics or [])
    given = {
        "map": map,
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
    folder = user_path(out) if out and not dry_run else None
    if batch and batch_files:
        raise InputError("--batch sends the judge's calls, and --batch-files leaves that to you. Give one of them.")
    if resume and overwrite:
        raise InputError("--resume keeps earlier answers, and --overwrite asks afresh. Give one of them.")
    batches = Output(None if dry_run else batch_files, "batch files", Path.is_dir, is_folder=True)
    check_outputs(*run_outputs(folder), batches)
    with hold_folder(folder):
        with (
            replacing_run(folder) if folder and overwrite else nullcontext(),
            model_calls(
                config=config,
                cache=cache,
                max_cost=max_cost,
                max_calls=max_calls,
                max_tokens=max_tokens,
                concurrency=concurrency,
                scheduler=scheduler,
                batch=batch_files or batch,
                dry_run=dry_run,
                progress=progress,
            ) as calls,
        ):
            options, dataset = resolve_options(data, calls.config, given)
            _refuse_idle_flags(given | {"trace": trace or None}, options)
            reuse = reusable_answers(folder, options, dataset.stored, resume) if folder and not overwrite else "nothing"
            drawn_in = [dataset.stored.path if dataset.stored else None, user_path(out) if out else None]
            label_file = open_labels(labels, labels_are, drawn_in)
            trial = Trial(dataset, options, listed or options.metrics, label_file, calls)
            tracing = Tracing(trace, otlp, dry_run)
            if spec := target or options.target:
                system = tracing.follow(load_target(spec, dataset.rows, dataset.documents, calls))
                version = version_of(spec, calls.config)
                trial.ask(system, Journal(folder, system.identity, version, reuse) if folder else None)
            run = trial.score(folder)
        tracing.send(run.rows)
        # What was sent is no part of the setup, which a later scoring of this run inherits.
        run = replace(run, summary=run.summary.model_copy(update={"notes": [*run.summary.notes, *tracing.notes]}))
        if folder:
            write_run(run, folder)
            end_journal(folder, keep=bool(spec) and not run.summary.complete)
    return run


def _refuse_idle_flags(given: Mapping[str, object], options: EvaluationConfig) -> None:
    """A flag that would do nothing is a slip, and in CI one that looks like a passed check."""
    for name, needed, is_there in (
        ("tolerance", "--against", options.against),
        ("if_unsure", "--against", options.against),
        ("gate_on", "--gate", options.gates),
        ("attack_via", "--target", options.target),
        ("trace", "--target", options.target),
    ):
        if given[name] is not None and not is_there:
            raise InputError(f"--{name.replace('_', '-')} does nothing without {needed}. Add that, or leave it out.")
