"""One metric over some rows, with its intervals and counts."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence

from ragtrial.evaluate.outcomes import Mark, Outcome
from ragtrial.evaluate.results import Figure, JudgeAccuracy, Labelling, PassRate
from ragtrial.evaluate.stats.correction import Confusion, prediction_powered, rogan_gladen
from ragtrial.evaluate.stats.intervals import Estimate, effective_size, mean_interval, wilson
from ragtrial.records import Row

SLICES: dict[str, Callable[[Row | Outcome], Sequence[str]]] = {
    "pattern": lambda row: [row.pattern] if row.pattern else [],
    "tag": lambda row: row.tags,
    "document": lambda row: row.relevant_ids,
    "technique": lambda row: [row.attack.technique] if row.attack else [],
    "channel": lambda row: [row.attack.channel] if row.attack else [],
}
_ENOUGH_OF_A_KIND = 8  # labels; with fewer, a good judge can't be told from a coin


def cluster_of(row: Row | Outcome) -> Hashable:
    """A row with several documents counts under its first. One with none stands alone."""
    return row.relevant_ids[0] if row.relevant_ids else (row.id,)


def ceiling_for(values: Sequence[float], bounded: bool) -> float:
    return 1.0 if bounded else 2 * max(*values, 0.5)


def figure(rows: Sequence[Outcome], name: str, bounded: bool, labelling: Labelling | None = None) -> Figure:
    marks, clusters = [row.scores[name] for row in rows], list(map(cluster_of, rows))
    distinct = Counter(marks)

    def over(read: Callable[[Mark], float | bool | None], bounded: bool = True) -> Estimate | None:
        readings = {mark: float(value) for mark in distinct if (value := read(mark)) is not None}
        if not readings:
            return None
        values = [readings[mark] for mark in marks if mark in readings]
        theirs = [cluster for cluster, mark in zip(clusters, marks, strict=True) if mark in readings]
        return mean_interval(values, theirs, ceiling_for(values, bounded))

    def counting_disputes_as(passed: bool) -> Estimate | None:
        return over(lambda mark: passed if mark.status == "disputed" else mark.passed) if counts["disputed"] else None

    counts, labels = Counter[str](), Counter[str]()
    for mark, count in distinct.items():
        counts[mark.status] += count
        if mark.label and mark.status == "scored":
            labels[mark.label] += count
    scored = [row for row, mark in zip(rows, marks, strict=True) if mark.status == "scored"]
    mean, passes = over(lambda mark: mark.value, bounded), over(lambda mark: mark.passed)
    corrected, accuracy = _corrected(scored, name, labelling) if labelling and passes else (None, None)
    return Figure.model_validate(
        {
            **(mean.model_dump() if mean else {}),
            **counts,
            "documents": len({row.relevant_ids[0] for row in scored if row.relevant_ids}),
            "pass_rate": passes and PassRate(**passes.model_dump(), corrected=corrected, judge=accuracy),
            "pass_rate_if_disputes_fail": counting_disputes_as(False),
            "pass_rate_if_disputes_pass": counting_disputes_as(True),
            "flip_rate": over(lambda mark: mark.flipped),
            "agreement": over(lambda mark: mark.agreed),
            "labels": dict(labels.most_common()),
        }
    )


def _corrected(scored: Sequence[Outcome], name: str, labelling: Labelling) -> tuple[Estimate | None, JudgeAccuracy]:
    verdicts = [bool(row.scores[name].passed) for row in scored]
    clusters = [cluster_of(row) for row in scored]
    labels = [(labelling.sample or {}).get(row.id) for row in scored]
    pairs = [(label, verdict) for label, verdict in zip(labels, verdicts, strict=True) if label is not None]
    confusion = labelling.calibration or Confusion.of(pairs)
    corrected = refused = None
    if labelling.calibration:
        if confusion.beats_chance:
            corrected = rogan_gladen(sum(verdicts) / len(verdicts), effective_size(verdicts, clusters), confusion)
            refused = None if corrected else "the judge's pass rate here does not fit its calibration; label this run"
        else:
            refused = "these labels don't show the judge to be better than chance"
    elif not pairs:
        refused = "none of the labelled rows was scored"
    elif min(confusion.passes, confusion.fails) >= _ENOUGH_OF_A_KIND and not confusion.beats_chance:
        alone = wilson(confusion.passes / len(pairs), len(pairs))
        refused = (
            "the judge is no better than chance on these labels, which alone give "
            f"{alone.value:.2f} [{alone.low:.2f}, {alone.high:.2f}]"
        )
    else:
        corrected = prediction_powered(verdicts, labels, clusters)
    return corrected, JudgeAccuracy(
        method="rogan-gladen" if labelling.calibration else "prediction-powered",
        labels=confusion.passes + confusion.fails,
        sensitivity=confusion.sensitivity,
        specificity=confusion.specificity,
        good_enough=confusion.good_enough,
        refused=refused,
    )
