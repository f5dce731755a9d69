"""A clustered 95% interval for one ratio of sums. Every run calls it, so it needs no numpy."""

import math
from collections.abc import Sequence
from itertools import repeat
from operator import countOf, mul

from redbench.records.values import Estimate
from redbench.stats.distributions import ALPHA, beta_quantile

METHOD = "clustered Clopper-Pearson"
_ROUNDING = 1e-9
# Past this, log-gamma loses the digits that the quantile needs.
_LARGEST_SIZE = 1e9


def ratio_interval(numerators: Sequence[float], denominators: Sequence[float]) -> Estimate:
    """sum(numerators) / sum(denominators), a ratio within [0, 1], from its sums per group.

    The low end allows for one more group that is all wrong, and the high end for one that is
    all right. With one 0/1 case a group, that is exactly the Clopper-Pearson interval.
    `n` counts the groups with a positive denominator.
    """
    if len(numerators) != len(denominators):
        raise ValueError("numerators and denominators must list the same groups")
    right, total = math.fsum(numerators), math.fsum(denominators)
    if not 0 < total < math.inf:
        raise ValueError(f"the denominators must have a positive total, not {total}")
    if not 0 <= right <= total * (1 + _ROUNDING):
        raise ValueError(f"the ratio must lie between 0 and 1, not {right / total}")
    value = min(right / total, 1.0)
    # The size of the group in which a typical case lies: large groups count for more.
    unseen = math.hypot(*denominators) ** 2 / total

    def end(unseen_score: float, share: float) -> float:
        """A quantile of the beta distribution with the mean and variance of the widened ratio."""
        mean = (right + unseen_score * unseen) / (total + unseen)
        if abs(mean - unseen_score) < _ROUNDING:
            return unseen_score
        scatter = math.dist(numerators, list(map(mul, denominators, repeat(mean)))) ** 2
        scatter += (unseen * (unseen_score - mean)) ** 2
        variance = scatter / ((total + unseen) * (total + 2 * unseen))
        size = min(mean * (1 - mean) / variance - 1, _LARGEST_SIZE)
        if size <= 0:
            raise ValueError("each numerator must lie between 0 and its denominator")
        return beta_quantile(share, mean * size, (1 - mean) * size)

    return Estimate(
        value=value,
        low=min(value, end(0.0, ALPHA / 2)),
        high=max(value, end(1.0, 1 - ALPHA / 2)),
        n=len(denominators) - countOf(denominators, 0),
        method=METHOD,
    )
