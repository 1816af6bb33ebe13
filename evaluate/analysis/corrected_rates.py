"""Corrects a metric's pass rate with people's labels, or says why the labels are not enough."""

from collections.abc import Hashable, Iterator, Mapping, Sequence

from ragtrial.text.display import counted

from ..run.schema import JudgeAccuracy, Labelling, MetricSummary, Setup
from ..stats.correction import Confusion, prediction_powered, rogan_gladen
from ..stats.intervals import Estimate, effective_size, wilson

# Both minimums come from benchmarks/label_count.py.
ENOUGH_LABELS = 40
ENOUGH_OF_A_KIND = 10

Corrected = tuple[Estimate | None, JudgeAccuracy]


def correct(verdicts: Mapping[str, bool], clusters: Sequence[Hashable], labelling: Labelling) -> Corrected:
    """Return the corrected pass rate and the judge's accuracy, given its verdicts by row id.

    It uses the larger of the two random samples, or the calibration if that sample is too small.
    """
    sample = max(labelling.sample or {}, labelling.drawn, key=lambda each: _pairs(verdicts, each).size)
    if labelling.calibration and not _is_enough(verdicts, sample):
        return from_calibration(list(verdicts.values()), clusters, labelling.calibration)
    return _from_sample(verdicts, clusters, sample)


def _pairs(verdicts: Mapping[str, bool], sample: Mapping[str, bool | None]) -> Confusion:
    return Confusion.of(
        (label, verdicts[row]) for row, label in sample.items() if label is not None and row in verdicts
    )


def _is_enough(verdicts: Mapping[str, bool], sample: Mapping[str, bool | None]) -> bool:
    """Whether the sample has enough labels, or else covers every row of a small run."""
    size = _pairs(verdicts, sample).size
    return size >= ENOUGH_LABELS or (2 * size > len(verdicts) and verdicts.keys() <= sample.keys())


def _from_sample(
    verdicts: Mapping[str, bool], clusters: Sequence[Hashable], sample: Mapping[str, bool | None]
) -> Corrected:
    confusion = _pairs(verdicts, sample)
    unsure = sum(label is None and row in verdicts for row, label in sample.items())
    accuracy = JudgeAccuracy.of("prediction-powered", confusion, unsure)
    if not _is_enough(verdicts, sample):
        needed = min(ENOUGH_LABELS, len(verdicts))
        return _too_few(accuracy, f"it takes {needed} labels of yes or no, and there are {confusion.size} so far")
    if min(confusion.passes, confusion.fails) >= ENOUGH_OF_A_KIND and not confusion.beats_chance:
        alone = wilson(confusion.passes / confusion.size, confusion.size)
        figure = f"{alone.value:.2f} [{alone.low:.2f}, {alone.high:.2f}]"
        return _refused(accuracy, f"the judge is no better than chance on these labels, which alone give {figure}")

    def estimate(if_unsure: bool | None) -> Estimate:
        labels = [
            None if row not in sample else next(each for each in (sample[row], if_unsure, verdict) if each is not None)
            for row, verdict in verdicts.items()
        ]
        return prediction_powered(list(verdicts.values()), labels, clusters)

    # Rows labelled "can't tell" take the judge's verdict, since leaving them out would bias the rate. The interval is
    # widened to cover all of them passing, and all of them failing.
    cases = [estimate(outcome) for outcome in ((None, False, True) if unsure else (None,))]
    low, high = min(case.low for case in cases), max(case.high for case in cases)
    return Estimate(value=cases[0].value, low=low, high=high), accuracy


def from_calibration(verdicts: Sequence[bool], clusters: Sequence[Hashable], confusion: Confusion) -> Corrected:
    accuracy, rate = JudgeAccuracy.of("rogan-gladen", confusion), sum(verdicts) / len(verdicts)
    if min(confusion.passes, confusion.fails) < ENOUGH_OF_A_KIND:
        held = f"{confusion.passes} that pass and {confusion.fails} that fail"
        return _too_few(accuracy, f"a calibration takes {ENOUGH_OF_A_KIND} labels of each kind, and this has {held}")
    if not confusion.beats_chance:
        return _refused(accuracy, "these labels don't show the judge to be better than chance")
    if not (corrected := rogan_gladen(rate, effective_size(verdicts, clusters), confusion)):
        return _refused(accuracy, "the judge's pass rate here does not fit its calibration; label this run")
    # The Rogan-Gladen estimate is noisy even with many labels. If it is above the judge's own rate but its interval is
    # not, mark it advisory, so that it can't turn a failed gate into a pass.
    return corrected, accuracy.model_copy(update={"advisory": corrected.low <= rate < round(corrected.value, 9)})


def _refused(accuracy: JudgeAccuracy, reason: str) -> Corrected:
    return None, accuracy.model_copy(update={"refused": reason})


def _too_few(accuracy: JudgeAccuracy, reason: str) -> Corrected:
    """Give no correction. Gates then read the judge's own rate, unless the labels already show it is unreliable."""
    return None, accuracy.model_copy(update={"refused": reason, "advisory": accuracy.good_enough != "no"})


def label_notes(metrics: Mapping[str, MetricSummary], setup: Setup) -> Iterator[str]:
    """Yield the scorecard's notes on how labels were used."""
    for name, metric in metrics.items():
        labelling, passes = setup.labels.get(name), metric.pass_rate
        if name in setup.dropped_labels and not (passes and passes.corrected):
            yield f"{name} is no longer corrected: {setup.dropped_labels[name]}. `ragtrial label` corrects this run."
        if not (labelling and passes and (judge := passes.judge)):
            continue
        if judge.good_enough == "no":
            remedy = "Rely on the corrected rate" if passes.corrected else "Label more rows"
            yield f"The judge is not good enough for {name}, going by {judge.labels} labels. {remedy}, or change judge."
        if judge.advisory:
            why = "it has too few labels" if judge.refused else "its calibration does not clearly show a higher rate"
            yield f"Gates and targets read the judge's own figure for {name}: {why}."
        if judge.unsure and passes.corrected:
            yield (
                f"{name} has {counted(judge.unsure, 'answer')} of \"can't tell\". The judge's verdict stands on those "
                "rows, and the corrected interval allows for all of them passing or failing."
            )
        if labelling.calibration and judge.method == "prediction-powered":
            yield f"{name} is corrected by this run's own labels, which take the place of its calibration."
        if labelling.beyond_gap:
            yield (
                f"Not used yet: {counted(labelling.beyond_gap, f'{name} label')} after drawn rows that have none, as "
                "passing over rows would bias the rate. `ragtrial label` goes on at the first of those rows."
            )
