"""Which metrics a run scores."""

from collections.abc import Collection, Iterator, Sequence

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError
from ragtrial.models.calls import Calls
from ragtrial.models.specs import is_local
from ragtrial.records import Row

from ..metrics.catalog import check_settings, is_default, resolve_metrics
from ..metrics.declaration import Metric
from ..run.rows import index_of
from ..run.schema import MetricInfo
from .fields import Fields
from .reasoning import without_reasoning
from .scorer import Scorer


class Plan:
    """The metrics that a run scores.

    A metric that the user names or gates is required, and it is an error if rows lack its fields. A default metric is
    left out if no row has them.
    """

    def __init__(
        self,
        wanted: Sequence[str | Metric],
        options: EvaluationConfig,
        calls: Calls,
        *,
        gated: Sequence[str],
        thresholds_gated: bool,
    ) -> None:
        """`gated` names the metrics that have a gate. `thresholds_gated` makes every metric's threshold a gate too."""
        self._source, self._scorer = options.dataset, Scorer(calls, options)
        self._in_batches = bool(calls.batch)

        def resolve(names: Sequence[str | Metric]) -> list[Metric]:
            return resolve_metrics(names, calls.config, options.judges or ["local"], options.thresholds)

        self._candidates = resolve(wanted or ["default", *gated])
        if not self._candidates:
            raise InputError("--metrics names none. Name some, or leave it out for all that the rows allow.")
        check_settings(self._candidates, calls.config, options.thresholds)
        parts = [part for each in wanted for part in (each.split(",") if isinstance(each, str) else [each])]
        self._required = {metric.name for metric in resolve([part for part in parts if not is_default(part)])}
        self._required |= set(gated)
        self._thresholds_gated = thresholds_gated
        self._metrics: list[Metric] = []
        self.left_out: dict[str, str] = {}

    def fit(self, rows: Sequence[Row], to_come: Collection[str]) -> None:
        """Choose the metrics that these rows allow, and load their judges.

        `to_come` are fields the target will fill.
        """
        candidates = [m for m in self._candidates if m.name in self._required or _is_default_for(m, rows)]
        if self._thresholds_gated:  # require these, or a gate could pass only because its metric was left out
            kinds = {entry.expected for entry in index_of(rows) if not entry.variant}
            self._required |= {m.name for m in candidates if m.threshold is not None and kinds & {*m.applies_to}}
        fields = Fields(rows, candidates, to_come)
        fields.require([metric for metric in candidates if metric.name in self._required], self._source)
        left_out = {metric.name: reason for metric in candidates if (reason := fields.why_impossible(metric))}
        self._metrics = [m for m in candidates if m.name not in left_out or m.name in self._required]
        self.left_out = {name: reason for name, reason in left_out.items() if name not in self._required}
        if not self._metrics:
            raise InputError(f"{self._source} has nothing to score: {fields.why_nothing_to_score()}")
        if self._in_batches and all(is_local(judge) for metric in self._metrics for judge in metric.judges):
            raise InputError("Batches are for a judge on an endpoint, and none is named. Give --judge openai:<model>.")
        self._scorer.load_judges(rows, self._metrics, to_come)

    def score(self, rows: Sequence[Row]) -> Iterator[Row]:
        return self._scorer.score(rows, self._metrics, must_have=self._required)

    def described(self) -> dict[str, MetricInfo]:
        return {metric.name: self._scorer.describe(metric) for metric in self._metrics}


def _is_default_for(metric: Metric, rows: Sequence[Row]) -> bool:
    wanted = metric.traits.default_if
    return wanted is None or any(wanted(without_reasoning(row)) for row in rows)
