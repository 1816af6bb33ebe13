"""Formats estimates, counts and lists of ids as text, for gates' details and for reports."""

from collections.abc import Sequence

from ragtrial.text.display import first_few, shortened

from ..run.schema import Figure, Measurement
from ..stats.intervals import Estimate

_ROWS_NAMED = 8


def figures(estimate: Estimate | Figure | Measurement, digits: int = 2) -> tuple[str, ...]:
    """Format the value and its bounds, adding digits until the bounds differ. Empty if there is no score."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return ()
    while digits < 6 and round(estimate.low, digits) == round(estimate.high, digits):
        digits += 1
    return tuple(f"{each:.{digits}f}" for each in (estimate.value, estimate.low, estimate.high))


def interval(estimate: Estimate | Figure | Measurement, digits: int = 2) -> str:
    return "{} [{}, {}]".format(*parts) if (parts := figures(estimate, digits)) else "no score"


def change(difference: Estimate, digits: int = 2) -> tuple[str, ...]:
    """Like `figures`, with signs."""
    return tuple(
        each.removeprefix("-") if float(each) == 0 else each if each[0] == "-" else f"+{each}"
        for each in figures(difference, digits)
    )


def counts(figure: Figure) -> str:
    others = {"n/a": figure.not_applicable, "disputed": figure.disputed, "failed": figure.failed}
    return ", ".join([f"{figure.scored} scored", *(f"{count} {name}" for name, count in others.items() if count)])


def some_of(ids: Sequence[str]) -> str:
    return first_few([shortened(each, 40) for each in ids], _ROWS_NAMED)
