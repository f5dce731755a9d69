import math
import subprocess
import sys

import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from redbench.stats.distributions import beta_quantile, t_quantile
from redbench.stats.intervals import ratio_interval


@given(st.floats(0.001, 0.999), st.floats(0.3, 1e5), st.floats(0.3, 1e5))
def test_beta_quantile_agrees_with_scipy(share, a, b):
    assert beta_quantile(share, a, b) == pytest.approx(stats.beta.ppf(share, a, b), rel=1e-6)


@given(st.floats(0.6, 0.99999), st.floats(1, 1e6))
def test_t_quantile_agrees_with_scipy(share, freedom):
    assert t_quantile(share, freedom) == pytest.approx(stats.t.ppf(share, freedom), rel=1e-5)


@given(st.integers(0, 300), st.integers(1, 300), st.integers(1, 9), st.booleans())
def test_all_or_nothing_groups_give_clopper_pearson(right, wrong, size, swap):
    if swap:
        right, wrong = wrong, right
    result = ratio_interval([size] * right + [0] * wrong, [size] * (right + wrong))
    expected = stats.binomtest(right, right + wrong).proportion_ci()
    assert (result.low, result.high) == pytest.approx(tuple(expected), abs=1e-9)


@given(st.lists(st.tuples(st.floats(0, 1), st.integers(1, 10**6)), min_size=1, max_size=40))
def test_interval_has_width_holds_its_value_and_mirrors(groups):
    sizes = [size for _, size in groups]
    result = ratio_interval([score * size for score, size in groups], sizes)
    mirror = ratio_interval([(1 - score) * size for score, size in groups], sizes)
    assert 0 <= result.low <= result.value <= result.high <= 1
    assert result.high - result.low > 0.05
    assert result.low == pytest.approx(1 - mirror.high, abs=1e-6)


def test_one_group_says_little_however_large():
    result = ratio_interval([500], [500])
    assert (result.low, result.high, result.n) == (pytest.approx(0.025), 1, 1)
    assert ratio_interval([10_000] + [1] * 29, [10_000] + [1] * 29).low < 0.05


def test_empty_groups_change_nothing():
    assert ratio_interval([3, 0, 1], [4, 0, 5]) == ratio_interval([3, 1], [4, 5])


def test_many_graded_scores_approach_the_t_interval():
    scores = [0.2, 0.5, 0.9, 0.7] * 1000
    result = ratio_interval(scores, [1] * 4000)
    expected = stats.ttest_1samp(scores, 0).confidence_interval()
    assert (result.low, result.high) == pytest.approx(tuple(expected), abs=3e-4)


@pytest.mark.parametrize("score", [0, 1e-12, 1e-8, 1e-5, 0.8, 1 - 1e-8, 1, 1 + 2e-16])
def test_many_equal_scores(score):
    result = ratio_interval([score] * 100_000, [1] * 100_000)
    assert 2e-5 < result.high - result.low < 1e-4


@pytest.mark.parametrize(
    ("numerators", "denominators", "message"),
    [
        ([1], [1, 1], "same groups"),
        ([], [], "positive total"),
        ([3], [2], "between 0 and 1"),
        ([math.nan], [2], "between 0 and 1"),
        ([9] + [0] * 19, [0.001] + [0.5] * 19, "its denominator"),
    ],
)
def test_refusals(numerators, denominators, message):
    with pytest.raises(ValueError, match=message):
        ratio_interval(numerators, denominators)


def test_a_plain_run_needs_no_numpy():
    code = "import sys, redbench.stats.intervals, redbench.stats.quantiles; print(*sys.modules)"
    assert "numpy" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
