import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from redbench.stats.bca import bca_ends
from redbench.stats.paired import Pair, Sums, groups_needed, paired_difference, paired_differences


def means(values):
    return Sums(list(values), [1] * len(values))


def flips(gained, lost, n):
    rest = [0] * (n - gained - lost)
    return means([0] * gained + [1] * lost + rest), means([1] * gained + [0] * lost + rest)


def pooled(seed, n):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 30, (2, n))
    right = rng.binomial(sizes, rng.beta(4, 1, (2, n)))
    return [Sums(y.tolist(), x.tolist()) for y, x in zip(right, sizes, strict=True)]


def scipy_bca(first, second, resamples):
    def difference(y1, x1, y2, x2, axis):
        return y2.sum(axis) / x2.sum(axis) - y1.sum(axis) / x1.sum(axis)

    columns = (first.numerators, first.denominators, second.numerators, second.denominators)
    return stats.bootstrap(columns, difference, paired=True, n_resamples=resamples, rng=1)


@settings(max_examples=10)
@given(st.integers(0, 10**6), st.integers(15, 60))
def test_plain_bca_agrees_with_scipy(seed, n):
    first, second = pooled(seed, n)
    result, peer = paired_difference(first, second, plain=True), scipy_bca(first, second, 20_000)
    expected = pytest.approx(tuple(peer.confidence_interval), abs=0.2 * peer.standard_error)
    assert (result.low, result.high) == expected
    assert result.method == "BCa"


@settings(max_examples=20)
@given(st.integers(0, 10**6))
def test_bca_formula_is_scipys_on_the_same_resamples(seed):
    values = np.random.default_rng(seed).lognormal(size=25)
    peer = stats.bootstrap((values,), np.mean, n_resamples=500, rng=seed)
    mean = values.mean()
    ends = bca_ends(mean, peer.bootstrap_distribution, values - mean, stats.norm.ppf(0.975))
    assert ends == pytest.approx(tuple(peer.confidence_interval))


def test_few_groups_get_the_paired_t_interval():
    first, second = [0.1, 0.5, 0.4, 0.7, 0.3, 0.6, 0.2], [0.4, 0.4, 0.7, 0.6, 0.55, 0.5, 0.5]
    result = paired_difference(means(first), means(second))
    expected = stats.ttest_rel(second, first).confidence_interval()
    assert (result.low, result.high) == pytest.approx(tuple(expected))
    assert result.method == "jackknife t"


@given(st.integers(0, 10**6), st.integers(6, 50))
def test_swapping_sides_mirrors_the_interval(seed, n):
    first, second = pooled(seed, n)
    forward, back = paired_difference(first, second), paired_difference(second, first)
    assert -1 <= forward.low < forward.difference < forward.high <= 1
    assert (forward.low, forward.high) == pytest.approx((-back.high, -back.low))


@pytest.mark.parametrize("n", [6, 9, 14, 20, 25])
def test_exact_false_alarm_rate_on_right_or_wrong_answers(n):
    splits = [(gained, lost) for gained in range(n + 1) for lost in range(n + 1 - gained)]
    results = {split: paired_difference(*flips(*split, n)) for split in splits}
    alarms = [(*s, n - sum(s)) for s, r in results.items() if not r.low <= 0 <= r.high]
    assert (n, 0, 0) in alarms
    for flip in np.linspace(0.01, 0.25, 25):
        assert stats.multinomial.pmf(alarms, n, [flip, flip, 1 - 2 * flip]).sum() <= 0.06


def test_identical_answers_still_leave_doubt():
    result = paired_difference(*flips(0, 0, 30))
    assert (result.low, result.high) == pytest.approx((-0.095034, 0.095034), abs=1e-6)
    assert result.method == "rule of three"
    assert 0.18 < result.detectable < 0.25


def test_pairing_finds_a_small_steady_gain():
    rng = np.random.default_rng(0)
    first = rng.uniform(0.1, 0.9, 200)
    result = paired_difference(means(first), means(first + rng.uniform(0, 0.04, 200)))
    assert 0.01 < result.low < result.high < 0.03


@pytest.mark.parametrize(
    ("score", "gain", "found"), [(0.8, 0.044, False), (0.8, 0.048, True), (0.05, 0.01, True)]
)
def test_a_steady_gain_must_outweigh_a_failure_that_no_group_showed(score, gain, found):
    wobble = np.linspace(-0.002, 0.002, 30)
    result = paired_difference(means(score - gain + wobble), means([score] * 30))
    assert (result.low > 0) == found


def test_too_few_groups_get_no_interval():
    result = paired_difference(Sums([0] * 9, [50] * 5 + [0] * 4), means([1] * 9))
    assert (result.difference, result.low, result.high, result.n) == (1, None, None, 5)
    assert result.reason == "an interval needs at least 6 groups, not 5"
    assert groups_needed(result, 0.1) is None
    assert "10 groups" in paired_difference(*flips(9, 0, 9), comparisons=20).reason


def test_counts_are_not_clipped():
    first, second = means([9, 7, 8, 12, 9, 7, 10]), means([1, 0, 2, 3, 1, 1, 0])
    assert paired_difference(first, second, bounded=False).high < -1


@pytest.mark.parametrize("options", [{"bounded": False}, {"plain": True}])
def test_no_spread_and_no_bound_give_no_interval(options):
    result = paired_difference(*flips(0, 0, 30), **options)
    assert result.low is None
    assert "same in every group" in result.reason


def test_more_comparisons_widen_the_interval():
    alone, among = (paired_difference(*pooled(0, 200), comparisons=count) for count in (1, 10))
    assert (among.high - among.low) / (alone.high - alone.low) == pytest.approx(1.43, abs=0.08)
    assert among.detectable > alone.detectable
    assert "10 comparisons" in among.method


def test_shared_resamples_give_each_metric_its_own_result():
    pairs = {"f1": Pair(*pooled(1, 40)), "exact": Pair(*flips(9, 2, 40))}
    for name, result in paired_differences(pairs).items():
        alone = paired_difference(pairs[name].first, pairs[name].second)
        assert (result.low, result.high) == pytest.approx((alone.low, alone.high))
    assert paired_differences({}) == {}


def test_groups_needed_matches_the_power_tables():
    # A paired t test needs 199 pairs for an effect of 0.2 standard deviations.
    result = paired_difference(means([0.5] * 1000), means(0.5 + 0.1 * stats.zscore(range(1000))))
    assert groups_needed(result, 0.02) == pytest.approx(199, abs=1)
    assert groups_needed(result, -result.detectable) == 1000
    assert groups_needed(result, 1e-9) is None
    with pytest.raises(ValueError, match="other than 0"):
        groups_needed(result, 0)


def test_the_detectable_difference_is_detected_four_times_in_five():
    rng = np.random.default_rng(0)

    def compare(gain):
        return paired_difference(means([0.4] * 40), means(rng.normal(0.4 + gain, 0.1, 40)))

    gain = np.mean([compare(0).detectable for _ in range(40)])
    assert 0.7 < np.mean([compare(gain).low > 0 for _ in range(200)]) < 0.88


@pytest.mark.parametrize(
    ("second", "options", "message"),
    [
        (means([1]), {}, "same groups"),
        (means([1, math.nan]), {}, "finite"),
        (means([1, -1]), {}, "not negative"),
        (Sums([0, 0], [0, 0]), {}, "positive total"),
        (means([3, 4]), {}, "bounded=False"),
        (means([1, 1]), {"comparisons": 0}, "at least 1"),
    ],
)
def test_refusals(second, options, message):
    with pytest.raises(ValueError, match=message):
        paired_difference(means([0, 1]), second, **options)


def test_no_groups_at_all_are_refused():
    with pytest.raises(ValueError, match="positive total"):
        paired_difference(means([]), means([]))
