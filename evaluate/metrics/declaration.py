"""How a metric is declared. Built-in metrics and users' own come in by this one door."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from pydantic_core import to_json

from ragtrial.errors import InputError, suggest
from ragtrial.records import Expected, Row, Score

from .verdicts import Asks

Stage = Literal["retriever", "generator", "robustness", "safety", "custom"]
STAGES: tuple[Stage, ...] = get_args(Stage)
Result = Score | float | bool | None
FOR_JURIES = frozenset({"votes", "flipped", "agreed"})


@dataclass(frozen=True)
class Metric:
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
    judges: tuple[str, ...] = ()  # its own, in place of the run's
    # The result where the judge can't read the row, if code alone can give one.
    in_other_languages: Score | None = field(default=None, compare=False)

    def missing(self, row: Row) -> list[str]:
        return [need for need in self.needs if not any(has_field(row, name) for name in need.split("|"))]

    def to_score(self, result: Any) -> Score:
        """Hold a function's result to the declaration, and against the threshold."""
        if result is None:
            return not_applicable("the metric gave no value")
        if isinstance(result, (str, bytes)):
            raise ValueError("a metric returns a number, a bool, a Score or None, not text")
        score = result if isinstance(result, Score) else Score(value=float(result))
        if score.details:
            to_json(score.details)  # details that can't be stored fail this row, not the whole run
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
    if threshold is None:
        return None
    return value <= threshold + 1e-9 if lower_is_better else value >= threshold - 1e-9


def has_field(row: Row, name: str) -> bool:
    value = row.column(name)
    # An empty answer and an empty retrieval are results; empty gold data is missing data.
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
) -> Callable[[Callable[..., Result]], Metric]:
    """Declare a function of a row, and of the judge's verdict on it if `asks` is given, as a metric.

    `needs` names the row's fields, with `|` between alternatives. `without_judge` may settle a row before the judge
    is asked; it returns None where it can't. Values lie from 0 to 1, or from 0 up if not `bounded`.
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
        )

    return declare
