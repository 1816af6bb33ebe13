"""Comparing runs on the questions that they share."""

from collections.abc import Iterator, Sequence
from itertools import combinations

from ragtrial.config.scoring import TOLERANCE
from ragtrial.errors import InputError, suggest
from ragtrial.io.paths import short_path
from ragtrial.records import Record

from ..metrics.catalog import canonical, traits_of
from ..run.schema import Direction
from ..run.score_index import IndexedRow, rank_units
from ..run.store import Run
from ..stats.intervals import Estimate, mean_interval
from .aggregate import ceiling_for, cluster_of
from .changes import (
    LEVEL,
    TESTED_ALONE,
    Change,
    changes_between,
    common_rows,
    family_size,
    is_worse,
    judging_difference,
    lost_rows,
    p_values,
)
from .coverage import counts_for, main_rows
from .resources import ResourceChange, resource_changes

_SMALLEST_EFFECT = 0.05  # `questions_needed` assumes a difference at least this large
_Side = tuple[str, Run, Sequence[IndexedRow]]  # a run, with its name and its rows for the common questions


class Difference(Estimate):
    """The mean of `after` minus that of `before`, over the questions that both runs scored."""

    metric: str
    before: str
    after: str
    before_mean: float
    after_mean: float
    verdict: Direction
    p_value: float  # one-sided, and adjusted for the other metrics and pairs of runs
    looks_worse: bool  # on these questions, the whole interval lies on the worse side
    judges_differ: bool
    pairs: int
    unpaired: int  # questions that only one of the two scored
    improved: list[str]  # ids of the rows whose score moved, the furthest first
    regressed: list[str]
    lost_rows: list[str]  # ids of the rows that are no longer scored, if there are too many for chance
    questions_needed: int | None  # about how many would turn "can't tell" into a verdict
    fell: bool  # the mean is worse, clearly or not

    @property
    def moved(self) -> bool:
        return bool(self.improved or self.regressed or self.lost_rows)

    @property
    def loser(self) -> str | None:
        """The name of the run that is clearly worse, or None. The result does not depend on the order of the runs."""
        if self.verdict is Direction.UNSURE or self.low <= 0 <= self.high:
            return None
        return self.before if self.verdict is Direction.BETTER else self.after


class Standing(Estimate):
    run: str
    rank: int  # one more than the number of runs that are clearly better


class Comparison(Record):
    runs: list[str]
    questions: int
    differences: list[Difference]
    rankings: dict[str, list[Standing]]  # by metric, best first; for three runs or more
    resources: dict[str, list[ResourceChange]]  # by run: its latency, tokens and cost against the first run's
    notes: list[str]
    no_longer_scored: dict[str, list[str]]  # by run: metrics that an earlier run scored, and it did not

    def clearly_ranked(self) -> list[str]:
        """The metrics on which some run is clearly behind another."""
        return [name for name, standings in self.rankings.items() if any(each.rank > 1 for each in standings)]

    def by_pair(self) -> dict[tuple[str, str], list[Difference]]:
        """The differences between each two runs, the earlier named first."""
        pairs = combinations(self.runs, 2)
        grouped = {pair: [each for each in self.differences if (each.before, each.after) == pair] for pair in pairs}
        return {pair: differences for pair, differences in grouped.items() if differences}


def _values(rows: Sequence[IndexedRow], metric: str) -> list[float]:
    return [value for row in rows if (value := row.scores[metric].value) is not None and counts_for(row, metric)]


def run_names(runs: Sequence[Run]) -> list[str]:
    """What to call each run: its name, or else its folder. Those that would be equal are numbered."""
    names = [run.summary.setup.name or short_path(run.path or "run") for run in runs]
    return [name if names.count(name) == 1 else f"{name} ({index})" for index, name in enumerate(names, 1)]


def compare_runs(opened: Sequence[Run], metrics: str | Sequence[str] | None = None) -> Comparison:
    """Compare each run with each earlier one, on the named metrics or on all that they share."""
    names = run_names(opened)
    shared = [name for name in opened[0].metrics if all(name in run.metrics for run in opened)]
    listed = ",".join([metrics] if isinstance(metrics, str) else metrics or []).replace(",", " ").split()
    chosen = list(dict.fromkeys(map(canonical, listed))) if listed else shared
    if unknown := [name for name in chosen if name not in shared]:
        raise InputError(f"Not every run has '{unknown[0]}'. {suggest(unknown[0], shared)}")
    rows = common_rows([run.rows.indexed for run in opened])
    sides = list(zip(names, opened, rows, strict=True))
    pairs = list(combinations(sides, 2))
    differences = [each for before, after in pairs for each in _differences(before, after, chosen, len(pairs))]
    differences.sort(key=lambda each: chosen.index(each.metric))
    if not differences:
        raise InputError("No metric is scored on the same question in these runs. Score them with the same --metrics.")
    compared = list(dict.fromkeys(difference.metric for difference in differences))
    notes = list(caveats(opened, len(rows[0]), compared))
    every = list(dict.fromkeys(name for run in opened for name in run.metrics))
    if skipped := [name for name in every if name not in compared and not listed]:
        notes.append(f"Not compared, as not every run scored them: {', '.join(skipped)}.")
    return Comparison(
        runs=names,
        questions=len(rows[0]),
        differences=differences,
        rankings={m: _standings(opened[0], m, names, rows, differences) for m in compared} if len(opened) > 2 else {},
        resources={name: list(resource_changes(rows[0], own)) for name, _, own in sides[1:]},
        notes=notes,
        no_longer_scored=_no_longer_scored(sides, chosen if listed else every),
    )


def _differences(before: _Side, after: _Side, metrics: Sequence[str], run_pairs: int) -> Iterator[Difference]:
    (old_name, old_run, old_rows), (new_name, new_run, new_rows) = before, after
    changes = changes_between(old_rows, new_rows, {name: new_run.metrics[name] for name in metrics})
    if not changes:
        return
    falls, rises = p_values(changes), p_values(changes, rising=True)
    for change in (each for each in changes if each.paired):
        name, difference, fell = change.metric, change.difference(by_document=True), change.drop > 0
        repeats = 1 if name in TESTED_ALONE else run_pairs
        p_value = min(1.0, (falls if fell else rises)[name].scores * repeats)
        estimate = change.estimate(difference)
        verdict = _direction(change, estimate) if p_value < LEVEL else Direction.UNSURE
        if traits_of(name).for_restricted and is_worse(change, falls[name], TOLERANCE):
            verdict = Direction.WORSE
        before_mean, after_mean = change.values[change.paired].mean(axis=0).tolist()
        lost = lost_rows(change, falls[name], TOLERANCE)
        level = LEVEL / family_size(name, changes) / repeats
        needed = difference.questions_for(max(abs(difference.value), _SMALLEST_EFFECT), level)
        yield Difference(
            **dict(estimate),
            metric=name,
            before=old_name,
            after=new_name,
            before_mean=before_mean,
            after_mean=after_mean,
            verdict=verdict,
            p_value=p_value,
            looks_worse=change.gain_bounds(change.estimate(change.difference(by_document=False)))[1] < 0,
            judges_differ=bool(judging_difference(name, old_run.summary, new_run.summary)),
            pairs=len(change.paired),
            unpaired=len(change.unpaired),
            improved=change.ids(change.gains),
            regressed=change.ids(-change.gains),
            lost_rows=change.ids(-change.coverage_gains) if lost else [],
            questions_needed=needed if verdict is Direction.UNSURE else None,
            fell=fell,
        )


def _direction(change: Change, estimate: Estimate) -> Direction:
    """Return the verdict on a significant change.

    A drop on these questions is enough for "worse". For "better", the interval that allows for other documents must lie
    above zero.
    """
    worst, best = change.gain_bounds(estimate)
    if best < 0 or change.drop > TOLERANCE:
        return Direction.WORSE
    return Direction.BETTER if worst > 0 else Direction.UNSURE


def _no_longer_scored(sides: Sequence[_Side], metrics: Sequence[str]) -> dict[str, list[str]]:
    """For each run, list the metrics that an earlier run scored, and that it was asked for but could not score."""
    gone: dict[str, list[str]] = {}
    scored_before: set[str] = set()
    for name, run, rows in sides:
        scored = {metric for metric in run.metrics if any(row.scores[metric].status == "scored" for row in rows)}
        tried = {*run.metrics, *run.summary.setup.left_out}
        gone[name] = [metric for metric in metrics if metric in (scored_before & tried) - scored]
        scored_before |= scored
    return gone


def _standings(
    run: Run, metric: str, names: Sequence[str], rows: Sequence[Sequence[IndexedRow]], differences: Sequence[Difference]
) -> list[Standing]:
    info = run.metrics[metric]
    scored = [both for both in zip(*rows, strict=True) if len(_values(both, metric)) == len(names)]
    losers = [each.loser for each in differences if each.metric == metric]
    standings = []
    for name, own in zip(names, zip(*scored, strict=True), strict=False):
        values = _values(own, metric)
        mean = mean_interval(values, [cluster_of(row) for row in own], ceiling_for(values, info.bounded))
        standings.append(Standing(**mean.model_dump(), run=name, rank=1 + losers.count(name)))
    return sorted(standings, key=lambda each: (each.rank, each.value if info.lower_is_better else -each.value))


def caveats(runs: Sequence[Run], questions: int, metrics: Sequence[str]) -> Iterator[str]:
    """Yield warnings about differences between the runs that may distort a comparison."""
    counts = [len(main_rows(run.rows.indexed)) for run in runs]
    if any(count != questions for count in counts):
        sizes = " and ".join(map(str, counts))
        yield f"The runs have {sizes} questions; only the {questions} that are the same in all are compared."
    if differing := [name for name in metrics if len({run.metrics[name].fingerprint for run in runs}) > 1]:
        yield (
            f"Warning: the judges, their prompts or the thresholds differ for {', '.join(differing)}, so a difference "
            "may be theirs and not the system's. Score the stored runs again with the same `--judge`."
        )
    options = [run.summary.setup.options for run in runs]
    if len({(frozenset(each.static_context), frozenset(each.refusals)) for each in options}) > 1:
        yield (
            "Warning: the runs declare different static_context or refusals, so a difference may be theirs and not "
            "the system's. Score the stored runs again with the same ones."
        )
    if any(run.summary.setup.limited_from for run in runs):
        yield "Warning: a run is a smoke test, with too few rows to show most differences."
    if len(rank_units(entry for run in runs for entry in run.rows.indexed)) > 1:
        yield "Warning: rank metrics counted documents in some rows and passages in others."
    if not all(run.summary.complete for run in runs):
        yield "Warning: a run is incomplete, and its failed rows are left out of the comparison."
