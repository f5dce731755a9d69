"""Efron's bias-corrected and accelerated (BCa) bootstrap interval."""

from statistics import NormalDist

import numpy as np

from redbench.stats.resampling import Floats

TIE = 1e-12
"""Differences this small are float error."""

_NORMAL = NormalDist()


def bca_ends(
    estimate: float, resampled: Floats, influence: Floats, critical: float
) -> tuple[float, float]:
    """The ends that stand for `critical` standard normal deviates on each side.

    `influence` is the jackknife's mean minus each of its leave-one-out values.
    """
    below = (np.mean(resampled < estimate - TIE) + np.mean(resampled <= estimate + TIE)) / 2
    margin = 0.5 / len(resampled)
    bias = _NORMAL.inv_cdf(min(max(float(below), margin), 1 - margin))
    squares = influence * influence
    acceleration = float((squares * influence).sum() / (6 * squares.sum() ** 1.5))

    def share(deviate: float) -> float:
        stretch = 1 - acceleration * (bias + deviate)
        if stretch <= 0:  # Past its pole, the formula would wrap round to the other tail.
            return float(deviate > 0)
        return _NORMAL.cdf(bias + (bias + deviate) / stretch)

    # As np.quantile does, whose first call imports masked arrays.
    shares = np.linspace(0, 1, len(resampled))
    low, high = np.interp([share(-critical), share(critical)], shares, np.sort(resampled))
    return float(low), float(high)
