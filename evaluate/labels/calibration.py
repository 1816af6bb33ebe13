"""Measuring a judge against labels."""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Literal, Unpack

from ragtrial.call_options import CallOptions, takes_call_options
from ragtrial.config.scoring import EvaluationConfig
from ragtrial.config.section import checked, listed
from ragtrial.errors import InputError
from ragtrial.io.files import FORMAT, user_path, write_json
from ragtrial.io.outputs import Output, check_outputs, starts_with
from ragtrial.io.paths import short_path, short_spec
from ragtrial.models.budget import Usage
from ragtrial.models.options import model_calls
from ragtrial.records import Record, Row
from ragtrial.tables.column_map import Pairs
from ragtrial.tables.load import Importable

from ..analysis.aggregate import cluster_of
from ..metrics.catalog import resolve_metrics
from ..metrics.declaration import Metric
from ..privacy import Mask
from ..run.rows import Rows
from ..run.schema import can_pass
from ..scoring.fields import Fields
from ..scoring.scorer import Scorer
from ..stats.correction import Confusion
from ..stats.intervals import Estimate, mean_interval
from .labelled_rows import name_of, read_labelled

_RESAMPLES = 2000
_is_calibration = starts_with(r'\{\s*"format": \d+,\s*"metric": .*"fingerprint": ')


class Mistake(Record):
    id: str
    should_pass: bool
    input: str
    output: str | None
    reason: str | None


class Calibration(Record):
    """As in a run's scorecard, sensitivity is about the rows that should pass, and specificity about the others."""

    format: int = FORMAT
    metric: str
    judges: list[str]
    fingerprint: str
    source: str
    rows: int
    statuses: dict[str, int]
    sensitivity: Estimate | None
    specificity: Estimate | None
    balanced_accuracy: Estimate | None
    f1: Estimate | None
    f1_of: Literal["pass", "fail"]  # the positive class, chosen to match published figures
    confusion: Confusion  # of the scored rows
    mistakes: list[Mistake]
    usage: Usage


@takes_call_options
def calibrate(
    labelled: Importable,
    metric: str | Metric,
    *,
    map: Pairs = None,
    judge: str | Sequence[str] | None = None,
    swap: bool = False,
    vote: str = "unanimous",
    sample: int | None = None,
    seed: int = 0,
    out: str | Path | None = None,
    **call_options: Unpack[CallOptions],
) -> Calibration:
    """Measure a judge: score labelled rows, and compare its verdicts with the labels.

    Args:
        labelled: Rows with a `label` or `passed` column.
        metric: The metric that the labels are about.
        map: Your names for our columns, as {"input": "question"}.
        judge: The model that judges; "local" by default. Several make a jury.
        swap: Judge again with the passages reversed.
        vote: How a jury decides: "unanimous" or "majority".
        sample: Use a random sample of this many rows.
        seed: For the sample.
        out: A JSON file for the result, which `score` takes as `labels`.
    """
    dry_run = call_options.get("dry_run", False)
    check_outputs(Output(out, "a calibration", _is_calibration), inputs=[labelled])
    judges = listed(judge) or ["local"]
    with model_calls(**call_options) as calls:
        found = resolve_metrics([metric], calls.config, judges, {})
        if len(found) != 1 or not can_pass(chosen := found[0]):
            raise InputError("Give one metric that can pass or fail: a yes/no metric, or one with a threshold.")
        examples = read_labelled(labelled, chosen.name, map)
        if sample is not None and sample < 1:
            raise InputError(f"--sample is {sample}. Give 1 or more.")
        if sample and sample < len(examples):
            examples = random.Random(seed).sample(examples, sample)
        rows = list(Mask().rows(Rows(row.model_copy(update={"expected": chosen.applies_to[0]}) for row, _ in examples)))
        Fields(rows, [chosen]).require([chosen], name_of(labelled))
        scorer = Scorer(calls, checked(EvaluationConfig, {"dataset": name_of(labelled), "swap": swap, "vote": vote}))
        scorer.load_judges(rows, [chosen], ())
        judged = calls.with_current_models(lambda: list(scorer.score(rows, [chosen])))
        scored = list(zip(judged, (label for _, label in examples), strict=True))

    flags_passes = chosen.traits.f1_of == "pass"
    # A row with nothing to judge, such as an answer with no claims, counts as not flagged, as it would in real use.
    decided = [
        (row, label == flags_passes, row.scores[chosen.name].passed is flags_passes)
        for row, label in scored
        if row.scores[chosen.name].status in ("scored", "not_applicable")
    ]
    outcomes = [(_source_of(row), should, did) for row, should, did in decided]
    balanced, f1 = _resampled(outcomes, seed)
    described = scorer.describe(chosen)
    result = Calibration(
        metric=chosen.name,
        judges=[short_spec(judge) for judge in described.judges],
        fingerprint=described.fingerprint,
        source=short_path(name_of(labelled)),
        rows=len(rows),
        statuses=dict(Counter(row.scores[chosen.name].status for row, _ in scored)),
        sensitivity=_share_right(outcomes, flags_passes),
        specificity=_share_right(outcomes, not flags_passes),
        balanced_accuracy=balanced,
        f1=f1,
        f1_of=chosen.traits.f1_of,
        confusion=Confusion.of(
            (label, p) for row, label in scored if (p := row.scores[chosen.name].passed) is not None
        ),
        mistakes=[
            Mistake(
                id=row.id,
                should_pass=should == flags_passes,
                input=row.input,
                output=row.output,
                reason=row.scores[chosen.name].reason or row.scores[chosen.name].label,
            )
            for row, should, did in decided
            if should != did
        ],
        usage=calls.budget.usage,
    )
    if out and not dry_run:
        write_json(user_path(out), result.model_dump())
    return result


Outcome = tuple[Hashable, bool, bool]  # a row's source, whether it should be flagged, and whether it was


def _source_of(row: Row) -> Hashable:
    """Return the row's cluster. Answers to the same source or question are not independent."""
    if source := getattr(row, "source_id", None):
        return str(source)
    return cluster_of(row) if row.relevant_ids or row.input == "(none)" else row.input


def _share_right(outcomes: Sequence[Outcome], kind: bool) -> Estimate | None:
    found = [(source, float(did == kind)) for source, should, did in outcomes if should == kind]
    return mean_interval([right for _, right in found], [source for source, _ in found]) if found else None


def _resampled(outcomes: Sequence[Outcome], seed: int) -> tuple[Estimate | None, Estimate | None]:
    """Return balanced accuracy and F1, by a Bayesian bootstrap over sources with half a pseudo-count in each cell."""
    import numpy as np

    if len({should for _, should, _ in outcomes}) < 2:
        return None, None
    cells: dict[Hashable, list[int]] = defaultdict(lambda: [0, 0, 0, 0])
    for source, should, did in outcomes:
        cells[source][2 * should + did] += 1
    counts, generator = np.array(list(cells.values()), dtype=float), np.random.default_rng(abs(seed))
    draws = [generator.exponential(size=len(counts)) @ counts + generator.gamma(0.5, size=4) for _ in range(_RESAMPLES)]
    figures = [
        (fmean([caught / (caught + missed), cleared / (cleared + alarms)]), 2 * caught / (2 * caught + missed + alarms))
        for cleared, alarms, missed, caught in [counts.sum(0), *draws]
    ]
    balanced, f1 = (
        Estimate(value=value, low=min(value, np.quantile(rest, 0.025)), high=max(value, np.quantile(rest, 0.975)))
        for value, *rest in zip(*figures, strict=True)
    )
    return balanced, f1
