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
_BATCH_CELLS = 60_000  # to stay in the processor's cache
_COMMON = 16  # one binomial draw costs as much as drawing this many groups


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


def collapsed(columns: Floats) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Let one group, a column, stand for all that equal it, where there are many.

    Returns the groups that remain, in their order, and for how many each stands.
    """
    order = np.lexsort(columns)
    starts = np.flatnonzero(np.r_[True, np.diff(columns[:, order]).any(axis=0)])
    sizes = np.diff(starts, append=len(order))
    copies = np.empty_like(order)
    copies[order] = np.repeat(sizes < _COMMON, sizes)
    copies[order[starts[sizes >= _COMMON]]] = sizes[sizes >= _COMMON]
    kept = np.flatnonzero(copies)
    return kept, copies[kept]


def resampled_counts(
    copies: NDArray[np.intp], resamples: int, seed: int, width: int = 0
) -> Iterator[Floats]:
    """How often each group, or any of its `copies`, is drawn, a row a resample.

    Rows come in batches that stay small even when the caller widens each to `width` cells.
    """
    generator = np.random.default_rng(seed)
    groups, columns = int(copies.sum()), len(copies)
    single, common = np.flatnonzero(copies == 1), np.flatnonzero(copies > 1)
    shares = np.append(copies[common], len(single)) / groups
    batch = max(1, _BATCH_CELLS // max(columns, width))
    for start in range(0, resamples, batch):
        rows = min(batch, resamples - start)
        # A resample is split among the common groups and all others, which then share their part.
        parts = generator.multinomial(groups, shares[: len(common) + bool(len(single))], rows)
        rest = groups - parts[:, : len(common)].sum(axis=1)
        drawn = generator.integers(len(single) or 1, size=rest.sum())
        if len(common):
            drawn = single.take(drawn)
        drawn += np.repeat(np.arange(rows) * columns, rest)
        counts = np.bincount(drawn, minlength=rows * columns).reshape(rows, columns)
        counts[:, common] = parts[:, : len(common)]
        yield counts.astype(np.float64)


def weighted_totals(values: Floats, counts: Floats) -> Floats:
    """Each resample's total of values that are given by group; resamples replace the last axis."""
    # Not a matrix product: on a busy machine, BLAS threads spin for ten times the work.
    return np.asarray(np.einsum("...g,rg->...r", values, counts))
