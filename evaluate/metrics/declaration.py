"""The `@metric` decorator, which declares both built-in metrics and users' own."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pydantic_core import to_json

from ragtrial.config.scoring import MetricConfig
from ragtrial.errors import InputError, suggest
from ragtrial.records import Expected, Row, Score

from .verdicts import Asks

Stage = Literal["retriever", "generator", "robustness", "safety", "custom"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Result = Score | float | bool | None
FOR_JURIES = frozenset({"votes", "flipped", "agreed"})  # the keys of `Score.details` that voting writes
Symptom = Literal["not_retrieved", "wrong", "invented", "refused", "should_decline", "hijacked", "miscited", "leaked"]


@dataclass(frozen=True)
class Traits:
    """What the catalog, reports, labelling and comparisons need to know about a built-in metric."""

    meaning: str = ""  # one line for the scorecard
    default: bool = False  # scored when --metrics is not given
    default_if: Callable[[Row], bool] | None = None  # if set, the metric is a default only if some row passes this test
    aliases: tuple[str, ...] = ()  # other names that users may give it by
    symptom: Symptom | None = None  # what failing it says about a row; `cause_of` finds the row's cause from these
    complement: str | None = None  # the name of 1 minus its pass rate, if reports should show that too
    show_labels: bool = True  # whether the scorecard counts its scores' labels
    # Whether it gets its own regression test. This is for a metric with so few rows that a joint test of all metrics
    # would miss any drop.
    tested_alone: bool = False
    # Whether it is aggregated over the rows that have `forbidden_ids`, variants included. Other metrics are aggregated
    # over the rows that are not variants.
    for_restricted: bool = False
    skips_follow_ups: bool = False  # it needs a question that makes sense without the earlier conversation
    in_other_languages: Score | None = None  # the score to give, if any, when the judge can't read the row's language

    label_question: str | None = None  # what `ragtrial label` asks; yes is a pass, and {share} is the threshold
    labelled_by_default: bool = False  # whether `ragtrial label` asks it when --metrics is not given
    pass_labels: tuple[str, ...] = ()  # the words that mean a pass in a file given to `ragtrial calibrate`
    fail_labels: tuple[str, ...] = ()
    f1_of: Literal["pass", "fail"] = "fail"  # the positive class of a calibration's F1

    with_cutoff: "Callable[[int], Metric] | None" = None  # for a name such as hit@5: builds the metric for another k
    settings: tuple[str, ...] = ()  # the keys that it reads from [metrics.NAME], besides judge and threshold
    # Builds the metric from those settings and its judges.
    configure: "Callable[[MetricConfig, Sequence[str]], Metric] | None" = None


@dataclass(frozen=True)
class Metric:
    """A declared metric. `metric` describes the fields."""

    name: str
    function: Callable[..., Result]
    stage: Stage
    needs: tuple[str, ...]
    applies_to: tuple[Expected, ...]
    asks: Asks | None
    without_judge: Callable[[Row], Result] | None
    threshold: float | None
    yes_no: bool
    lower_is_better: bool
    bounded: bool
    traits: Traits = field(default=Traits(), compare=False)
    judges: tuple[str, ...] = ()  # replace the run's judges for this metric

    def missing(self, row: Row) -> list[str]:
        """Return the entries of `needs` that the row lacks."""
        return [need for need in self.needs if not any(has_field(row, name) for name in need.split("|"))]

    def to_score(self, result: Any) -> Score:
        """Turn the function's result into a `Score`: check its range, and decide whether it passes."""
        if result is None:
            return not_applicable("the metric gave no value")
        if isinstance(result, (str, bytes)):
            raise ValueError("a metric returns a number, a bool, a Score or None, not text")
        score = result if isinstance(result, Score) else Score(value=float(result))
        if score.details:
            to_json(score.details)  # raises now, so that details that can't be stored fail only this row
            if reserved := FOR_JURIES.intersection(score.details):
                raise ValueError(f"details['{min(reserved)}'] is kept for juries; give it another name")
        if score.value is None:
            return score
        if score.value < 0 or (self.bounded and score.value > 1) or (self.yes_no and score.value not in (0, 1)):
            raise ValueError(f"{score.value:g} is out of range; see `bounded` and `yes_no` in its declaration")
        if self.yes_no:
            passed: bool | None = score.value == (0 if self.lower_is_better else 1)
        elif self.threshold is None:
            return score
        else:
            passed = reaches(score.value, self.threshold, self.lower_is_better)
        return score if passed is score.passed else score.model_copy(update={"passed": passed})


def reaches(value: float, threshold: float | None, lower_is_better: bool) -> bool | None:
    """Whether the value meets the threshold, or None if there is no threshold."""
    if threshold is None:
        return None
    return value <= threshold + 1e-9 if lower_is_better else value >= threshold - 1e-9


def has_field(row: Row, name: str) -> bool:
    value = row.column(name)
    # An empty answer or an empty retrieval is a real result. An empty reference or evidence is missing data.
    if name in ("output", "contexts", "retrieved_ids", "retrieval_relevance"):
        return value is not None
    return bool(value.strip()) if isinstance(value, str) else value is not None and value != []


def not_applicable(reason: str, label: str | None = None) -> Score:
    return Score(status="not_applicable", reason=reason, label=label)


def metric(
    name: str | None = None,
    *,
    stage: Stage = "custom",
    needs: Sequence[str] = ("output",),
    applies_to: Expected | Sequence[Expected] = ("answer",),
    asks: Asks | None = None,
    without_judge: Callable[[Row], Result] | None = None,
    threshold: float | None = None,
    yes_no: bool = False,
    lower_is_better: bool = False,
    bounded: bool = True,
    traits: Traits | None = None,
) -> Callable[[Callable[..., Result]], Metric]:
    """Return a decorator that turns a function of a row into a metric.

    The function returns a number, a bool, a `Score`, or None if the metric does not apply to the row.

    Args:
        name: The metric's name. By default, the function's.
        stage: Its section of the scorecard: retriever, generator, robustness, safety or custom.
        needs: The row's fields that it reads. "a|b" means that either will do.
        applies_to: The kinds of question that it scores: answer, abstain or resist.
        asks: What to ask the judge: grounding, retrieval or grade. The reply is the function's second argument.
        without_judge: A function that may score a row before the judge is asked, or else returns None.
        threshold: The value that a row must reach to pass, and the target for the mean.
        yes_no: Whether every value is 0 or 1. The threshold is then only the target for the mean.
        lower_is_better: Whether low values pass.
        bounded: Whether values lie from 0 to 1. If false, they have no upper limit.
        traits: For built-in metrics only: their meaning, whether they run by default, and so on.
    """
    if callable(name):
        raise InputError("Write @metric(...) with brackets.")
    applies_to = (applies_to,) if isinstance(applies_to, str) else applies_to
    choices: list[tuple[str, Sequence[str]]] = [(stage, STAGES), *((each, get_args(Expected)) for each in applies_to)]
    choices += [(asks, ("grounding", "retrieval", "grade"))] if isinstance(asks, str) else []
    for given, known in choices:
        if given not in known:
            raise InputError(f"@metric does not know '{given}'. {suggest(given, known)}")

    def declare(function: Callable[..., Result]) -> Metric:
        return Metric(
            name or function.__name__,
            function,
            stage,
            (needs,) if isinstance(needs, str) else tuple(needs),
            tuple(applies_to),
            asks,
            without_judge,
            threshold,
            yes_no,
            lower_is_better,
            bounded,
            traits or Traits(),
        )

    return declare
