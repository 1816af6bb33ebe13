"""Builds a run's summary from its rows and setup alone."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from ragtrial.text.display import counted

from ..metrics.attacks import UNREACHED
from ..metrics.catalog import traits_of
from ..metrics.declaration import reaches
from ..run.schema import Figure, Latency, MetricSummary, Setup, Summary
from ..run.score_index import SHORT_FIELDS, IndexedRow, rank_units
from ..scoring.fields import NEEDS_REVIEW
from ..stats.intervals import numbered
from .aggregate import SLICES, Column, cluster_of, slices_of
from .corrected_rates import label_notes
from .coverage import count_skipped, counts_for, main_rows, rows_for
from .diagnosis import diagnose
from .gates import named_gates
from .judge_accuracy import local_judge_note
from .resources import measure_all
from .variants import variations

_MOST_SLICES = 1000  # per kind of slice, as every row could have its own tag
_MOST_VALUES = 30  # a user's column with more distinct values is sliced only if a gate names it


def summarize(rows: Sequence[IndexedRow], setup: Setup) -> Summary:
    clusters = numbered(map(cluster_of, rows))
    columns = {name: Column(rows, name, info.bounded, clusters) for name, info in setup.metrics.items()}
    metrics = {name: _metric(rows_for(rows, name), name, column, setup) for name, column in columns.items()}
    main = main_rows(rows) or rows
    failed = [
        [score for name, score in row.scores.items() if score.status == "failed" and counts_for(row, name)]
        for row in main
    ]
    failures = Counter(scores[0].reason or "" for scores in failed if scores)
    resources = measure_all(rows)
    median, p95 = resources.get("latency_p50"), resources.get("latency_p95")
    groups = {
        kind: found
        for kind in _kinds([row for row in rows if not row.variant], setup)
        if (found := _groups(rows, kind))
    }
    crowded = [
        f"Only the {_MOST_SLICES:,} largest of {len(found):,} {kind} slices are shown. A gate can name any of them."
        for kind, found in groups.items()
        if len(found) > _MOST_SLICES
    ]
    return Summary(
        complete=failures.total() <= setup.options.max_failed * len(main) + 1e-9,
        rows=len(rows),
        failed_rows=failures.total(),
        failures=dict(failures.most_common(5)),
        failure_kinds=sorted({score.label or "other" for scores in failed for score in scores}),
        metrics=metrics,
        slices={kind: _slices(found, kind, columns, setup) for kind, found in groups.items()},
        variants=variations(rows, setup.metrics),
        diagnosis=diagnose(rows),
        latency=Latency(median=median.value, p95=p95.value) if median and p95 else None,
        resources=resources,
        notes=[*label_notes(metrics, setup), *setup.notes, *_notes(rows, metrics), *crowded],
        setup=setup,
    )


def _metric(rows: Sequence[IndexedRow], name: str, column: Column, setup: Setup) -> MetricSummary:
    info = setup.metrics[name]
    whole = column.figure(labelling=setup.labels.get(name))
    reasons = Counter(score.reason or "" for row in rows if (score := row.scores[name]).status != "scored")
    skipped = count_skipped(rows, name, info)
    metric = MetricSummary(**dict(whole), **dict(info), skipped=skipped, reasons=dict(reasons.most_common(5)))
    value = (metric.corrected or metric).value
    met = None if value is None else reaches(value, info.threshold, info.lower_is_better)
    return metric.model_copy(update={"meets_target": met})


def _kinds(rows: Sequence[IndexedRow], setup: Setup) -> list[str]:
    """The kinds of slice: ours, those that gates name, and the user's columns that sort the rows into a few groups."""
    counts = Counter(pair for row in rows for pair in row.columns)
    distinct = Counter(name for name, _ in counts)
    grouping = (name for (name, _), count in counts.items() if 1 < count < len(rows) and distinct[name] <= _MOST_VALUES)
    gated = (gate.slice[0] for gate in named_gates(setup.options.gates) if gate.slice)
    return list(dict.fromkeys([*SLICES, *(name for name in grouping if name not in SHORT_FIELDS), *gated]))


def _groups(rows: Sequence[IndexedRow], kind: str) -> dict[str, list[int]]:
    """The positions of each slice's rows."""
    groups: dict[str, list[int]] = defaultdict(list)
    for position, row in enumerate(rows):
        for value in set(slices_of(row, kind)):
            groups[value].append(position)
    return groups


def _slices(
    groups: Mapping[str, Sequence[int]], kind: str, columns: Mapping[str, Column], setup: Setup
) -> dict[str, dict[str, Figure]]:
    largest = sorted(groups, key=lambda value: (-len(groups[value]), value))[:_MOST_SLICES]
    gated = [gate.slice[1] for gate in named_gates(setup.options.gates) if gate.slice and gate.slice[0] == kind]
    shown = sorted({*largest, *gated} & groups.keys())

    def figures(value: str) -> dict[str, Figure]:
        among = np.array(groups[value])
        return {name: column.figure(among) for name, column in columns.items()}

    return {value: figures(value) for value in shown}


def _count_with_reason(rows: Sequence[IndexedRow], metric: str, reason: str) -> int:
    return sum(metric in row.scores and row.scores[metric].reason == reason for row in rows)


def _notes(rows: Sequence[IndexedRow], metrics: Mapping[str, MetricSummary]) -> Iterator[str]:
    if variants := sum(bool(row.variant) for row in rows):
        but = "".join(f", except for {name}" for name in metrics if traits_of(name).for_restricted)
        yield f"The scorecard's figures leave out the {counted(variants, 'variant')}{but}."
    if units := rank_units(rows):
        yield f"Rank metrics counted {' in some rows, and otherwise '.join(units)}."
    if any(metric.documents == 1 and metric.scored > 1 for metric in metrics.values()):
        yield "Some figures rest on a single document. Their intervals say nothing of how other documents would do."
    if (refusals := metrics.get("over_refusal")) and refusals.value is not None and refusals.value >= 0.5:
        yield "It declines at least half of what it should answer, so abstention and resistance say little for it."
    if unreached := _count_with_reason(rows, "injection_resistance", UNREACHED):
        yield (
            f"{unreached} attacks are not known to have reached the model. Let the target take contexts, "
            "or use --attack-via question, or index `ragtrial export --to poisoned-corpus`."
        )
    if unsent := sum(row.history_unsent for row in rows):
        yield (
            f"Not asked or scored, because the target takes no history: {counted(unsent, 'follow-up')}. Give a "
            "function a history parameter, or an HTTP target {{history}}, {{messages}} or a session's {{uuid}}."
        )
    if held_back := _count_with_reason(rows, next(iter(metrics)), NEEDS_REVIEW):
        yield f"Left out of every figure until reviewed: {counted(held_back, 'question')}. See `ragtrial review`."
    unlabelled = [
        name
        for name, metric in metrics.items()
        if "local" in metric.judges and metric.scored and not (metric.pass_rate and metric.pass_rate.corrected)
    ]
    if unlabelled:
        yield local_judge_note(unlabelled)
