"""Intervals on the ratio of two percentiles of time, second over first."""

import math
from collections.abc import Sequence
from statistics import NormalDist

import attrs
import numpy as np
from numpy.typing import NDArray

from redbench.stats.distributions import t_quantile
from redbench.stats.quantiles import rank
from redbench.stats.resampling import (
    Floats,
    collapsed,
    describe,
    error_rate,
    fewest_groups,
    resample_count,
    resampled_counts,
    weighted_totals,
)


@attrs.frozen
class Ratio:
    """Under 1, the second is faster. Where there is no interval, `reason` says why."""

    ratio: float | None
    low: float | None
    high: float | None
    n: int
    """Groups timed on both sides or, unpaired, the samples on the side that has fewer."""
    method: str
    reason: str | None = None


def paired_time_ratio(
    first: Sequence[Sequence[float]],
    second: Sequence[Sequence[float]],
    share: float,
    *,
    comparisons: int = 1,
    seed: int = 0,
) -> Ratio:
    """The ratio of pooled percentiles (`share` is 0.5 for p50), from aligned samples per group.

    A group that either side did not time is left out of both, so that failing on the slow cases
    does not look like speed.
    """
    if len(first) != len(second):
        raise ValueError("both sides must list the same groups")
    alpha = error_rate(comparisons)
    shared = [pair for pair in zip(first, second, strict=True) if all(map(len, pair))]
    n = len(shared)
    one, other = (_Pooled.of([pair[side] for pair in shared]) for side in (0, 1))
    bare = _without_interval(one.ordered, other.ordered, share, alpha, n)
    if bare.ratio is None or bare.reason:
        return bare
    # In a tail, one slow group decides most resamples: two more keep false alarms within alpha.
    fewest = fewest_groups(alpha) + (0 if share == 0.5 else 2)
    if n < fewest:
        reason = f"an interval needs at least {fewest} groups, not {n}"
        return attrs.evolve(bare, reason=reason)

    ratios = _resampled_ratios(one.around(share), other.around(share), comparisons, seed)
    # Hesterberg's expansion: the bootstrap of few groups is too narrow by this much.
    # A high percentile rests on the few groups that reach it, however many there are in all.
    in_tails = one.groups_in_tail(share) + other.groups_in_tail(share)
    groups = max(2.0, min(_effective(one.sizes), _effective(other.sizes), in_tails))
    critical = t_quantile(1 - alpha / 2, groups - 1) * math.sqrt(groups / (groups - 1))
    method = describe("expanded bootstrap over groups", comparisons)
    return _with_interval(bare, ratios, NormalDist().cdf(-critical), method)


def independent_time_ratio(
    first: Sequence[float],
    second: Sequence[float],
    share: float,
    *,
    comparisons: int = 1,
    seed: int = 0,
) -> Ratio:
    """The ratio of percentiles (`share` is 0.5 for p50) of two independent lists of samples."""
    alpha = error_rate(comparisons)
    one, other = (np.sort(np.array(side, dtype=np.float64)) for side in (first, second))
    bare = _without_interval(one, other, share, alpha, min(len(one), len(other)))
    if bare.reason:
        return bare
    generator = np.random.default_rng(seed)

    draws = 3 * resample_count(comparisons)

    def plausible(ordered: Floats) -> Floats:
        # Whatever the distribution, the number of samples under its percentile is binomial.
        under = generator.binomial(len(ordered), share, draws)
        lower = ordered.take(under - 1, mode="clip")
        upper = ordered.take(under, mode="clip")
        return lower + generator.random(draws) * (upper - lower)

    ratios = plausible(other) / plausible(one)
    return _with_interval(bare, ratios, alpha / 2, describe("order statistics", comparisons))


def _without_interval(first: Floats, second: Floats, share: float, alpha: float, n: int) -> Ratio:
    """The ratio of two ordered lists, with a reason if they cannot support an interval."""
    if not 0 < share < 1:
        raise ValueError(f"a share lies strictly between 0 and 1, not {share}")
    if not (np.isfinite(first).all() and np.isfinite(second).all()):
        raise ValueError("times must be finite")
    samples = min(len(first), len(second))
    if samples == 0:
        return Ratio(None, None, None, n, "none", "nothing was timed on both sides")
    if min(first[0], second[0]) <= 0:
        return Ratio(None, None, None, n, "none", "a time is not above zero, so there is no ratio")
    ratio = float(second[rank(len(second), share) - 1] / first[rank(len(first), share) - 1])
    # With fewer, the true percentile lies beyond every sample too often.
    fewest = math.ceil(math.log(alpha / 4) / math.log(max(share, 1 - share)))
    reason = (
        f"an interval on p{share * 100:g} needs at least {fewest} samples a side, not {samples}"
    )
    return Ratio(ratio, None, None, n, "none", reason if samples < fewest else None)


def _with_interval(bare: Ratio, ratios: Floats, tail: float, method: str) -> Ratio:
    ordered = np.sort(ratios)
    beyond = int(tail * len(ordered))
    ends = [
        float(end) for end in (ordered[beyond], ordered[~beyond], bare.ratio) if end is not None
    ]
    return attrs.evolve(bare, low=min(ends), high=max(ends), method=method)


def _effective(sizes: Floats) -> float:
    """Kish's count of groups: fewer than there are when their sizes differ."""
    return float(sizes.sum() ** 2 / np.square(sizes).sum())


@attrs.frozen(eq=False)
class _Pooled:
    """One side's samples in ascending order, with the group that each came from."""

    ordered: Floats
    owners: NDArray[np.intp]
    sizes: Floats

    @classmethod
    def of(cls, groups: Sequence[Sequence[float]]) -> "_Pooled":
        sizes = np.array([len(group) for group in groups], dtype=np.intp)
        samples = np.array([sample for group in groups for sample in group], dtype=np.float64)
        order = np.argsort(samples, kind="stable")
        owners = np.repeat(np.arange(len(groups)), sizes)
        return cls(samples[order], owners[order], sizes.astype(np.float64))

    def groups_in_tail(self, share: float) -> float:
        cut = rank(len(self.ordered), share)
        tail = self.owners[cut - 1 :] if share >= 0.5 else self.owners[:cut]
        return _effective(np.bincount(tail).astype(np.float64))

    def around(self, share: float) -> "_Window":
        # Only samples within six standard errors of the percentile can be a resample's.
        reach = 3 / math.sqrt(_effective(self.sizes))
        start = max(0, math.floor((share - reach) * len(self.ordered)))
        stop = math.ceil((share + reach) * len(self.ordered))
        passed = np.bincount(self.owners[:start], minlength=len(self.sizes))
        due = share * self.sizes - passed
        return _Window(self.ordered[start:stop], self.owners[start:stop], due)


@attrs.frozen(eq=False)
class _Window:
    """The samples near a percentile, in ascending order."""

    ordered: Floats
    owners: NDArray[np.intp]
    due: Floats
    """How many of them each draw of a group puts under the percentile."""

    def among(self, kept: NDArray[np.intp]) -> "_Window":
        return _Window(self.ordered, np.searchsorted(kept, self.owners), self.due[kept])

    def percentiles(self, counts: Floats) -> Floats:
        """The nearest-rank percentile of each resample of the groups."""
        wanted = weighted_totals(self.due, counts) - 1e-7
        reached = counts.take(self.owners, axis=1).cumsum(axis=1)
        return np.asarray(self.ordered[(reached[:, :-1] < wanted[:, None]).sum(axis=1)])


def _resampled_ratios(one: _Window, other: _Window, comparisons: int, seed: int) -> Floats:
    # A group with no sample in either window matters only by what it is due, so most are alike.
    own = np.zeros_like(one.due)
    for window in (one, other):
        own[window.owners] = window.owners + 1
    kept, copies = collapsed(np.array([one.due, other.due, own]))
    one, other = one.among(kept), other.among(kept)
    width = max(len(one.ordered), len(other.ordered))
    batches = resampled_counts(copies, resample_count(comparisons, len(own)), seed, width)
    return np.concatenate([other.percentiles(c) / one.percentiles(c) for c in batches])
