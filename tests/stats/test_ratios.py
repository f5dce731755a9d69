import math

import numpy as np
import pytest
from scipy import stats

from redbench.stats.ratios import independent_time_ratio, paired_time_ratio


def times(seed, shape, spread=0.1):
    return np.random.default_rng(seed).lognormal(0, spread, shape)


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_twice_as_fast(share):
    first, second = times(1, (50, 4)), times(2, (50, 4)) / 2
    for result in (
        paired_time_ratio(first.tolist(), second.tolist(), share),
        independent_time_ratio(first.ravel().tolist(), second.ravel().tolist(), share),
    ):
        assert 0.42 < result.low < 0.5 < result.high < 0.58
        assert result.low < result.ratio < result.high


def test_pairing_sees_through_cases_of_unlike_cost():
    cost = times(0, (60, 1), spread=1)
    first, second = cost * times(1, (60, 3), 0.01), 0.9 * cost * times(2, (60, 3), 0.01)
    assert paired_time_ratio(first.tolist(), second.tolist(), 0.5).high < 0.95


@pytest.mark.parametrize("share", [0.5, 0.95])
def test_many_groups_agree_with_scipys_percentile_bootstrap(share):
    first, second = times(1, 1500), times(2, 1500)

    def ratio(one, other, axis):
        one, other = (np.quantile(x, share, axis, method="inverted_cdf") for x in (one, other))
        return other / one

    peer = stats.bootstrap(
        (first, second), ratio, paired=True, method="percentile", n_resamples=2000, rng=0
    )
    expected = pytest.approx(tuple(peer.confidence_interval), abs=0.4 * peer.standard_error)
    for result in (
        paired_time_ratio(first[:, None].tolist(), second[:, None].tolist(), share),
        independent_time_ratio(first.tolist(), second.tolist(), share),
    ):
        assert (result.low, result.high) == expected


def test_failing_the_slow_cases_is_not_speed():
    result = paired_time_ratio([[1.0]] * 8 + [[9.0]] * 12, [[1.0]] * 8 + [[]] * 12, 0.5)
    assert (result.ratio, result.n) == (1, 8)


@pytest.mark.parametrize(("share", "fewest"), [(0.5, 7), (0.95, 86)])
def test_too_few_samples_give_a_ratio_and_no_interval(share, fewest):
    result = independent_time_ratio([2.0] * (fewest - 1), [1.0] * 200, share)
    assert (result.ratio, result.low, result.high) == (0.5, None, None)
    assert f"at least {fewest} samples" in result.reason
    assert independent_time_ratio([2.0] * fewest, [1.0] * 200, share).high == 0.5


def test_repeats_do_not_stand_in_for_groups():
    result = paired_time_ratio([[2.0] * 50] * 5, [[1.0] * 50] * 5, 0.5)
    assert (result.low, result.reason) == (None, "an interval needs at least 6 groups, not 5")
    assert "8 groups" in paired_time_ratio([[2.0] * 50] * 7, [[1.0] * 50] * 7, 0.95).reason


def test_more_comparisons_widen_the_interval():
    first, second = times(1, (80, 1)), times(2, (80, 1))
    for ratio, sides in (
        (paired_time_ratio, (first.tolist(), second.tolist())),
        (independent_time_ratio, (first.ravel().tolist(), second.ravel().tolist())),
    ):
        alone, among = ratio(*sides, 0.5), ratio(*sides, 0.5, comparisons=10)
        assert among.low < alone.low < alone.high < among.high


def test_no_ratio():
    assert "nothing was timed" in paired_time_ratio([[1.0], []], [[], [1.0]], 0.5).reason
    result = independent_time_ratio([0.0] * 9, [1.0] * 9, 0.5)
    assert result.ratio is None
    assert "above zero" in result.reason


def test_refusals():
    with pytest.raises(ValueError, match="same groups"):
        paired_time_ratio([[1.0]], [], 0.5)
    with pytest.raises(ValueError, match="between 0 and 1"):
        independent_time_ratio([1.0], [1.0], 95)
    with pytest.raises(ValueError, match="finite"):
        independent_time_ratio([1.0], [math.nan], 0.5)
