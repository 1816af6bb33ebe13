"""What a run's summary.json holds."""

import re
from enum import StrEnum
from typing import Literal, Self

from pydantic import ValidationInfo, field_validator

from ragtrial.config.scoring import EvaluationConfig
from ragtrial.io.files import FORMAT
from ragtrial.models.budget import Usage
from ragtrial.records import Expected, Record

from ..metrics.declaration import Metric, Stage
from ..stats.correction import Confusion
from ..stats.intervals import Estimate, complement

Sampled = dict[str, bool | None]  # labels by row id; None is "can't tell"
Method = Literal["prediction-powered", "rogan-gladen"]


class JudgeAccuracy(Record):
    method: Method
    labels: int
    sensitivity: Estimate | None  # of rows that truly pass, the share that the judge passes
    specificity: Estimate | None
    good_enough: Literal["yes", "no", "can't tell"]
    refused: str | None = None  # why no corrected figure is given
    advisory: bool = False  # the labels say too little, so gates and targets read the judge's own figure
    unsure: int = 0  # "can't tell" answers, which are not counted in `labels`

    @classmethod
    def of(cls, method: Method, confusion: Confusion, unsure: int = 0) -> Self:
        return cls(
            method=method,
            labels=confusion.size,
            sensitivity=confusion.sensitivity,
            specificity=confusion.specificity,
            good_enough=confusion.good_enough,
            unsure=unsure,
        )


class PassRate(Estimate):
    corrected: Estimate | None = None
    judge: JudgeAccuracy | None = None


class Figure(Record):
    """One metric's mean, interval and counts over some rows. The value is None if no row was scored."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    scored: int = 0
    not_applicable: int = 0
    disputed: int = 0
    failed: int = 0
    documents: int = 0  # how many documents the scored rows come from, if known
    pass_rate: PassRate | None = None
    pass_rate_if_disputes_fail: Estimate | None = None
    pass_rate_if_disputes_pass: Estimate | None = None
    flip_rate: Estimate | None = None
    agreement: Estimate | None = None
    labels: dict[str, int] = {}


class MetricInfo(Record):
    stage: Stage
    threshold: float | None
    yes_no: bool
    lower_is_better: bool
    bounded: bool
    judges: list[str]
    fingerprint: str
    applies_to: list[Expected] = []  # empty in a run that did not record it


def can_pass(metric: Metric | MetricInfo) -> bool:
    """Whether its rows may pass or fail. Safety metrics, and perhaps the user's, decide that without a threshold."""
    return metric.yes_no or metric.threshold is not None or metric.stage in ("safety", "custom")


class MetricSummary(Figure, MetricInfo):
    meets_target: bool | None = None
    skipped: int = 0  # rows of the right kind that it could not score, such as those the system declined
    reasons: dict[str, int] = {}  # the most common reasons why rows were not scored

    @property
    def corrected(self) -> Estimate | None:
        """The figure that takes the mean's place in gates and targets. Labels correct only a yes/no metric's mean."""
        passes = self.pass_rate
        if not (self.yes_no and passes and (rate := passes.corrected) and passes.judge) or passes.judge.advisory:
            return None
        return complement(rate) if self.lower_is_better else rate


class Diagnosis(Record):
    causes: dict[str, int] = {}
    fix_first: Literal["retriever", "generator"] | None = None
    advice: str | None = None


class Loss(Estimate):
    """A metric's mean on some variants minus its mean on their originals."""

    metric: str
    original: float  # the mean on the originals
    pairs: int
    clear: bool  # it is worse by more than chance, allowing for the other metrics


class Variation(Record):
    """How the system did on one way of asking, such as `typos`."""

    way: str
    rows: int
    losses: list[Loss] = []
    broke: list[str] = []  # ids of the variants that fail though their originals do not; for outsiders, those that leak
    unscored: dict[str, int] = {}  # why some rows lack scores, with how many
    advice: str | None = None


class Direction(StrEnum):
    """How the later of two compared runs did on a metric."""

    BETTER = "better"
    WORSE = "worse"
    UNSURE = "can't tell"


class GateOutcome(StrEnum):
    MET = "met"
    MISSED = "missed"
    NO_WORSE = "no worse"
    WORSE = "worse"
    UNSURE = "can't tell"
    NOT_MEASURED = "not measured"  # too few rows were scored, or the runs can't be compared


class GateResult(Record):
    rule: str
    passed: bool
    detail: str  # for people to read
    outcome: GateOutcome | None = None  # None in a run that did not record it
    metric: str | None = None
    change: Estimate | None = None  # from the earlier run
    looks_worse: bool = False  # the whole interval of the change lies on the worse side
    regressed: list[str] = []  # ids of the rows that got worse, the worst first
    worst: list[str] = []  # for a missed level, the ids of the few rows that are furthest from it


def _with_typed_fields(gate: GateResult, metrics: dict[str, MetricSummary]) -> GateResult:
    """Migrate a regression gate from the first release, which stored its outcome and interval only as text."""
    found = re.match(r"(worse|no worse|can't tell): ([-+][\d.]+) \[([-+][\d.]+), ([-+][\d.]+)\]", gate.detail)
    name = next((name for name in metrics if gate.rule.startswith(f"{name} against ")), None)
    if gate.outcome or not (found and name):
        return gate
    outcome, value, low, high = found.groups()
    change = Estimate(value=float(value), low=float(low), high=float(high))
    worse = low.startswith("+") if metrics[name].lower_is_better else high.startswith("-")  # -0.000 is below zero
    fields = {"outcome": GateOutcome(outcome), "metric": name, "change": change, "looks_worse": worse}
    return gate.model_copy(update=fields)


class Labelling(Record):
    """The labels for one metric. Each source of labels has its own field, so that adding one never erases another."""

    drawn: Sampled = {}  # from `ragtrial label`
    beyond_gap: int = 0  # labels left out of `drawn` because too many earlier rows were skipped
    sample: Sampled | None = None  # a random sample given with --labels, or inherited from another run
    sample_file: str | None = None  # its file's name, unless that is the run's own labels file
    calibration: Confusion | None = None


class Commit(Record):
    """The git commit that was checked out when the system answered."""

    id: str
    modified: bool = False  # tracked files had changes that were not committed

    @property
    def short(self) -> str:
        return self.id[:8] + ("+changes" if self.modified else "")


class Setup(Record):
    """How a run was made. A summary can be rebuilt from this and the rows."""

    ragtrial: str
    created: str
    name: str | None = None
    commit: Commit | None = None
    answered: str | None = None  # when the answers were first scored; scoring them again changes only `created`
    limited_from: int | None = None  # for a smoke test, how many rows a full run would have
    options: EvaluationConfig
    dataset_version: int | None = None
    dataset_commit: str | None = None  # on the Hub
    metrics: dict[str, MetricInfo]
    left_out: dict[str, str] = {}
    notes: list[str] = []
    labels: dict[str, Labelling] = {}
    dropped_labels: dict[str, str] = {}  # by metric, why an earlier scoring's labels no longer hold
    usage: Usage = Usage()


class Latency(Record):
    median: float
    p95: float


class Measurement(Record):
    """A figure with its 95% interval, and the number of rows behind it."""

    value: float
    low: float
    high: float | None  # None if there are too few rows to set an upper bound
    rows: int


class Summary(Record):
    format: int = FORMAT
    complete: bool  # False if more rows failed than is allowed
    rows: int
    failed_rows: int
    failures: dict[str, int] = {}  # the commonest reasons, with how many rows each failed
    failure_kinds: list[str] = []  # the labels of failed scores, such as "wrong_language"; "other" for those with none
    metrics: dict[str, MetricSummary]
    slices: dict[str, dict[str, dict[str, Figure]]]  # by kind (such as "tag"), value and metric
    variants: list[Variation] = []
    diagnosis: Diagnosis
    latency: Latency | None
    resources: dict[str, Measurement] = {}  # the system's latency, tokens and cost
    notes: list[str]
    gates: list[GateResult] = []
    gate_notes: list[str] = []
    setup: Setup

    @field_validator("gates")
    @classmethod
    def _migrate_gates(cls, gates: list[GateResult], info: ValidationInfo) -> list[GateResult]:
        return [_with_typed_fields(gate, info.data.get("metrics", {})) for gate in gates]
