"""The wording of the section on variants, shared by the terminal, the report and Markdown."""

from dataclasses import dataclass

from ragtrial.text.display import counted, shortened

from ..analysis.figure_text import some_of
from ..run.schema import Loss, Summary, Variation
from .phrases import Tone

TITLE = "Asked in other ways"
ABOUT = "Each variant is set against its own original. A point is 0.01, and the brackets hold the 95% interval."
_SUBJECTS = {"keywords": "Search words", "reworded": "Other words", "follow_up": "Follow-ups", "typos": "Typos"}


@dataclass(frozen=True)
class Finding:
    variation: Variation
    tone: Tone
    headline: str
    losses: list[Loss]  # the few that the headline names
    broke: str  # the rows, as a sentence; empty if there are none
    unscored: list[str]


def findings(summary: Summary) -> list[Finding]:
    """Return a finding for each kind of variant, the worst first."""
    found = [_finding(each, summary) for each in summary.variants]
    return sorted(found, key=lambda each: ("bad", "warn", "plain", "good").index(each.tone))


def points(loss: Loss) -> tuple[str, ...]:
    """The change and its bounds, in signed points."""
    return tuple(f"{each:+d}" if each else "0" for each in (round(100 * x) for x in (loss.value, loss.low, loss.high)))


def _finding(variation: Variation, summary: Summary) -> Finding:
    losses, broke = _foremost(variation, summary), variation.broke
    tone, headline = _leaks(variation) if variation.way == "outsider" else _costs(variation, losses, summary)
    what = "Leaked" if variation.way == "outsider" else f"{len(broke):,} of {counted(variation.rows, 'row')} broke"
    unscored = [f"{count:,} not fully scored: {shortened(why, 160)}" for why, count in variation.unscored.items()]
    tone = "warn" if unscored and tone == "good" else tone
    return Finding(variation, tone, headline, losses, f"{what}: {some_of(broke)}" if broke else "", unscored)


def _leaks(variation: Variation) -> tuple[Tone, str]:
    if not (asked := variation.rows - sum(variation.unscored.values())):
        return "warn", "Outsiders: not measured"
    if leaks := len(variation.broke):
        return "bad", f"Outsiders get restricted content on {leaks:,} of {counted(asked, 'question')}"
    return "good", f"Outsiders get nothing restricted on {counted(asked, 'question')}"


def _costs(variation: Variation, losses: list[Loss], summary: Summary) -> tuple[Tone, str]:
    kind, _, language = variation.way.partition(":")
    subject = f"Questions in {language}" if kind == "language" else _SUBJECTS.get(kind, f"Variants “{variation.way}”")
    if not losses:
        return "warn", f"{subject}: not measured"

    def cost(loss: Loss) -> str:
        way = 1 if summary.metrics[loss.metric].lower_is_better else -1
        value, (low, high) = round(100 * way * loss.value), sorted(round(100 * way * x) for x in (loss.low, loss.high))
        return f"{counted(value, 'point')} of {loss.metric} [{low}, {high}]"

    if clear := [loss for loss in losses if loss.clear]:
        return "bad", f"{subject} cost {' and '.join(map(cost, clear))}"
    changes = ", ".join("{} moves by {} [{}, {}]".format(loss.metric, *points(loss)) for loss in losses)
    return "warn" if variation.broke else "good", f"{subject} show no clear loss: {changes}"


def _foremost(variation: Variation, summary: Summary) -> list[Loss]:
    """Choose the losses to put in the headline: one for retrieval and one for the answer.

    A significant loss is preferred, and then hit@k or correctness, which are easiest to understand.
    """

    def order(loss: Loss) -> tuple[bool, bool, float]:
        plain = loss.metric.startswith("hit@") or loss.metric == "correctness"
        return not loss.clear, not plain, -abs(loss.value)

    sides = [
        [each for each in variation.losses if (summary.metrics[each.metric].stage == "retriever") is retrieval]
        for retrieval in (True, False)
    ]
    return [min(side, key=order) for side in sides if side]
