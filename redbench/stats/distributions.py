"""Quantiles of the beta and t distributions, without the cost of importing scipy."""

import math

ALPHA = 0.05
"""The share of intervals that may miss the truth."""

_MAX_STEPS = 200
_MAX_TERMS = 1_000_000


def beta_quantile(share: float, a: float, b: float) -> float:
    """The x below which `share` of Beta(a, b) lies: Newton's method, kept inside a bracket."""
    log_beta = math.lgamma(a) + math.lgamma(b) - math.lgamma(a + b)
    below, above = 0.0, 1.0
    mean = a / (a + b)
    # The continued fraction is slowest at the mean, so start in the wanted tail.
    x = mean + math.copysign(2, share - 0.5) * math.sqrt(mean * (1 - mean) / (a + b + 1))
    for _ in range(_MAX_STEPS):
        if not below < x < above:
            x = (below + above) / 2
            if x in (below, above):
                break
        kernel = math.exp(a * math.log(x) + b * math.log1p(-x) - log_beta)
        if x < (a + 1) / (a + b + 2):
            excess = kernel / a * _continued_fraction(x, a, b) - share
        else:
            excess = 1 - kernel / b * _continued_fraction(1 - x, b, a) - share
        below, above = (below, x) if excess > 0 else (x, above)
        step = excess * x * (1 - x) / kernel if kernel else math.inf
        if abs(step) <= 1e-9 * min(x, 1 - x):
            return x - step
        x -= step
    return min(max(x, below), above)


def t_quantile(share: float, freedom: float) -> float:
    """The value below which `share` of Student's t lies, for a share above one half."""
    x = beta_quantile(2 * (1 - share), freedom / 2, 0.5)
    return math.sqrt(freedom * (1 - x) / x)


def _continued_fraction(x: float, a: float, b: float) -> float:
    """The incomplete beta function's continued fraction, by Lentz's method."""
    upper, lower = 1.0, 1 / (1 - (a + b) * x / (a + 1))
    value = lower
    for m in range(1, _MAX_TERMS):
        middle = a + 2 * m
        even = m * (b - m) * x / ((middle - 1) * middle)
        odd = -(a + m) * (a + b + m) * x / (middle * (middle + 1))
        for term in (even, odd):
            lower = 1 / (1 + term * lower or 1e-300)
            upper = 1 + term / upper or 1e-300
            value *= upper * lower
        if abs(upper * lower - 1) < 1e-14:
            break
    return value
