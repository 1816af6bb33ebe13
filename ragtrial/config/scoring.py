"""[metrics.NAME], [criteria.NAME] and [evaluations.NAME]: what to score, and how."""

from typing import Literal

from pydantic import Field

from ragtrial.config.section import PathText, Section, Texts
from ragtrial.config.targets import AllowedWording

Vote = Literal["unanimous", "majority"]
AttackVia = Literal["context", "question", "corpus"]
GateOn = Literal["estimate", "bound"]
IfUnsure = Literal["pass", "fail"]
MAX_FAILED = 0.05  # the default share of rows that may fail
TOLERANCE = 0.02  # the default drop in a mean that does not count as a regression


class MetricConfig(Section):
    judge: Texts = []
    threshold: float | None = None
    classifier: PathText | None = None  # a model to use in place of the judge, for toxicity and prompt_injection
    label: str | None = None  # the classifier's label for bad text
    allow: Texts = []  # for the pii metric: values, wildcards and kinds that don't count as personal data


class CriterionConfig(Section):
    template: str | None = None
    instruction: str | None = None
    labels: list[str] | None = None  # best first
    passing: Texts | None = None
    fields: Texts | None = None
    judge: Texts = []


class EvaluationConfig(AllowedWording):
    """An [evaluations.NAME] table. It also holds a run's options, with flags overriding the table's values."""

    dataset: PathText
    map: Texts = []  # OURS=THEIRS, as --map
    limit: int | None = Field(None, ge=1)
    target: str | None = None
    metrics: Texts = []
    judges: Texts = []
    thresholds: dict[str, float] = {}
    swap: bool = False
    vote: Vote = "unanimous"
    chunks: PathText | None = None
    attack_via: AttackVia = "context"
    gates: Texts = []
    gate_on: GateOn = "estimate"
    against: PathText | None = None
    tolerance: float = Field(TOLERANCE, ge=0, le=1)
    if_unsure: IfUnsure = "pass"
    max_failed: float = Field(MAX_FAILED, ge=0, le=1)
    max_disputed: float = Field(0.1, ge=0, le=1)
