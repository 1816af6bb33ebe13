"""The formulas' test values, and seeded simulations of what the intervals promise."""

import numpy as np
import pytest

from ragtrial.evaluate.stats.correction import Confusion, prediction_powered, rogan_gladen
from ragtrial.evaluate.stats.intervals import effective_size, mean_interval
from ragtrial.evaluate.stats.paired import holm, mcnemar, paired_difference

RUNS = 1000
# Documents, questions in each, and the correlation within one.
DESIGNS = [(400, 1, 0), (20, 20, 0.2), (5, 40, 0.2), (10, 10, 0.4)]


def draw(generator, rate, design):
    documents, size, correlation = design
    strength = 1 / correlation - 1 if correlation else 1e9
    rates = generator.beta(rate * strength, (1 - rate) * strength, documents)
    return generator.random(documents * size) < np.repeat(rates, size), np.repeat(range(documents), size).tolist()


def judge(generator, truth):
    return generator.random(len(truth)) < np.where(truth, 0.95, 0.30)


def coverage(rate, simulate):
    generator = np.random.default_rng(0)
    intervals = [interval for _ in range(RUNS) if (interval := simulate(generator))]
    assert len(intervals) > RUNS / 2
    return np.mean([interval.low <= rate <= interval.high for interval in intervals])


@pytest.mark.parametrize(("passes", "n", "expected"), [(0, 20, (0, 0.1611)), (352, 400, (0.8445, 0.9083))])
def test_wilson(passes, n, expected):
    interval = mean_interval([1] * passes + [0] * (n - passes), range(n))
    assert (interval.low, interval.high) == pytest.approx(expected, abs=5e-5)


def test_rogan_gladen():
    result = rogan_gladen(0.85, 400, Confusion(true_passes=76, missed_passes=4, true_fails=14, missed_fails=6))
    assert (result.value, result.low, result.high) == pytest.approx((0.8462, 0.7425, 0.9466), abs=5e-5)


def test_mcnemar_and_holm():
    assert mcnemar(15, 5) == pytest.approx(0.0414, abs=5e-5)
    assert holm([0.04, 0.01, 0.03]) == pytest.approx([0.06, 0.03, 0.06])


@pytest.mark.parametrize("value", [0, 0.8, 1])
@pytest.mark.parametrize("clusters", [[0], [0] * 50, list(range(50)), [0, 1] * 25])
def test_equal_rows_never_look_certain(value, clusters):
    interval = mean_interval([value] * len(clusters), clusters)
    assert 0 <= interval.low <= interval.value <= interval.high <= 1
    assert interval.high - interval.low > 0.05


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("rate", [0.7, 0.95])
def test_pass_rates_are_covered(rate, design):
    def simulate(generator):
        truth, clusters = draw(generator, rate, design)
        return mean_interval(truth.tolist(), clusters)

    assert coverage(rate, simulate) >= 0.93


@pytest.mark.parametrize("design", [(10, 1, 0), (30, 1, 0), *DESIGNS])
@pytest.mark.parametrize("rate", [0.7, 0.95])
def test_fractional_scores_are_covered(rate, design):
    def simulate(generator):
        perfect, clusters = draw(generator, 2 * rate - 1, design)
        return mean_interval(np.where(perfect, 1, generator.random(len(perfect))).tolist(), clusters)

    assert coverage(rate, simulate) >= 0.93


@pytest.mark.parametrize("design", DESIGNS[:3])
@pytest.mark.parametrize(("rate", "labels"), [(0.72, 100), (0.72, 30), (0.95, 100), (0.95, 30)])
def test_prediction_powered_rates_are_covered(rate, labels, design):
    def simulate(generator):
        truth, clusters = draw(generator, rate, design)
        chosen = set(generator.choice(len(truth), labels, replace=False).tolist())
        known = [value if index in chosen else None for index, value in enumerate(truth.tolist())]
        return prediction_powered(judge(generator, truth).tolist(), known, clusters)

    assert coverage(rate, simulate) >= 0.93


@pytest.mark.parametrize("design", DESIGNS[:3])
@pytest.mark.parametrize(("rate", "labels"), [(0.8, 100), (0.95, 100), (0.95, 30)])
def test_calibrated_rates_are_covered(rate, labels, design):
    def simulate(generator):
        truth, clusters = draw(generator, rate, design)
        verdicts, other = judge(generator, truth).tolist(), np.arange(labels) % 2 == 0
        confusion = Confusion.of(zip(other.tolist(), judge(generator, other).tolist(), strict=True))
        return confusion.beats_chance and rogan_gladen(np.mean(verdicts), effective_size(verdicts, clusters), confusion)

    assert coverage(rate, simulate) >= 0.93


@pytest.mark.parametrize("sizes", [[60, 60, *[1] * 30], [100, *[2] * 20], [100 // n for n in range(1, 16)], [50, 50]])
def test_documents_of_unequal_size_are_covered(sizes):
    def simulate(generator):
        rates = np.repeat(generator.beta(0.7 * 4, 0.3 * 4, len(sizes)), sizes)
        return mean_interval(
            (generator.random(len(rates)) < rates).tolist(), np.repeat(range(len(sizes)), sizes).tolist()
        )

    assert coverage(0.7, simulate) >= 0.93


def test_a_good_judge_narrows_the_interval_of_labels_alone():
    truth = [index % 4 > 0 for index in range(1000)]
    corrected = prediction_powered(truth, [*truth[:100], *[None] * 900], range(1000))
    alone = mean_interval(truth[:100], range(100))
    assert corrected.value == pytest.approx(0.75)
    assert corrected.high - corrected.low < 0.6 * (alone.high - alone.low)


@pytest.mark.parametrize("design", [(30, 1, 0), *DESIGNS])
@pytest.mark.parametrize("fractional", [False, True])
def test_a_noisy_system_is_rarely_called_different_from_itself(design, fractional):
    generator, alarms = np.random.default_rng(0), 0
    for _ in range(RUNS):
        (before, clusters), (after, _) = draw(generator, 0.7, design), draw(generator, 0.7, design)
        runs = [np.where(run, 1, generator.random(len(run)) * fractional).tolist() for run in (before, after)]
        alarms += paired_difference(*runs, clusters).p_value() < 0.05
    assert alarms / RUNS <= 0.06


def test_the_smallest_detectable_drop_is_detected_four_times_in_five():
    generator = np.random.default_rng(0)

    def difference(drop):
        before, after = generator.random(300) < 0.7, generator.random(300) < 0.7 - drop
        return paired_difference(before.tolist(), after.tolist(), range(300))

    drop = difference(0).detectable()
    assert 0.68 <= np.mean([difference(drop).p_value() < 0.05 for _ in range(400)]) <= 0.9
