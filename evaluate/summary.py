"""A run's summary: a pure function of its rows and setup."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import median

from ragtrial.evaluate.diagnosis import diagnose
from ragtrial.evaluate.figures import SLICES, figure
from ragtrial.evaluate.known_error import local_judge_note
from ragtrial.evaluate.metrics.declaration import reaches
from ragtrial.evaluate.ranking import rank_units
from ragtrial.evaluate.results import Figure, Latency, MetricSummary, Setup, Summary
from ragtrial.records import Row


def summarize(rows: Sequence[Row], setup: Setup) -> Summary:
    metrics = {name: _metric(rows, name, setup) for name in setup.metrics}
    failed = sum(any(score.status == "failed" for score in row.scores.values()) for row in rows)
    latencies = sorted(row.latency for row in rows if row.latency is not None)
    return Summary(
        complete=failed <= setup.options.max_failed * len(rows) + 1e-9,
        rows=len(rows),
        failed_rows=failed,
        metrics=metrics,
        slices={kind: sliced for kind in SLICES if (sliced := _slices(rows, kind, setup))},
        diagnosis=diagnose(rows),
        latency=Latency(median=median(latencies), p95=latencies[int(0.95 * len(latencies))]) if latencies else None,
        notes=[*setup.notes, *_notes(rows, metrics)],
        setup=setup,
    )


def _metric(rows: Sequence[Row], name: str, setup: Setup) -> MetricSummary:
    info = setup.metrics[name]
    whole = figure(rows, name, info.bounded, setup.labels.get(name))
    reasons = Counter(row.scores[name].reason or "" for row in rows if row.scores[name].status != "scored")
    return MetricSummary(
        **dict(whole),
        **dict(info),
        meets_target=None if whole.value is None else reaches(whole.value, info.threshold, info.lower_is_better),
        reasons=dict(reasons.most_common(5)),
    )


def _slices(rows: Sequence[Row], kind: str, setup: Setup) -> dict[str, dict[str, Figure]]:
    groups: dict[str, list[Row]] = defaultdict(list)
    for row in rows:
        for value in dict.fromkeys(SLICES[kind](row)):
            groups[value].append(row)
    return {
        value: {name: figure(group, name, info.bounded) for name, info in setup.metrics.items()}
        for value, group in sorted(groups.items())
    }


def _notes(rows: Sequence[Row], metrics: Mapping[str, MetricSummary]) -> Iterator[str]:
    if units := rank_units(rows):
        yield f"Rank metrics counted {' in some rows, and otherwise '.join(units)}."
    if any(metric.documents == 1 and metric.scored > 1 for metric in metrics.values()):
        yield "Some figures rest on a single document. Their intervals say nothing of how other documents would do."
    if (refusals := metrics.get("over_refusal")) and refusals.value is not None and refusals.value >= 0.5:
        yield "It declines most questions that it should answer, so abstention and resistance say little for it."
    unreached = sum("not known to have reached" in (s.reason or "") for row in rows for s in row.scores.values())
    if unreached:
        yield (
            f"{unreached} attacks are not known to have reached the model. Let the target take contexts, "
            "or use --attack-via question, or index `ragtrial export --to poisoned-corpus`."
        )
    unlabelled = [
        name
        for name, metric in metrics.items()
        if "local" in metric.judges and metric.scored and not (metric.pass_rate and metric.pass_rate.corrected)
    ]
    if unlabelled:
        yield local_judge_note(unlabelled)
