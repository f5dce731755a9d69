"""Nearest-rank percentiles: every figure is a sample that was really observed."""

from collections.abc import Iterable, Sequence

from redbench.records.values import Distribution

_SHARE_UNITS = 1_000_000


def rank(count: int, share: float) -> int:
    """ceil(share * count), from 1. Counted in millionths, since 0.07 * 100 exceeds 7 in floats."""
    if not 0 <= share <= 1:
        raise ValueError(f"a share lies between 0 and 1, not {share}")
    return max(1, -(-round(share * _SHARE_UNITS) * count // _SHARE_UNITS))


def nearest_rank(ordered: Sequence[float], share: float) -> float:
    """Value number ceil(share * n) of samples that are in ascending order."""
    if len(ordered) == 0:
        raise ValueError("a percentile needs at least one sample")
    return ordered[rank(len(ordered), share) - 1]


def summarise(samples: Iterable[float]) -> Distribution:
    """The MAD is the nearest-rank median of the distances from p50, unscaled."""
    ordered = sorted(samples)
    median = nearest_rank(ordered, 0.5)
    distances = sorted([abs(sample - median) for sample in ordered])
    return Distribution(
        p50=median,
        p95=nearest_rank(ordered, 0.95),
        max=ordered[-1],
        mad=nearest_rank(distances, 0.5),
        n=len(ordered),
    )
