import math
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from redbench.records.values import Distribution
from redbench.stats.quantiles import nearest_rank, summarise


def test_summary_is_made_of_observed_values():
    assert summarise([9, 1, 4, 2, 100, 3]) == Distribution(p50=3, p95=100, max=100, mad=1, n=6)
    assert summarise([0.5]) == Distribution(p50=0.5, p95=0.5, max=0.5, mad=0, n=1)


def test_float_error_does_not_move_the_rank():
    assert nearest_rank(range(1, 101), 0.07) == 7
    assert nearest_rank(range(1, 21), 0.95) == 19


@given(st.integers(1, 10**7), st.integers(0, 1000))
def test_rank_is_the_exact_ceiling(n, thousandths):
    expected = max(1, math.ceil(Fraction(thousandths, 1000) * n))
    assert nearest_rank(range(1, n + 1), thousandths / 1000) == expected


def test_refusals():
    with pytest.raises(ValueError, match="at least one sample"):
        summarise([])
    with pytest.raises(ValueError, match="between 0 and 1"):
        nearest_rank([1.0], 95)
