"""Scoring rows: compute what needs no judge, ask each judge once about the rest, and derive the other metrics."""

from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterator, Sequence
from typing import Any

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError, RagtrialError
from ragtrial.io.batches import batches
from ragtrial.io.files import digest
from ragtrial.judges import load_judge
from ragtrial.judges.protocol import Judge, WrongLanguage
from ragtrial.judges.swap import Swapped
from ragtrial.models.calls import Calls, Failure
from ragtrial.records import Row, Score

from ..metrics import verdicts
from ..metrics.declaration import Metric, Result, not_applicable
from ..metrics.verdicts import Classification, Detector
from ..run.rows import index_of
from ..run.schema import MetricInfo
from .fields import exemption, shape_for
from .judge_calls import Wanted, ask_all
from .reasoning import without_reasoning
from .votes import by_jury, in_both_orders

Pending = tuple[Row, dict[str, Score | None]]  # a score is None until a judge has been asked
_ROWS_AT_A_TIME = 2000  # limits memory, and is large enough to keep the judges busy


class Scorer:
    def __init__(self, calls: Calls, options: EvaluationConfig) -> None:
        self._calls, self._options = calls, options
        self._judges: dict[str, Judge] = {}
        self._judged: set[str] = set()  # the names of the metrics whose judges are loaded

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
        """Load the judges that may be needed, so that a missing key or package is found before any paid call."""
        needed = {metric.name for metric in metrics if metric.asks and to_come}
        for row in map(without_reasoning, rows):
            if not (unsure := [metric for metric in metrics if metric.asks and metric.name not in needed]):
                break
            needed |= {m.name for m in unsure if (_ruled_out(m, row, False) or _by_code(m, row)) is None}
        for metric in metrics:
            if metric.name in needed - self._judged:
                self.judges(metric)
                if isinstance(metric.asks, Detector) and metric.asks.verify:
                    metric.asks.verify(self._calls)
        self._judged |= needed

    def describe(self, metric: Metric) -> MetricInfo:
        used = self.judges(metric) if metric.name in self._judged else []
        names = [metric.asks.name] if isinstance(metric.asks, Detector) else [judge.name for judge in used]
        classifies = isinstance(metric.asks, Classification)
        # Everything besides the row that decides whether it passes.
        basis = [
            sorted(judge.classify_fingerprint if classifies else judge.fingerprint for judge in used) or names,
            repr(metric.asks) if classifies else None,
            metric.asks.settings if isinstance(metric.asks, Detector) else None,
            bool(used) and self._swaps(metric),
            self._options.vote if len(used) > 1 else None,
            None if metric.yes_no else metric.threshold,
        ]
        return MetricInfo.model_validate(vars(metric) | {"judges": names, "fingerprint": digest(basis)})

    def score(self, rows: Sequence[Row], metrics: Sequence[Metric], must_have: Collection[str] = ()) -> Iterator[Row]:
        """The rows with their scores, in order and as they are ready.

        A row that lacks a field fails the metrics in `must_have`, and is not applicable to the others.
        """
        waiting: list[Pending] = []
        indexed = index_of(rows)
        varied = {each.variant_of for each in indexed}
        positions = {each.id: each.position for each in indexed if each.id in varied}

        def as_original(row: Row) -> Row:
            """Return a variant with its original's question, so that typos or translation can't confuse the judge."""
            if not row.is_variant or row.variant_of not in positions:
                return row
            original = rows[positions[row.variant_of]]
            return row.model_copy(update={"input": original.input, "history": original.history})

        for done, (row, scores) in enumerate(_settled(rows, metrics, must_have), 1):
            if waiting or not all(scores.values()):
                waiting.append((row, scores))
            else:
                yield row.model_copy(update={"scores": scores})
            if waiting and (len(waiting) == _ROWS_AT_A_TIME or done == len(rows)):
                yield from self._judge(waiting, metrics, as_original)
                waiting = []
            if done % _ROWS_AT_A_TIME == 0 and not waiting:
                self._calls.report("Scoring rows", done, len(rows))

    def _judge(
        self, waiting: Sequence[Pending], metrics: Sequence[Metric], as_original: Callable[[Row], Row]
    ) -> list[Row]:
        rows, scores = [without_reasoning(row) for row, _ in waiting], [so_far for _, so_far in waiting]
        open_cells = [(m, index) for m in metrics for index in range(len(rows)) if scores[index][m.name] is None]
        panels = {metric.name: self._panel(metric) for metric in dict.fromkeys(metric for metric, _ in open_cells)}
        voters = {voter.name: voter for panel in panels.values() for orders in panel for voter in orders}
        wanted: dict[str | None, dict[Wanted, None]] = defaultdict(dict)
        for metric, index in open_cells:
            names: list[str | None] = [voter.name for orders in panels[metric.name] for voter in orders]
            for name in names or [None]:
                if metric.asks:
                    wanted[name][metric.asks, index] = None
        answers = ask_all(rows, list(map(as_original, rows)), voters, wanted, self._options, self._calls)

        def vote(metric: Metric, index: int, voter: str | None) -> Score:
            verdict = answers[voter][metric.asks, index] if metric.asks else None
            if isinstance(verdict, WrongLanguage):
                failed = Score(status="failed", label="wrong_language", reason=verdict.reason)
                return metric.to_score(metric.traits.in_other_languages or failed)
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
        return [row.model_copy(update={"scores": result}) for row, result in waiting]

    def _panel(self, metric: Metric) -> list[list[Judge]]:
        """Each judge, paired with a version that sees the passages reversed if their order could matter."""
        return [[judge, Swapped(judge)] if self._swaps(metric) else [judge] for judge in self.judges(metric)]

    def _swaps(self, metric: Metric) -> bool:
        return self._options.swap and metric.asks is not None and verdicts.sees_passages(metric.asks)


def _settled(rows: Sequence[Row], metrics: Sequence[Metric], must_have: Collection[str]) -> Iterator[Pending]:
    """Yield each row with the scores that need no judge. The other scores are None."""
    shape, by_shape = shape_for(metrics), dict[Hashable, dict[str, Score | None]]()

    def ruled_out(row: Row) -> dict[str, Score | None]:
        # a row's error is quoted in its scores, so they can't be shared
        if (key := shape(row)) not in by_shape or row.error:
            by_shape[key] = {metric.name: _ruled_out(metric, row, metric.name in must_have) for metric in metrics}
        return by_shape[key].copy()

    for batch in batches(rows):
        results, seen = list(map(ruled_out, batch)), list(map(without_reasoning, batch))
        for metric in metrics:
            for row, scores in zip(seen, results, strict=True):
                scores[metric.name] = scores[metric.name] or _by_code(metric, row)
        yield from zip(batch, results, strict=True)


def _ruled_out(metric: Metric, row: Row, missing_fails: bool) -> Score | None:
    """Return a failed or not-applicable score if the metric can't be computed for this row, or else None."""
    if reason := exemption(metric, row):
        return not_applicable(reason)
    if row.error:
        return Score(status="failed", reason=f"the system failed: {row.error}")
    if missing := metric.missing(row):
        reason = f"the row has no {missing[0].replace('|', ' or ')}"
        return (
            Score(status="failed", label="missing_field", reason=reason)
            if missing_fails or missing[0] == "output"
            else not_applicable(reason)
        )
    return None


def _by_code(metric: Metric, row: Row) -> Score | None:
    """Return the metric's score if it can be computed without a judge, or else None."""
    if metric.traits.skips_follow_ups and row.column("follow_up") is True and not row.history:
        return not_applicable("it is a follow-up question, whose meaning may lie in the earlier conversation")
    if metric.asks is None:
        return _guarded(metric, metric.function, row) or metric.to_score(None)
    return _guarded(metric, metric.without_judge, row) if metric.without_judge else None


def _guarded(metric: Metric, function: Callable[..., Result], *arguments: Any) -> Score | None:
    """Call a metric's function. An exception fails only this one score."""
    try:
        result = function(*arguments)
        return None if result is None else metric.to_score(result)
    except RagtrialError:
        raise
    except Exception as error:
        return Score(status="failed", reason=f"the metric failed: {type(error).__name__}: {error}"[:500])
