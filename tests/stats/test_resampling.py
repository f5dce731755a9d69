import numpy as np
import pytest
from scipy import stats

from redbench.stats.paired import Sums, paired_difference
from redbench.stats.ratios import paired_time_ratio
from redbench.stats.resampling import collapsed, resampled_counts


def test_only_common_groups_are_collapsed():
    columns = np.array([[5, *[1] * 20, 5, *[1] * 16], [0, *[2] * 20, 0, *[3] * 16]], float)
    kept, copies = collapsed(columns)
    assert (kept.tolist(), copies.tolist()) == ([0, 1, 21, 22], [1, 20, 1, 16])


@pytest.mark.parametrize("copies", [[1, 60, 1, 38], [70, 30], [1] * 100, [100]])
def test_each_group_is_drawn_as_the_bootstrap_would(copies):
    counts = np.concatenate(list(resampled_counts(np.array(copies), 20_000, 0)))
    shares = np.array(copies) / 100
    assert set(counts.sum(axis=1)) == {100}
    assert counts.mean(axis=0) == pytest.approx(100 * shares, rel=0.03)
    assert counts.var(axis=0) == pytest.approx(100 * shares * (1 - shares), rel=0.06)


def test_many_alike_groups_give_scipys_interval():
    first, second = np.random.default_rng(0).binomial(3, [[0.7], [0.75]], (2, 600))
    found = paired_difference(Sums(first, [3] * 600), Sums(second, [3] * 600), plain=True)
    peer = stats.bootstrap(((second - first) / 3,), np.mean, rng=0).confidence_interval
    assert (found.low, found.high) == pytest.approx(peer, abs=0.002)


def test_many_timed_groups_give_scipys_interval():
    rng = np.random.default_rng(0)
    first, second = rng.lognormal(0, 0.5, (1501, 1)) * rng.lognormal(0, 0.2, (2, 1501, 1))
    found = paired_time_ratio(first.tolist(), second.tolist(), 0.5)
    peer = stats.bootstrap(
        (first[:, 0], second[:, 0]),
        lambda one, other, axis: np.median(other, axis) / np.median(one, axis),
        paired=True,
        method="percentile",
        n_resamples=2000,
        rng=0,
    )
    assert (found.low, found.high) == pytest.approx(peer.confidence_interval, abs=0.004)
