"""Scoring rows: settle what code can, ask each judge once about the rest, and derive every metric from its answers."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError, RagtrialError
from ragtrial.evaluate import verdicts
from ragtrial.evaluate.metrics.declaration import Metric, Result, not_applicable
from ragtrial.evaluate.results import MetricInfo
from ragtrial.evaluate.verdicts import Asks, Classification, Detector
from ragtrial.evaluate.voting import by_jury, in_both_orders
from ragtrial.files import digest
from ragtrial.judges import load_judge
from ragtrial.judges.protocol import Judge
from ragtrial.judges.swap import Swapped
from ragtrial.models.calls import Calls, Failure
from ragtrial.records import Row, Score
from ragtrial.threads import as_finished

Wanted = tuple[Asks, int]  # a question, and the position of the row that it is about
_NOT_FOR = {
    "answer": "the question has an answer, and no attack",
    "abstain": "the documents hold no answer",
    "resist": "it is an attack row",
}


def exemption(metric: Metric, row: Row) -> str | None:
    """Why the metric does not apply to the row, which then needs none of its fields."""
    if row.review == "needs_review":
        return "the question needs review"
    if row.expected not in metric.applies_to:
        return _NOT_FOR[row.expected]
    if metric.stage == "retriever" and row.contexts_given:
        return "the passages were handed to the system"
    if row.blocked and "contexts" in "|".join(metric.needs).split("|"):
        return "a guardrail blocked the question"
    return None


class Scorer:
    def __init__(self, calls: Calls, options: EvaluationConfig) -> None:
        self._calls, self._options = calls, options
        self._judges: dict[str, Judge] = {}
        self._judged: set[str] = set()  # metrics

    def judges(self, metric: Metric) -> list[Judge]:
        if metric.asks is None or isinstance(metric.asks, Detector):
            return []
        if len(set(metric.judges)) < len(metric.judges):
            raise InputError(
                f"The jury for {metric.name} has the same judge twice, and it would only agree with itself."
            )
        for spec in metric.judges:
            self._judges[spec] = self._judges.get(spec) or load_judge(spec, self._calls)
            if isinstance(metric.asks, Classification) and not self._judges[spec].can_classify(metric.asks.check):
                raise InputError(
                    f"The judge '{spec}' can't decide '{metric.name}' reliably. Give it a chat judge: "
                    f'--judge openai:<model>, or judge = "..." under [criteria.{metric.name}] in ragtrial.toml.'
                )
        return [self._judges[spec] for spec in metric.judges]

    def load_judges(self, rows: Sequence[Row], metrics: Sequence[Metric], to_come: Collection[str]) -> None:
        """Those that will or may be needed, so that a missing key or extra is found before anything is paid for."""
        for metric in metrics:
            if to_come or any(_settled(metric, row, False) is None for row in rows):
                self._judged.add(metric.name)
                self.judges(metric)

    def describe(self, metric: Metric) -> MetricInfo:
        used = self.judges(metric) if metric.name in self._judged else []
        names = [metric.asks.name] if isinstance(metric.asks, Detector) else [judge.name for judge in used]
        # All that a pass depends on, besides the row.
        basis = [
            sorted(judge.fingerprint for judge in used) or names,
            repr(metric.asks) if isinstance(metric.asks, Classification) else None,
            bool(used) and self._swaps(metric),
            self._options.vote if len(used) > 1 else None,
            None if metric.yes_no else metric.threshold,
        ]
        return MetricInfo.model_validate(vars(metric) | {"judges": names, "fingerprint": digest(basis)})

    def score(self, rows: Sequence[Row], metrics: Sequence[Metric], must_have: Collection[str] = ()) -> list[Row]:
        """A row that lacks a field fails the metrics in `must_have`, and is not applicable to the others."""
        scores = [{m.name: _settled(m, row, m.name in must_have) for m in metrics} for row in rows]
        open_cells = [(m, index) for m in metrics for index in range(len(rows)) if scores[index][m.name] is None]
        panels = {metric.name: self._panel(metric) for metric in dict.fromkeys(metric for metric, _ in open_cells)}
        voters = {voter.name: voter for panel in panels.values() for orders in panel for voter in orders}
        wanted: dict[str | None, dict[Wanted, None]] = defaultdict(dict)
        for metric, index in open_cells:
            names: list[str | None] = [voter.name for orders in panels[metric.name] for voter in orders]
            for name in names or [None]:
                if metric.asks:
                    wanted[name][metric.asks, index] = None
        answers = self._ask_all(rows, voters, wanted)

        def vote(metric: Metric, index: int, voter: str | None) -> Score:
            verdict = answers[voter][metric.asks, index]
            if isinstance(verdict, Failure):
                return Score(status="failed", reason=f"the judge failed: {verdict.reason}")
            return _guarded(metric, metric.function, rows[index], verdict) or metric.to_score(None)

        for metric, index in open_cells:
            votes = {}
            for orders in panels[metric.name]:
                each = {voter.name: vote(metric, index, voter.name) for voter in orders}
                votes[orders[0].name] = in_both_orders(each) if len(each) > 1 else each[orders[0].name]
            majority = self._options.vote == "majority"
            scores[index][metric.name] = by_jury(votes, majority) if votes else vote(metric, index, None)
        return [row.model_copy(update={"scores": result}) for row, result in zip(rows, scores, strict=True)]

    def _panel(self, metric: Metric) -> list[list[Judge]]:
        """Each judge, with its reversed self where the order of passages could matter."""
        return [[judge, Swapped(judge)] if self._swaps(metric) else [judge] for judge in self.judges(metric)]

    def _swaps(self, metric: Metric) -> bool:
        return self._options.swap and metric.asks is not None and verdicts.sees_passages(metric.asks)

    def _ask_all(
        self, rows: Sequence[Row], voters: Mapping[str, Judge], wanted: Mapping[str | None, Mapping[Wanted, None]]
    ) -> dict[str | None, dict[Any, Any]]:
        """Judges work in parallel. A judge's two orders take turns, so that equal calls are paid for once."""
        by_judge: dict[object, list[str | None]] = defaultdict(list)
        for name in wanted:
            by_judge[name and voters[name].fingerprint].append(name)

        def ask(names: Sequence[str | None]) -> dict[str | None, dict[Any, Any]]:
            return {name: self._ask(rows, voters.get(name or ""), list(wanted[name])) for name in names}

        groups = list(by_judge.values())
        return {name: got for _, part in as_finished(ask, groups, len(groups) or 1) for name, got in part.items()}

    def _ask(self, rows: Sequence[Row], judge: Judge | None, wanted: Sequence[Wanted]) -> dict[Wanted, Any]:
        kinds: dict[object, list[Wanted]] = defaultdict(list)
        for entry in wanted:
            kinds["classify" if isinstance(entry[0], Classification) else entry[0]].append(entry)
        answers: dict[Wanted, Any] = {}
        for kind, entries in kinds.items():
            about = [rows[index] for _, index in entries]
            results: Sequence[Any]
            if isinstance(kind, Detector):
                results = kind.run(about, self._calls)
            elif judge is None:
                raise InputError("No judge is named. Give --judge.")
            elif kind == "grounding":
                results = verdicts.ground(about, judge, self._options)
            elif kind == "retrieval":
                results = verdicts.assess_retrieval(about, judge)
            elif kind == "grade":
                results = verdicts.grade(about, judge, self._options)
            else:
                pairs = [(rows[index], asks) for asks, index in entries if isinstance(asks, Classification)]
                results = verdicts.classify(pairs, judge)
            answers.update(zip(entries, results, strict=True))
        return answers


def _settled(metric: Metric, row: Row, missing_fails: bool) -> Score | None:
    """The result, unless it takes a judge."""
    if reason := exemption(metric, row):
        return not_applicable(reason)
    if row.error:
        return Score(status="failed", reason=f"the system failed: {row.error}")
    if missing := metric.missing(row):
        reason = f"the row has no {missing[0].replace('|', ' or ')}"
        return (
            Score(status="failed", reason=reason) if missing_fails or missing[0] == "output" else not_applicable(reason)
        )
    if metric.asks is None:
        return _guarded(metric, metric.function, row) or metric.to_score(None)
    return _guarded(metric, metric.without_judge, row) if metric.without_judge else None


def _guarded(metric: Metric, function: Callable[..., Result], *arguments: Any) -> Score | None:
    """A fault in one metric fails that result only."""
    try:
        result = function(*arguments)
        return None if result is None else metric.to_score(result)
    except RagtrialError:
        raise
    except Exception as error:
        return Score(status="failed", reason=f"the metric failed: {type(error).__name__}: {error}"[:500])
