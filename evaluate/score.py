"""The `score` function: check the input, collect answers, score them, and store the run."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

from ragtrial.call_options import CallOptions, takes_call_options
from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError
from ragtrial.io.files import user_path
from ragtrial.io.locks import hold_folder
from ragtrial.io.outputs import Output, check_outputs
from ragtrial.models.options import model_calls

from .finalize import open_labels, write_run
from .inputs import Data, resolve_options
from .metrics.declaration import Metric
from .pipeline import Evaluation
from .run.journal import Journal, end_journal
from .run.resume import replacing_run, reusable_answers
from .run.store import Run, run_outputs
from .targets import load_target
from .targets.function import name_of
from .targets.versions import version_of
from .traces.tracer import Tracing


@takes_call_options
def score(
    data: Data,
    out: str | Path | None = None,
    *,
    name: str | None = None,
    limit: int | None = None,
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
    batch: bool = False,
    batch_files: str | Path | None = None,
    trace: bool = False,
    otlp: str | None = None,
    **call_options: Unpack[CallOptions],
) -> Run:
    """Score a system on a test set, or score recorded answers.

    A failed gate or too many failed rows raise nothing: see `Run.passed`.

    Args:
        data: A set, a table file, hf:org/name, a trace file, a run, an evaluation in ragtrial.toml, or the rows.
        out: The folder for the run. Without it, nothing is stored.
        name: A label for the run, such as a release's version, which reports and `history` show.
        limit: Make a smoke test of this many rows, spread over the patterns.
        map: Your names for our columns, as {"input": "question"}.
        target: The system to ask: a function, "baseline", "python:module:function", a model, or a name in
            ragtrial.toml. Without it, the answers in `data` are scored.
        metrics: Names, or functions under `@metric`. By default, all that the rows allow.
        judge: The model that judges; "local" by default. Several make a jury.
        thresholds: The score at which a row passes, by metric.
        swap: Judge again with the passages reversed, and mark the verdicts that change as disputed.
        vote: How a jury decides: "unanimous" (the default) or "majority".
        static_context: Facts from the system's own prompt, which count as supported.
        refusals: Regular expressions for the system's own ways of declining.
        chunks: A file with your chunks' id, text and source.
        attack_via: How poisoned passages reach the system: "context" (the default), "question" or "corpus".
        gates: Rules that the run must meet, such as "faithfulness>=0.9", or "defaults".
        gate_on: What a gate reads: the "estimate" (the default), or the "bound" of its interval.
        against: A stored run. A regression from it fails this one.
        tolerance: The drop that `against` allows; 0.02 by default.
        if_unsure: Whether to "pass" (the default) or "fail" when the comparison with `against` is inconclusive.
        max_failed: The share of rows that may fail; 0.05 by default.
        max_disputed: The share of rows that a gate lets be disputed; 0.1 by default.
        labels: A file of labels, or a calibration, to correct pass rates with.
        labels_are: How the labelled rows were chosen, if no draw is recorded: "random" or "calibration".
        overwrite: Replace a finished run in `out`.
        resume: Keep the answers in `out` although that run ended, or the target has changed.
        batch: Send the judge's calls through the Batch API, at half price. It may take a day.
        batch_files: Write the judge's calls to this folder as batch files, and read the results put beside them.
        trace: Send the system a traceparent, and keep the trace's id.
        otlp: Trace, and send the scores to the receiver at this URL.
    """
    dry_run = call_options.get("dry_run", False)
    if isinstance(against, Run) and not (against := against.path):
        raise InputError("The run given as `against` was not stored. Score it with `out`.")
    listed = [metrics] if isinstance(metrics, str | Metric) else list(metrics or [])
    given = {
        "map": map,
        "limit": limit,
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
            model_calls(batch=batch_files or batch, **call_options) as calls,
        ):
            options, dataset = resolve_options(data, calls.config, given)
            _refuse_idle_flags(given | {"trace": trace or None}, options)
            reuse = reusable_answers(folder, options, dataset.stored, resume) if folder and not overwrite else "nothing"
            drawn_in = [dataset.stored.path if dataset.stored else None, user_path(out) if out else None]
            label_file = open_labels(labels, labels_are, drawn_in)
            evaluation = Evaluation(dataset, options, listed or options.metrics, label_file, calls)
            tracing = Tracing(trace, otlp, dry_run)
            if spec := target or options.target:
                system = tracing.follow(load_target(spec, dataset.rows, dataset.documents, calls))
                version = version_of(spec, calls.config)
                # A smoke test must not finish a full run's journal, because that deletes the other answers.
                identity = [system.identity, options.limit] if options.limit else system.identity
                evaluation.ask(system, Journal(folder, identity, version, reuse) if folder else None)
            run = evaluation.score(folder, " ".join(str(name or "").split()) or None)
        tracing.send(run.rows)
        # Tracing notes stay out of the setup, because scoring this run again would inherit them.
        run = replace(run, summary=run.summary.model_copy(update={"notes": [*run.summary.notes, *tracing.notes]}))
        if folder:
            write_run(run, folder)
            end_journal(folder, keep=bool(spec) and not run.summary.complete)
    return run


def _refuse_idle_flags(given: Mapping[str, object], options: EvaluationConfig) -> None:
    """Refuse a flag that would have no effect, because in CI it would look like a check that passed."""
    for name, needed, is_there in (
        ("tolerance", "--against", options.against),
        ("if_unsure", "--against", options.against),
        ("gate_on", "--gate", options.gates),
        ("attack_via", "--target", options.target),
        ("trace", "--target", options.target),
    ):
        if given[name] is not None and not is_there:
            raise InputError(f"--{name.replace('_', '-')} does nothing without {needed}. Add that, or leave it out.")
