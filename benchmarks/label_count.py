"""How many labels a correction needs: how often it would pass a run that the judge rightly fails.

python benchmarks/label_count.py
"""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.typing import NDArray

from ragtrial.evaluate.analysis.corrected_rates import from_calibration
from ragtrial.evaluate.stats.correction import Confusion, prediction_powered, rogan_gladen

ROWS, RUNS, SHORTFALL = 200, 500, 0.1
TRUE_RATES = (0.6, 0.7, 0.8)
JUDGES = ((0.95, 0.95), (0.9, 0.8), (0.8, 0.8))  # sensitivity and specificity

Flags = NDArray[np.bool_]
Judge = Callable[[Flags], Flags]
Method = Callable[[Flags, Flags, Judge, int], float | None]


def from_sample(truth: Flags, verdicts: Flags, _: Judge, count: int) -> float:
    labels = [*truth[:count].tolist(), *[None] * (ROWS - count)]
    return prediction_powered(verdicts.tolist(), labels, range(ROWS)).value


def calibrated(judge: Judge, count: int) -> Confusion:
    labels = np.arange(2 * count) < count
    return Confusion.of(zip(labels.tolist(), judge(labels).tolist(), strict=True))


def any_rise(_: Flags, verdicts: Flags, judge: Judge, count: int) -> float | None:
    confusion = calibrated(judge, count)
    corrected = rogan_gladen(float(verdicts.mean()), ROWS, confusion) if confusion.beats_chance else None
    return corrected.value if corrected else None


def clear_rise(_: Flags, verdicts: Flags, judge: Judge, count: int) -> float | None:
    """What ragtrial does with a calibration."""
    corrected, accuracy = from_calibration(verdicts.tolist(), range(ROWS), calibrated(judge, count))
    return corrected.value if corrected and not accuracy.advisory else None


def wrong_passes(method: Method, count: int, rate: float, sensitivity: float, specificity: float) -> float:
    """The share of runs, each truly SHORTFALL under its gate, that the judge fails and the correction passes."""
    generator, gate, flipped = np.random.default_rng(0), rate + SHORTFALL, 0

    def judge(truth: Flags) -> Flags:
        return np.asarray(generator.random(len(truth)) < np.where(truth, sensitivity, 1 - specificity))

    for _ in range(RUNS):
        truth = generator.permutation(np.arange(ROWS) < round(rate * ROWS))
        verdicts = judge(truth)
        flipped += verdicts.mean() < gate <= (method(truth, verdicts, judge, count) or 0)
    return flipped / RUNS


def main() -> None:
    methods: list[tuple[str, Method, tuple[int, ...]]] = [
        ("labels of a random sample", from_sample, (3, 10, 20, 30, 40, 100)),
        ("calibration labels of each kind, if any rise counted", any_rise, (10, 50)),
        ("calibration labels of each kind", clear_rise, (10, 50)),
    ]
    for name, method, counts in methods:
        for count in counts:
            shares = [wrong_passes(method, count, rate, *judge) for rate, judge in product(TRUE_RATES, JUDGES)]
            print(f"{count:>3} {name}: {np.mean(shares):.1%} on average, {max(shares):.1%} at worst")


if __name__ == "__main__":
    main()
