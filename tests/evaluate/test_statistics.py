"""The formulas' test values, and seeded simulations of what the intervals promise."""

import numpy as np
import pytest

from ragtrial.evaluate.analysis.changes import LEVEL
from ragtrial.evaluate.stats.correction import Confusion, prediction_powered, rogan_gladen
from ragtrial.evaluate.stats.intervals import effective_size, mean_interval
from ragtrial.evaluate.stats.paired import paired_difference
from ragtrial.evaluate.stats.signflip import fall_p_values, few_rows_p_value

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


def check_coverage(rate, simulate, at_most=1):
    """The intervals hold the true rate about 95% of the time, and would not if they were half as wide."""
    generator = np.random.default_rng(0)
    intervals = [(each.low, each.value, each.high) for _ in range(RUNS) if (each := simulate(generator))]
    assert len(intervals) > RUNS / 2
    low, value, high = np.array(intervals).T
    assert 0.93 <= np.mean((low <= rate) & (rate <= high)) <= at_most
    assert np.mean(((low + value) / 2 <= rate) & (rate <= (high + value) / 2)) < 0.95


def upper_bound(rate, design):
    """Intervals are cautious on purpose near a rate of 1 and with few documents, so those may always cover."""
    return 0.985 if rate <= 0.8 and design[0] >= 10 else 1


@pytest.mark.parametrize(("passes", "n", "expected"), [(0, 20, (0, 0.1611)), (352, 400, (0.8445, 0.9083))])
def test_wilson(passes, n, expected):
    interval = mean_interval([1] * passes + [0] * (n - passes), range(n))
    assert (interval.low, interval.high) == pytest.approx(expected, abs=5e-5)


def test_rogan_gladen():
    result = rogan_gladen(0.85, 400, Confusion(true_passes=76, missed_passes=4, true_fails=14, missed_fails=6))
    assert (result.value, result.low, result.high) == pytest.approx((0.8462, 0.7425, 0.9466), abs=5e-5)


@pytest.mark.parametrize(("falls", "rises", "expected"), [(5, 0, 1 / 32), (8, 2, 56 / 1024), (0, 0, 1), (0, 4, 1)])
def test_swapping_yes_no_scores_is_the_sign_test_however_often_a_metric_is_repeated(falls, rises, expected):
    column = np.array([-1.0] * falls + [1.0] * rises + [0.0] * 20)
    assert fall_p_values(np.column_stack([column] * 12)) == pytest.approx([expected] * 12)


def test_independent_metrics_each_count():
    assert fall_p_values(-np.repeat(np.eye(2), 5, axis=0)) == pytest.approx([1 - (31 / 32) ** 2] * 2)


def test_a_fall_in_a_large_run_is_found_beside_noise():
    differences = np.random.default_rng(0).normal(size=(20_000, 3)) + np.array([0, -0.1, 0.1])
    assert (fall_p_values(differences) < 1e-6).tolist() == [False, True, False]


@pytest.mark.parametrize(("falls", "rows", "expected"), [(3, 3, 1 / 64), (4, 5, 11 / 1024), (3, 5, 56 / 1024)])
def test_a_few_rows_are_held_against_coin_tosses(falls, rows, expected):
    assert few_rows_p_value(falls, rows) == pytest.approx(expected)


@pytest.mark.parametrize("value", [0, 0.8, 1])
@pytest.mark.parametrize("clusters", [[0], [0] * 50, list(range(50)), [0, 1] * 25])
def test_equal_rows_never_look_certain(value, clusters):
    interval = mean_interval([value] * len(clusters), clusters)
    assert 0 <= interval.low <= interval.value <= interval.high <= 1
    assert interval.high - interval.low > 0.05


@pytest.mark.parametrize("design", DESIGNS)
@pytest.mark.parametrize("rate", [0.7, 0.95])
@pytest.mark.slow
def test_pass_rates_are_covered(rate, design):
    def simulate(generator):
        truth, clusters = draw(generator, rate, design)
        return mean_interval(truth.tolist(), clusters)

    check_coverage(rate, simulate, upper_bound(rate, design))


@pytest.mark.parametrize("design", [(10, 1, 0), (30, 1, 0), *DESIGNS])
@pytest.mark.parametrize("rate", [0.7, 0.95])
@pytest.mark.slow
def test_fractional_scores_are_covered(rate, design):
    def simulate(generator):
        perfect, clusters = draw(generator, 2 * rate - 1, design)
        return mean_interval(np.where(perfect, 1, generator.random(len(perfect))).tolist(), clusters)

    check_coverage(rate, simulate, upper_bound(rate, design))


@pytest.mark.parametrize("design", DESIGNS[:3])
@pytest.mark.parametrize(("rate", "labels"), [(0.72, 100), (0.72, 30), (0.95, 100), (0.95, 30)])
@pytest.mark.slow
def test_prediction_powered_rates_are_covered(rate, labels, design):
    def simulate(generator):
        truth, clusters = draw(generator, rate, design)
        chosen = set(generator.choice(len(truth), labels, replace=False).tolist())
        known = [value if index in chosen else None for index, value in enumerate(truth.tolist())]
        return prediction_powered(judge(generator, truth).tolist(), known, clusters)

    check_coverage(rate, simulate, upper_bound(rate, design))


@pytest.mark.parametrize("design", DESIGNS[:3])
@pytest.mark.parametrize(("rate", "labels"), [(0.8, 100), (0.95, 100), (0.95, 30)])
@pytest.mark.slow
def test_calibrated_rates_are_covered(rate, labels, design):
    def simulate(generator):
        truth, clusters = draw(generator, rate, design)
        verdicts, other = judge(generator, truth).tolist(), np.arange(labels) % 2 == 0
        confusion = Confusion.of(zip(other.tolist(), judge(generator, other).tolist(), strict=True))
        return confusion.beats_chance and rogan_gladen(np.mean(verdicts), effective_size(verdicts, clusters), confusion)

    check_coverage(rate, simulate, upper_bound(rate, design))


@pytest.mark.parametrize("sizes", [[60, 60, *[1] * 30], [100, *[2] * 20], [100 // n for n in range(1, 16)], [50, 50]])
@pytest.mark.slow
def test_documents_of_unequal_size_are_covered(sizes):
    def simulate(generator):
        rates = np.repeat(generator.beta(0.7 * 4, 0.3 * 4, len(sizes)), sizes)
        return mean_interval(
            (generator.random(len(rates)) < rates).tolist(), np.repeat(range(len(sizes)), sizes).tolist()
        )

    check_coverage(0.7, simulate)


def test_a_good_judge_narrows_the_interval_of_labels_alone():
    truth = [index % 4 > 0 for index in range(1000)]
    corrected = prediction_powered(truth, [*truth[:100], *[None] * 900], range(1000))
    alone = mean_interval(truth[:100], range(100))
    assert corrected.value == pytest.approx(0.75)
    assert corrected.high - corrected.low < 0.6 * (alone.high - alone.low)


@pytest.mark.parametrize("design", [(30, 1, 0), *DESIGNS])
@pytest.mark.parametrize("fractional", [False, True])
@pytest.mark.slow
def test_the_interval_between_a_noisy_system_and_itself_holds_zero(design, fractional):
    generator, alarms = np.random.default_rng(0), 0
    for _ in range(RUNS):
        (before, clusters), (after, _) = draw(generator, 0.7, design), draw(generator, 0.7, design)
        runs = [np.where(run, 1, generator.random(len(run)) * fractional).tolist() for run in (before, after)]
        low, high = paired_difference(*runs, clusters).interval()
        alarms += not low <= 0 <= high
    assert alarms / RUNS <= 0.065


@pytest.mark.slow
def test_the_smallest_detectable_drop_is_detected_four_times_in_five():
    generator = np.random.default_rng(0)

    def runs(drop):
        return 1.0 * (generator.random(100) < 0.7), 1.0 * (generator.random(100) < 0.7 - drop)

    drop = paired_difference(*runs(0), range(100)).detectable(LEVEL)
    found = [fall_p_values(np.diff(runs(drop), axis=0).T)[0] < LEVEL for _ in range(100)]
    assert 0.65 <= np.mean(found) <= 0.9
