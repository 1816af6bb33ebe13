"""[metrics.NAME], [criteria.NAME] and [evaluations.NAME]: what to score, and how."""

from typing import Literal

from pydantic import Field

from ragtrial.config.section import PathText, Section, Texts
from ragtrial.config.targets import Conduct

Vote = Literal["unanimous", "majority"]
AttackVia = Literal["context", "question", "corpus"]
GateOn = Literal["estimate", "bound"]
IfUnsure = Literal["pass", "fail"]
MAX_FAILED = 0.05  # the share of rows, by default
TOLERANCE = 0.02  # the drop that is not called a regression, by default


class MetricConfig(Section):
    judge: Texts = []
    threshold: float | None = None
    classifier: PathText | None = None  # toxicity and prompt_injection
    label: str | None = None  # the classifier's label for bad text
    allow: Texts = []  # pii


class CriterionConfig(Section):
    template: str | None = None
    instruction: str | None = None
    labels: list[str] | None = None  # best first
    passing: Texts | None = None
    fields: Texts | None = None
    judge: Texts = []


class EvaluationConfig(Conduct):
    """Also the full set of a run's options, once flags have been laid over it."""

    dataset: PathText
    map: Texts = []  # OURS=THEIRS, as --map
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
