"""[metrics.NAME], [criteria.NAME] and [evaluations.NAME]: what to score, and how."""

from ragtrial.config.section import Section


class MetricConfig(Section):
    judge: str | None = None
    threshold: float | None = None


class CriterionConfig(Section):
    instruction: str | None = None


class EvaluationConfig(Section):
    dataset: str
