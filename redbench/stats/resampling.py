"""What the bootstrap methods share: the error rate, the fewest groups, and the resamples."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from redbench.stats.distributions import ALPHA

Floats = NDArray[np.float64]

MOST_RESAMPLES = 10_000
_RESAMPLES_A_COMPARISON = 2_000
_MOST_DRAWS = 20_000_000
_BATCH_CELLS = 250_000


def error_rate(comparisons: int) -> float:
    """Bonferroni's share of the 5% for each of several comparisons."""
    if comparisons < 1:
        raise ValueError(f"comparisons must be at least 1, not {comparisons}")
    return ALPHA / comparisons


def describe(method: str, comparisons: int) -> str:
    return method if comparisons == 1 else f"{method}, Bonferroni over {comparisons} comparisons"


def fewest_groups(alpha: float) -> int:
    """With fewer, chance alone makes every group favour one side more often than `alpha`."""
    return math.ceil(1 - math.log2(alpha))


def resample_count(comparisons: int, groups: int = 1) -> int:
    """Enough to leave 50 resamples beyond each end, as far as the work allows."""
    affordable = max(_RESAMPLES_A_COMPARISON, _MOST_DRAWS // groups)
    return min(_RESAMPLES_A_COMPARISON * comparisons, MOST_RESAMPLES, affordable)


def resampled_counts(groups: int, resamples: int, seed: int, width: int = 0) -> Iterator[Floats]:
    """How often each group is drawn, a row a resample.

    Rows come in batches that stay small even when the caller widens each to `width` cells.
    """
    generator = np.random.default_rng(seed)
    batch = max(1, _BATCH_CELLS // max(groups, width))
    for start in range(0, resamples, batch):
        rows = min(batch, resamples - start)
        drawn = generator.integers(groups, size=(rows, groups))
        drawn += np.arange(rows)[:, None] * groups
        counts = np.bincount(drawn.ravel(), minlength=rows * groups)
        yield counts.reshape(rows, groups).astype(np.float64)


def weighted_totals(values: Floats, counts: Floats) -> Floats:
    """Each resample's total of values that are given by group; resamples replace the last axis."""
    # Not a matrix product: on a busy machine, BLAS threads spin for ten times the work.
    return np.asarray(np.einsum("...g,rg->...r", values, counts))
