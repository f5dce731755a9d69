"""The difference between two ratios of sums, paired and clustered by group."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from statistics import NormalDist

import attrs
import numpy as np
from numpy.typing import NDArray

from redbench.stats.bca import TIE, bca_ends
from redbench.stats.distributions import t_quantile
from redbench.stats.power import Noise, unseen_share
from redbench.stats.resampling import (
    MOST_RESAMPLES,
    Floats,
    collapsed,
    describe,
    error_rate,
    fewest_groups,
    resample_count,
    resampled_counts,
    weighted_totals,
)

_FEWEST_FOR_BCA = 20
_SAVING = 4
# A total failure costs a group its whole score. Allowing for this part of one is the least that
# keeps coverage at 93% in tools/simulate_intervals.py, where a sample often holds no failure.
_UNSEEN_FAILURE = 0.55


@attrs.frozen
class Sums:
    """One side's numerator and denominator in each group."""

    numerators: Sequence[float] | Floats
    denominators: Sequence[float] | Floats


@attrs.frozen
class Pair:
    """One metric on two sides. `bounded` says that it lies within [0, 1]."""

    first: Sums
    second: Sums
    bounded: bool = True


@attrs.frozen
class Difference:
    """Second minus first. Where there is no interval, `reason` says why."""

    difference: float
    low: float | None
    high: float | None
    n: int
    """Groups with a positive denominator, on the side that has fewer."""
    method: str
    detectable: float | None = None
    """The smallest true difference that n such groups would detect four times in five."""
    reason: str | None = None
    noise: Noise | None = None


def paired_difference(
    first: Sums,
    second: Sums,
    *,
    comparisons: int = 1,
    bounded: bool = True,
    seed: int = 0,
    plain: bool = False,
) -> Difference:
    """A 95% interval on second minus first, which holds jointly over `comparisons` of them.

    `plain` gives textbook BCa on 10,000 resamples, which is too narrow on few or sparse groups.
    """
    pairs = {"": Pair(first, second, bounded)}
    return paired_differences(pairs, comparisons=comparisons, seed=seed, plain=plain)[""]


def paired_differences(
    pairs: Mapping[str, Pair], *, comparisons: int = 1, seed: int = 0, plain: bool = False
) -> dict[str, Difference]:
    """`paired_difference` for several metrics over the same groups, at less cost."""
    if not pairs:
        return {}
    sums = _stack(list(pairs.values()))
    resamples = MOST_RESAMPLES if plain else resample_count(comparisons, sums.shape[-1])

    def totals(columns: Floats, copies: NDArray[np.intp]) -> Floats:
        batches = resampled_counts(copies, resamples, seed)
        return np.concatenate([weighted_totals(columns, counts) for counts in batches], axis=-1)

    @cache
    def kinds(index: int) -> tuple[NDArray[np.intp], NDArray[np.intp]] | None:
        """Counts take few values, so that a metric's own resamples cost less than shared ones."""
        kept, copies = collapsed(sums[index])
        return (kept, copies) if len(kept) * _SAVING <= sums.shape[-1] else None

    @cache
    def shared() -> dict[int, Floats]:
        diverse = [index for index in range(len(sums)) if kinds(index) is None]
        found = totals(sums[diverse], np.ones(sums.shape[-1], np.intp))
        return dict(zip(diverse, found, strict=True))

    def resampled(index: int) -> Floats:
        few = kinds(index)
        return _differences(totals(sums[index][:, few[0]], few[1]) if few else shared()[index])

    return {
        name: _compare(sums[index], partial(resampled, index), pair.bounded, comparisons, plain)
        for index, (name, pair) in enumerate(pairs.items())
    }


def groups_needed(result: Difference, wanted: float) -> int | None:
    """How many groups like these would detect a true difference of `wanted` four times in five.

    None where the result has no interval to judge by, or a billion groups would not do.
    """
    if not 0 < abs(wanted) < math.inf:
        raise ValueError(f"the wanted difference must be a number other than 0, not {wanted}")
    return result.noise.groups_needed(abs(wanted)) if result.noise else None


def _stack(pairs: Sequence[Pair]) -> Floats:
    """Checked sums: by metric, then first's numerator and denominator and second's, then group."""
    rows = [
        row
        for pair in pairs
        for side in (pair.first, pair.second)
        for row in (side.numerators, side.denominators)
    ]
    if len({len(row) for row in rows}) > 1:
        raise ValueError("all numerators and denominators must list the same groups")
    sums = np.array(rows, dtype=np.float64).reshape(len(pairs), 4, len(rows[0]))
    if not np.isfinite(sums).all() or (sums < 0).any():
        raise ValueError("numerators and denominators must be finite and not negative")
    totals = sums.sum(axis=2)
    if (totals[:, 1::2] == 0).any():
        raise ValueError("each side's denominators must have a positive total")
    if (totals[:, ::2] > totals[:, 1::2] * (1 + 1e-9))[[pair.bounded for pair in pairs]].any():
        raise ValueError("a bounded ratio cannot exceed 1; pass bounded=False for counts")
    return sums


def _differences(totals: Floats) -> Floats:
    """The difference in each column of totals that has both denominators."""
    defined = totals[:, (totals[1] > 0) & (totals[3] > 0)]
    differences: Floats = defined[2] / defined[3] - defined[0] / defined[1]
    return differences


def _compare(
    sums: Floats, resampled: Callable[[], Floats], bounded: bool, comparisons: int, plain: bool
) -> Difference:
    alpha = error_rate(comparisons)
    totals = sums.sum(axis=1, keepdims=True)
    estimate = float(_differences(totals)[0])
    n = int(np.count_nonzero(sums[1::2], axis=1).min())

    def no_interval(reason: str) -> Difference:
        return Difference(estimate, None, None, n, "none", reason=reason)

    if n < fewest_groups(alpha):
        return no_interval(f"an interval needs at least {fewest_groups(alpha)} groups, not {n}")
    sums = sums[:, sums[1::2].any(axis=0)]
    left_out = _differences(totals - sums)
    influence = left_out.mean() - left_out
    varies = bool(np.abs(influence).max() > TIE)
    score = float((totals[::2] / totals[1::2]).max())
    swing = _swing(_differences(sums), bounded, score)
    if not varies and (plain or swing <= TIE):
        return no_interval("the difference is the same in every group, so its spread is unknown")

    error = math.sqrt(float(np.square(influence).sum()) * (1 - 1 / len(influence)))
    if plain:
        critical = NormalDist().inv_cdf(1 - alpha / 2)
        method, ends = "BCa", [*bca_ends(estimate, resampled(), influence, critical)]
    else:
        method, ends = "rule of three", _unseen_ends(estimate, n, swing, alpha)
        if varies:
            critical = t_quantile(1 - alpha / 2, _freedom(influence, n))
            method = "jackknife t"
            ends += [estimate - critical * error, estimate + critical * error]
            if n >= _FEWEST_FOR_BCA:
                method = "BCa with small-sample bounds"
                critical = t_quantile(1 - alpha / 2, n - 1)
                ends += bca_ends(estimate, resampled(), influence, critical)

    limit = 1.0 if bounded else math.inf
    counted = bool((sums[::2] == np.round(sums[::2])).all())
    noise = Noise(
        deviation=error * math.sqrt(n),
        step=n / float(totals[1::2].mean()) if counted else 0.0,
        swing=0.0 if plain else swing,
        alpha=alpha,
    )
    return Difference(
        difference=estimate,
        low=max(min(ends), -limit),
        high=min(max(ends), limit),
        n=n,
        method=describe(method, comparisons),
        detectable=noise.detectable(n),
        noise=noise,
    )


def _swing(differences: Floats, bounded: bool, score: float) -> float:
    """How far a group unlike those seen could move.

    As far as any did; the more groups tie, the less they show, up to the whole range; and even
    steady differences do not rule out a failure, which costs in proportion to the `score`.
    """
    if len(differences) == 0:
        return float(bounded)
    largest = float(np.abs(differences).max())
    if not bounded:
        return largest
    _, repeats = np.unique(differences.round(9), return_counts=True)
    return max(largest, int(repeats.max()) / len(differences), _UNSEEN_FAILURE * score)


def _unseen_ends(estimate: float, n: int, swing: float, alpha: float) -> list[float]:
    """Where the difference would lie if the groups that n could have missed all swung one way."""
    share = unseen_share(n, alpha)
    return [estimate + share * (extreme - estimate) for extreme in (-swing, swing)]


def _freedom(influence: Floats, n: int) -> float:
    """Satterthwaite's degrees of freedom: few when a few groups hold most of the variance."""
    squares = np.square(influence)
    wobble = float(squares.var()) * len(squares) / float(squares.sum()) ** 2
    return min(n - 1, 2 / wobble) if wobble else n - 1
