"""The page that `history` writes, and the wording that it shares with the terminal."""

import math
import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from ragtrial.html.render import render
from ragtrial.records import Row
from ragtrial.text.display import counted

from ..analysis.resources import RESOURCES
from ..analysis.timeline import History, latest_metrics
from ..analysis.trends import QuestionTrend, Trend
from ..metrics.catalog import traits_of
from ..run.schema import Direction, Measurement, MetricSummary
from ..run.store import REPORT, Run
from . import headlines, phrases
from .headlines import Headline
from .phrases import Tone

TRENDS: dict[Trend, tuple[str, Tone, str]] = {  # a title, a tone and a definition
    Trend.NEWLY_FAILING: ("Newly failing", "bad", "They fail a metric that they passed in the run before."),
    Trend.FLICKERING: ("Flickering", "warn", "Within their last five verdicts, one differs from both its neighbours."),
    Trend.STILL_FAILING: ("Still failing", "bad", "They failed in the run before, too."),
    Trend.SCORED_DIFFERENTLY: (
        "Failing since the scoring changed",
        "warn",
        "They fail only on metrics that are new, or whose judge or threshold changed. The system may be the same.",
    ),
    Trend.FAILING_FROM_THE_START: ("Failing from the start", "warn", "No earlier run has a verdict on them."),
    Trend.FIXED: ("Fixed", "good", "They failed in the run before, and pass now."),
}
_QUESTIONS_LISTED = 300  # for each trend
_VERDICT_TONES: dict[Direction | None, Tone] = {Direction.BETTER: "good", Direction.WORSE: "bad"}


@dataclass(frozen=True)
class Point:
    run: int
    measured: Measurement
    text: str  # with its interval
    tone: Tone


@dataclass(frozen=True)
class Chart:
    name: str
    points: list[Point]
    breaks: list[int]  # the runs at which the set or this metric's scoring changed
    bottom: float
    top: float
    label: Callable[[float], str]
    target: float | None = None
    lower_is_better: bool = True

    @property
    def is_level(self) -> bool:
        return len({point.measured.value for point in self.points}) == 1

    def y(self, value: float | None) -> float:
        """The value's distance from the top, in percent. The open end of an interval reaches the top."""
        return 0 if value is None else round(100 * (self.top - value) / (self.top - self.bottom), 2)


def headline(history: History) -> Headline:
    """How the last run did against the one before it."""
    if len(history.runs) == 1:
        return Headline("plain", "One run so far")
    last, broken = history.runs[-1], history.newly_failing
    worse, better = ([name for name, each in last.verdicts.items() if each is way] for way in reversed(_VERDICT_TONES))
    if broken or worse:
        parts = [f"{counted(len(broken), 'question')} newly fail{'s' * (len(broken) == 1)}"] if broken else []
        parts += [f"worse on {counted(len(worse), 'metric')}"] if worse else []
        text = "; ".join(parts)
        return Headline("bad", text[0].upper() + text[1:])
    if not last.verdicts:
        return Headline("warn", "Can't be compared with the run before")
    if failing := _failed_again(history):
        return Headline("warn", f"{counted(len(failing), 'flickering question')} failed again")
    if not (last.is_whole and history.runs[-2].is_whole):
        return Headline("warn", "No question newly fails among those that both runs scored")
    if last.scoring_changes or any(points[-2] and not points[-1] for points in history.metrics.values()):
        return Headline("warn", "No question newly fails on the metrics that can be compared")
    return Headline(
        "good", "No question newly fails" + (f"; better on {counted(len(better), 'metric')}" * bool(better))
    )


def findings(history: History) -> Iterator[str]:
    """Yield a line for each kind of question that newly fails, with the metrics that it fails. Safety comes first."""
    broken = history.newly_failing
    for (kind, is_variant), count in Counter((each.kind, each.is_variant) for each in broken).items():
        own = [each for each in broken if (each.kind, each.is_variant) == (kind, is_variant)]
        noun = " ".join(filter(None, [kind, "variant" if is_variant else "question"]))
        tally = history.kinds.get(kind or "other", [None])[-1]
        share = f"{count:,} of {counted(tally.judged, noun)}" if tally else counted(count, noun)
        yield f"{share} newly fail{'s' * (count == 1)}: {_metrics_of(own)}"
    if again := _failed_again(history):
        yield f"{counted(len(again), 'flickering question')} failed again: {_metrics_of(again)}"


def _failed_again(history: History) -> list[QuestionTrend]:
    return [each for each in history.flickering if each.results[-1] == "fail" != each.results[-2]]


def _metrics_of(questions: Sequence[QuestionTrend]) -> str:
    counts = Counter(name for each in questions for name in each.metrics)
    return ", ".join(f"{name} ({count:,})" for name, count in counts.most_common())


def history_page(history: History, runs: Sequence[Run], folder: Path) -> Iterator[str]:
    """Yield the page in pieces. `folder` is where it will be saved; links to the runs' reports are relative to it."""
    charts = [_metric_chart(history, name, metric) for name, metric in latest_metrics(runs).items()]
    steady = [chart for chart in charts if len(chart.points) == len(runs) > 1 and chart.is_level]

    def answers(question: QuestionTrend) -> list[tuple[int, Row]]:
        """Its row in the last run, after that of the latest run with the other result, if there is one."""
        results, last = question.results, len(runs) - 1
        others = [at for at in range(last) if results[at] in ("pass", "fail")]
        shown = [*([at for at in others if results[at] != results[-1]] or others)[-1:], last]
        return [(at, runs[at].rows[position]) for at in shown if (position := question.positions[at]) is not None]

    return render(
        [__package__],
        "history.html",
        [],
        history=history,
        verdict=headline(history),
        findings=list(findings(history)),
        ticks=_short_names([run.name for run in history.runs]),
        summaries=[run.summary for run in runs],
        links=[_report_link(run, folder) for run in runs],
        moving=[chart for chart in charts if chart not in steady],
        steady=steady,
        resources=[_resource_chart(history, name) for name in history.resources],
        trends=TRENDS,
        listed=_QUESTIONS_LISTED,
        answers=answers,
        meaning=lambda name: traits_of(name).meaning,
        headlines=headlines,
        phrases=phrases,
    )


def _metric_chart(history: History, name: str, metric: MetricSummary) -> Chart:
    points = [
        Point(at, each, phrases.interval(each), _VERDICT_TONES.get(history.runs[at].verdicts.get(name), "plain"))
        for at, each in enumerate(history.metrics[name])
        if each
    ]
    ends = [end for each in points for end in (each.measured.low, each.measured.high) if end is not None]
    ends += [] if metric.threshold is None else [metric.threshold]
    bottom, top = math.floor(min(ends) * 5) / 5, math.ceil(max(ends) * 5) / 5
    breaks = [at for at, run in enumerate(history.runs) if run.set_change or name in run.scoring_changes]
    top = max(top, bottom + 0.2)
    return Chart(name, points, breaks, bottom, top, "{:.2f}".format, metric.threshold, metric.lower_is_better)


def _resource_chart(history: History, name: str) -> Chart:
    resource = RESOURCES[name]
    points = [
        Point(at, each, resource.interval(each), "plain") for at, each in enumerate(history.resources[name]) if each
    ]
    highest = max(each.measured.high or each.measured.value for each in points) or 1
    step = 10 ** math.floor(math.log10(highest))
    breaks = [at for at, run in enumerate(history.runs) if run.set_change]
    top = max((highest // step + 1) * step, 0.01 if resource.unit == "seconds" else 0)
    return Chart(name, points, breaks, 0, top, lambda value: resource.text(value) if value else "0")


def _short_names(names: Sequence[str]) -> list[str]:
    """The runs' names for a chart's axis, without a folder or other beginning that they all share."""
    cuts = [found.end() for found in re.finditer(r"[/\\ _-](?=.)", names[0])]
    shared = [cut for cut in cuts if all(name[:-1].startswith(names[0][:cut]) for name in names)]
    return [name[max(shared, default=0) :] for name in names]


def _report_link(run: Run, folder: Path) -> str | None:
    """A relative link, given only for a run in or beside the page's folder, so that it names no private path."""
    with suppress(ValueError):  # on another drive
        link = Path(os.path.relpath(run.path / REPORT, folder)) if run.path else None
        if link and link.parts.count("..") <= 1:
            return quote(link.as_posix(), errors="replace")
    return None
