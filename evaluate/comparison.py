"""Comparing runs on the questions that they share."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from pathlib import Path
from statistics import fmean
from typing import Literal

from ragtrial.errors import InputError, suggest
from ragtrial.evaluate.figures import ceiling_for, cluster_of
from ragtrial.evaluate.metrics.catalog import canonical
from ragtrial.evaluate.outcomes import Outcome, rank_units
from ragtrial.evaluate.report.comparing import comparison_page
from ragtrial.evaluate.runs import Run, read_run
from ragtrial.evaluate.stats.intervals import Estimate, mean_interval
from ragtrial.evaluate.stats.paired import ALPHA, PairedDifference, holm, paired_difference
from ragtrial.files import check_output_files, user_path, write_pieces
from ragtrial.records import Record

_WORTH_SEEING = 0.05  # the difference to plan for, where the observed one is next to nothing


class Difference(Estimate):
    """The mean of `after` minus that of `before`, over the questions that both runs scored."""

    metric: str
    before: str
    after: str
    before_mean: float
    after_mean: float
    verdict: Literal["better", "worse", "can't tell"]
    p_value: float  # adjusted for the number of differences
    pairs: int
    unpaired: int  # questions that only one of the two scored
    improved: list[str]  # ids of the rows that flipped
    regressed: list[str]
    questions_needed: int | None  # to settle a tie

    @property
    def moved(self) -> bool:
        return bool(round(self.value, 9) or self.improved or self.regressed)


class Standing(Estimate):
    run: str
    rank: int  # one more than the number of runs that are clearly better


class Comparison(Record):
    runs: list[str]
    questions: int
    differences: list[Difference]
    rankings: dict[str, list[Standing]]  # by metric, best first; for three runs or more
    notes: list[str]

    def clearly_ranked(self) -> list[str]:
        """The metrics on which some run is clearly behind another."""
        return [name for name, standings in self.rankings.items() if any(each.rank > 1 for each in standings)]

    def by_pair(self) -> dict[tuple[str, str], list[Difference]]:
        """The differences between each two runs, the earlier named first."""
        pairs = combinations(self.runs, 2)
        grouped = {pair: [each for each in self.differences if (each.before, each.after) == pair] for pair in pairs}
        return {pair: differences for pair, differences in grouped.items() if differences}


@dataclass(frozen=True)
class Paired:
    """One metric, on the same questions in two runs."""

    metric: str
    rows: list[tuple[Outcome, Outcome]]
    unpaired: int
    sign: int  # -1 where lower is better
    difference: PairedDifference


def common_rows(runs: Sequence[Sequence[Outcome]]) -> list[list[Outcome]]:
    """For each run, its rows for the questions that all have: the same id, question and reference."""
    keyed = [{row.key: row for row in rows} for rows in runs]
    shared = [key for key in keyed[0] if all(key in rows for rows in keyed)]
    if not shared:
        raise InputError("The runs have no question in common (same id, question and reference). Use the same set.")
    return [[rows[key] for key in shared] for rows in keyed]


def _values(rows: Sequence[Outcome], metric: str) -> list[float]:
    return [value for row in rows if (value := row.scores[metric].value) is not None]


def pair(
    run: Run, metric: str, before: Sequence[Outcome], after: Sequence[Outcome], *, fixed_set: bool = False
) -> Paired | None:
    """With `fixed_set`, the claim is about these very questions, so their documents are no sample."""
    scored = [both for both in zip(before, after, strict=True) if _values(both, metric)]
    rows = [both for both in scored if len(_values(both, metric)) == 2]
    if not rows:
        return None
    old, new = (_values(side, metric) for side in zip(*rows, strict=True))
    info = run.metrics[metric]
    difference = paired_difference(
        old, new, [row.id if fixed_set else cluster_of(row) for row, _ in rows], ceiling_for(old + new, info.bounded)
    )
    return Paired(metric, rows, len(scored) - len(rows), -1 if info.lower_is_better else 1, difference)


def compare(
    *runs: Run | str | Path, metrics: str | Sequence[str] | None = None, out: str | Path | None = None
) -> Comparison:
    """Hold each run against each earlier one, on every metric that all of them have, or on those named.

    `out` is an .html file, for a page with the differences and the flipped rows.
    """
    if out and user_path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out} would be a page, so end its name with .html. For the figures, use --json.")
    if len(runs) < 2:
        raise InputError("Give two runs or more to compare, each as an argument of its own.")
    check_output_files(out)
    opened = [run if isinstance(run, Run) else read_run(run) for run in runs]
    paths = [str(run.path or "run") for run in opened]
    names = [path if paths.count(path) == 1 else f"{path} ({index})" for index, path in enumerate(paths, 1)]
    shared = [name for name in opened[0].metrics if all(name in run.metrics for run in opened)]
    listed = ",".join([metrics] if isinstance(metrics, str) else metrics or []).replace(",", " ").split()
    chosen = list(dict.fromkeys(map(canonical, listed))) if listed else shared
    if unknown := [name for name in chosen if name not in shared]:
        raise InputError(f"Not every run has '{unknown[0]}'. {suggest(unknown[0], shared)}")
    rows = common_rows([run.rows.outcomes for run in opened])
    pairings = [
        (names[first], names[second], paired)
        for metric in chosen
        for first, second in combinations(range(len(opened)), 2)
        if (paired := pair(opened[0], metric, rows[first], rows[second]))
    ]
    if not pairings:
        raise InputError("No metric is scored on the same question in these runs. Score them with the same --metrics.")
    p_values = holm([paired.difference.p_value() for _, _, paired in pairings])
    differences = [_difference(*each, p, len(pairings), opened[0]) for each, p in zip(pairings, p_values, strict=True)]
    compared = list(dict.fromkeys(difference.metric for difference in differences))
    notes = list(caveats(opened, len(rows[0]), compared))
    if skipped := [
        name for name in dict.fromkeys(n for run in opened for n in run.metrics) if name not in compared and not listed
    ]:
        notes.append(f"Not compared, as not every run scored them: {', '.join(skipped)}.")
    comparison = Comparison(
        runs=names,
        questions=len(rows[0]),
        differences=differences,
        rankings={m: _standings(opened[0], m, names, rows, differences) for m in compared} if len(opened) > 2 else {},
        notes=notes,
    )
    if out:
        write_pieces(user_path(out), comparison_page(comparison, opened))
    return comparison


def _difference(before: str, after: str, paired: Paired, p_value: float, tests: int, run: Run) -> Difference:
    name, difference = paired.metric, paired.difference
    low, high = difference.interval()
    limit = 1.0 if run.metrics[name].bounded else float("inf")
    changes = {new.id: _flip(old, new, name, paired.sign) for old, new in paired.rows}
    clear = p_value < ALPHA
    return Difference(
        value=difference.value,
        low=max(low, -limit),
        high=min(high, limit),
        metric=name,
        before=before,
        after=after,
        before_mean=fmean(_values([old for old, _ in paired.rows], name)),
        after_mean=fmean(_values([new for _, new in paired.rows], name)),
        verdict="can't tell" if not clear else "better" if difference.value * paired.sign > 0 else "worse",
        p_value=p_value,
        pairs=len(paired.rows),
        unpaired=paired.unpaired,
        improved=[row_id for row_id, change in changes.items() if change > 0],
        regressed=[row_id for row_id, change in changes.items() if change < 0],
        questions_needed=None if clear else difference.questions_for(max(abs(difference.value), _WORTH_SEEING), tests),
    )


def _flip(old: Outcome, new: Outcome, metric: str, sign: int) -> float:
    """Between pass and fail; or, where the metric has neither, any change."""
    before, after = old.scores[metric], new.scores[metric]
    if before.passed is not None and after.passed is not None:
        return after.passed - before.passed
    return sign * round((after.value or 0) - (before.value or 0), 9)


def _standings(
    run: Run, metric: str, names: Sequence[str], rows: Sequence[Sequence[Outcome]], differences: Sequence[Difference]
) -> list[Standing]:
    info = run.metrics[metric]
    scored = [both for both in zip(*rows, strict=True) if len(_values(both, metric)) == len(names)]
    losers = [{"better": d.before, "worse": d.after}.get(d.verdict) for d in differences if d.metric == metric]
    standings = []
    for name, own in zip(names, zip(*scored, strict=True), strict=False):
        values = _values(own, metric)
        mean = mean_interval(values, [cluster_of(row) for row in own], ceiling_for(values, info.bounded))
        standings.append(Standing(**mean.model_dump(), run=name, rank=1 + losers.count(name)))
    return sorted(standings, key=lambda each: (each.rank, each.value if info.lower_is_better else -each.value))


def caveats(runs: Sequence[Run], questions: int, metrics: Sequence[str]) -> Iterator[str]:
    if any(len(run.rows) != questions for run in runs):
        sizes = " and ".join(str(len(run.rows)) for run in runs)
        yield f"The runs have {sizes} questions; only the {questions} that are the same in all are compared."
    if differing := [name for name in metrics if len({run.metrics[name].fingerprint for run in runs}) > 1]:
        yield (
            f"Warning: the judges, their prompts or the thresholds differ for {', '.join(differing)}, so a difference "
            "may be theirs and not the system's. Score the stored runs again with the same `--judge`."
        )
    if len({repr([run.summary.setup.options.static_context, run.summary.setup.options.refusals]) for run in runs}) > 1:
        yield "Warning: the runs declare different static_context or refusals."
    if len(rank_units(outcome for run in runs for outcome in run.rows.outcomes)) > 1:
        yield "Warning: rank metrics counted documents in some rows and passages in others."
    if not all(run.summary.complete for run in runs):
        yield "Warning: a run is incomplete, and its failed rows are left out of the comparison."
