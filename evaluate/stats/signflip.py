"""Whether scores fell by more than chance, allowing for many metrics that move together.

If the system has not changed, each question's two results could as well have come in the other order. Swapping them at
random, for all metrics at once, shows how large a fall chance produces. Metrics that repeat each other then count as
one, and a metric that hardly moved costs the others nothing. This is Westfall and Young's step-down minP test.
"""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

_EXACT_ROWS = 13  # up to this many changed rows, every way of swapping them is tried
_DRAWS = 2**_EXACT_ROWS
_MOST_ROWS = 500  # more are swapped in groups, which bounds the work and keeps the test valid
_DECIMALS = 9


def fall_p_values(differences: Floats) -> Floats:
    """One-sided p-values, adjusted for each other, from a row for each question and a column for each metric."""
    if not differences.any():
        return np.ones(differences.shape[1])
    changed, places = np.unique(differences[differences.any(axis=1)], axis=1, return_inverse=True)
    if len(changed) > _MOST_ROWS:
        changed = np.array([changed[start::_MOST_ROWS].sum(axis=0) for start in range(_MOST_ROWS)])
    totals = (_signs(len(changed)) @ changed).round(_DECIMALS)
    # Each metric's own p-value in each draw. The first draw is what was observed.
    own = np.column_stack([_at_most(column) for column in totals.T])
    order = np.argsort(own[0], kind="stable")
    least_of_the_rest = np.minimum.accumulate(own[:, order[::-1]], axis=1)[:, ::-1]
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate((least_of_the_rest <= own[0, order]).mean(axis=0))
    return np.minimum(adjusted, len(order) * _hoeffding_bound(changed))[places.ravel()]


def _at_most(totals: Floats) -> NDArray[np.intp]:
    """For each total, count the totals that are no higher."""
    _, places, counts = np.unique(totals, return_inverse=True, return_counts=True)
    return counts.cumsum()[places]


def _signs(rows: int) -> Floats:
    """Return a row of signs for each draw, with -1 for swapped questions. Seeded, so verdicts are repeatable."""
    if rows <= _EXACT_ROWS:
        swaps = (np.arange(2**rows)[:, None] >> np.arange(rows)) & 1
    else:
        swaps = np.random.default_rng(0).integers(2, size=(_DRAWS, rows), dtype=np.int8)
        swaps[0] = 0
    return np.asarray(1.0 - 2.0 * swaps)


def _hoeffding_bound(changed: Floats) -> Floats:
    """Bound each metric's unadjusted p-value. This gives values smaller than the number of draws can resolve."""
    falls, squares = np.minimum(changed.sum(axis=0), 0), (changed**2).sum(axis=0)
    return np.asarray(np.exp(-(falls**2) / (2 * np.where(squares, squares, 1))))


def few_rows_p_value(net_falls: int, rows: int) -> float:
    """Return the p-value of a net loss of `net_falls` yes/no rows, in the worst case that each is a coin toss.

    On a few rows this has more power than the sign-flip test, which needs at least five changed rows.
    """
    from scipy.special import bdtr

    return float(bdtr(rows - net_falls, 2 * rows, 0.5)) if net_falls > 1 else 1.0
