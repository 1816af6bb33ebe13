"""Decides which of a run's labels still apply when it is scored again, and gives a reason for each one dropped."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from ragtrial.errors import InputError
from ragtrial.models.budget import Usage
from ragtrial.records import Row

from ..run.schema import Labelling, MetricInfo
from ..run.store import LABELS, ROWS, Run, is_run, read_run, read_summary
from .draws import DRAW, answer_hash, asked_threshold, with_saved_labels


def replaced_run(folder: Path | None) -> Run | None:
    """Return the run that is about to be overwritten, if it may have labels and can be read."""
    try:
        labelled = folder and is_run(folder) and ((folder / DRAW).exists() or read_summary(folder).setup.labels)
        return read_run(folder) if folder and labelled else None
    except InputError:
        return None


def check_calibrations(stored: Run, metrics: Mapping[str, MetricInfo], usage: Usage, gated: Collection[str]) -> None:
    """Raise if a gated metric would lose its calibration, as the gate could then pass on an uncorrected rate."""
    for name in gated:
        passes = stored.metrics[name].pass_rate if name in stored.metrics else None
        calibrated = passes and passes.judge and passes.judge.method == "rogan-gladen" and not passes.judge.advisory
        if calibrated and metrics[name].yes_no and _judge_differs(stored, name, metrics[name], usage):
            raise InputError(
                f"{stored.path or 'The run'} has a calibration for {name}, which measured another judge or prompt "
                f"({', '.join(stored.metrics[name].judges)}), so its gate would read an uncorrected rate. Run "
                "`ragtrial calibrate` with this judge and give its file as --labels; or, to go without, score "
                f"{Path(stored.path or '') / ROWS}."
            )


def inherit(
    source: Run, rows: Sequence[Row], metrics: Mapping[str, MetricInfo], usage: Usage, folder: Path | None
) -> tuple[dict[str, Labelling], dict[str, str]]:
    """Return the labels of `source` that still apply to these rows, and the reason for each metric's that don't.

    A random sample stays valid when the judge changes. A calibration does not.
    """
    labellings, dropped_before = with_saved_labels(source), source.summary.setup.dropped_labels
    same_answers = bool(labellings or dropped_before) and _judged(source.rows) == _judged(rows)
    kept, dropped = {}, dict(dropped_before if same_answers else {})
    for name, labelling in labellings.items():
        if name not in metrics:
            continue
        before, now = source.metrics[name], metrics[name]
        if not same_answers:
            dropped[name] = "its labels were for other answers or references"
        elif asked_threshold(before) != asked_threshold(now):
            dropped[name] = "its labels were for another threshold"
        else:
            if labelling.calibration and _judge_differs(source, name, now, usage):
                dropped[name] = f"its calibration measured another judge or prompt ({', '.join(before.judges)})"
                labelling = labelling.model_copy(update={"calibration": None})
            if not (folder and source.path and folder.resolve() == source.path.resolve()):
                labelling = _detached(labelling)
            if labelling != Labelling():
                kept[name] = labelling
    return kept, dropped


def _judge_differs(earlier: Run, name: str, now: MetricInfo, usage: Usage) -> bool:
    same_setup = earlier.metrics[name].fingerprint == now.fingerprint
    return not same_setup or usage.served_otherwise(earlier.summary.setup.usage, now.judges)


def _judged(rows: Sequence[Row]) -> dict[str, tuple[str, str | None]]:
    return {row.id: (answer_hash(row), row.reference) for row in rows}


def _detached(labelling: Labelling) -> Labelling:
    """Copy labels for a run in another folder, so that the labels file there does not replace them."""
    sample = max(labelling.sample or {}, labelling.drawn, key=len) or None
    return Labelling(
        sample=sample, sample_file=sample and (labelling.sample_file or LABELS), calibration=labelling.calibration
    )
