"""Which metrics a run scores."""

from collections.abc import Collection, Sequence

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.errors import InputError
from ragtrial.evaluate.fields import possible, require_fields
from ragtrial.evaluate.gates import PRESET, parse_gate
from ragtrial.evaluate.metrics.catalog import check_settings, is_default, resolve_metrics
from ragtrial.evaluate.metrics.declaration import Metric
from ragtrial.evaluate.results import MetricInfo
from ragtrial.evaluate.scoring import Scorer
from ragtrial.models.calls import Calls
from ragtrial.records import Row


class Plan:
    """Metrics asked for by name, or by a gate, must be possible; the default ones run where they are."""

    def __init__(self, wanted: Sequence[str | Metric], options: EvaluationConfig, calls: Calls) -> None:
        gated = [parse_gate(rule).metric for rule in options.gates if rule != PRESET]
        self._source, self.scorer = options.dataset, Scorer(calls, options)

        def resolve(names: Sequence[str | Metric]) -> list[Metric]:
            return resolve_metrics(names, calls.config, options.judges or ["local"], options.thresholds)

        self._candidates = resolve(wanted or ["default", *gated])
        check_settings(self._candidates, calls.config, options.thresholds)
        parts = [part for each in wanted for part in (each.split(",") if isinstance(each, str) else [each])]
        self.required = {metric.name for metric in resolve([part for part in parts if not is_default(part)])}
        self.required |= set(gated)
        if PRESET in options.gates:  # or a target would be met by not being measured
            self.required |= {metric.name for metric in self._candidates if metric.threshold is not None}
        self.metrics: list[Metric] = []
        self.left_out: dict[str, str] = {}

    def fit(self, rows: Sequence[Row], to_come: Collection[str]) -> None:
        require_fields(rows, [m for m in self._candidates if m.name in self.required], self._source, to_come)
        allowed, left_out = possible(rows, self._candidates, to_come)
        self.metrics = [metric for metric in self._candidates if metric in allowed or metric.name in self.required]
        self.left_out = {name: reason for name, reason in left_out.items() if name not in self.required}
        if not self.metrics:
            raise InputError(
                f"{self._source} has nothing to score: no row has 'output', 'contexts' or 'retrieved_ids'. "
                "Add the system's answers, or name a --target to ask, such as --target baseline."
            )
        self.scorer.load_judges(rows, self.metrics, to_come)

    def described(self) -> dict[str, MetricInfo]:
        return {metric.name: self.scorer.describe(metric) for metric in self.metrics}
