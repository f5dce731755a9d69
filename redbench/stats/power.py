"""The smallest difference that a number of groups can detect, and the reverse."""

import math
from bisect import bisect_left

import attrs

from redbench.stats.distributions import t_quantile
from redbench.stats.resampling import fewest_groups

POWER = 0.8
_MOST_GROUPS = 10**9


def unseen_share(groups: int, alpha: float) -> float:
    """The rule of three: the largest share of groups that a sample could plausibly have missed."""
    return -math.expm1(math.log(alpha) / groups)


@attrs.frozen
class Noise:
    """What one comparison says about the noise in others like it."""

    deviation: float
    """The standard error, times the root of the number of groups."""
    step: float
    """How far one miscounted item moves a typical group's score; 0 for continuous scores."""
    swing: float
    """How far a group unlike those seen could move."""
    alpha: float

    def detectable(self, groups: int) -> float:
        critical = t_quantile(1 - self.alpha / 2, groups - 1)
        margin = t_quantile(POWER, groups - 1)
        error = self.deviation / math.sqrt(groups)
        unseen = unseen_share(groups, self.alpha)
        reach = (critical + margin) ** 2
        return max(
            (critical + margin) * error,
            self.swing * unseen / (1 - unseen) + margin * error,
            # Counts cannot differ without varying, even where this sample shows no variation.
            self.step * reach / (groups + reach),
        )

    def groups_needed(self, wanted: float) -> int | None:
        sizes = range(fewest_groups(self.alpha), _MOST_GROUPS)
        index = bisect_left(sizes, True, key=lambda groups: self.detectable(groups) <= wanted)
        return sizes[index] if index < len(sizes) else None
