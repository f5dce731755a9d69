"""Ranked measures for one query, by trec_eval's rules."""

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from itertools import accumulate, compress, count
from math import log2

from redbench.tasks.task import Counts


def ranked_counts(
    ranking: Sequence[str | None], grades: Mapping[str, int], cutoffs: Sequence[int], level: int
) -> Counts:
    """Measure a ranking without repeats. Grades from `level` up are relevant; any gives gain."""
    gains: dict[str | None, int] = {name: grade for name, grade in grades.items() if grade > 0}
    gain_ranks = list(compress(count(1), map(gains.__contains__, ranking)))
    earned = [gains[ranking[rank - 1]] for rank in gain_ranks]
    dcg = _running_dcg(gain_ranks, earned)
    ideal = _running_dcg(count(1), sorted(gains.values(), reverse=True))

    hits = [rank for rank, gain in zip(gain_ranks, earned, strict=True) if gain >= level]
    relevant = sum(gain >= level for gain in gains.values())
    counts: Counts = {
        "ranked": 1,
        "ndcg": _share(dcg[-1], ideal[-1]),
        "map": _share(sum(found / rank for found, rank in enumerate(hits, 1)), relevant),
        "mrr": 1 / hits[0] if hits else 0,
        "r_precision": _share(bisect_right(hits, relevant), relevant),
    }
    for k in cutoffs:
        found = bisect_right(hits, k)
        counts[f"ndcg@{k}"] = _share(dcg[bisect_right(gain_ranks, k)], ideal[min(k, len(gains))])
        counts[f"precision@{k}"] = found / k
        counts[f"recall@{k}"] = _share(found, relevant)
        counts[f"success@{k}"] = min(found, 1)
    return counts


def _running_dcg(ranks: Iterable[int], gains: Iterable[int]) -> list[float]:
    discounted = (gain / log2(rank + 1) for rank, gain in zip(ranks, gains, strict=False))
    return list(accumulate(discounted, initial=0.0))


def _share(part: float, whole: float) -> float:
    """trec_eval scores a judged query without relevant documents as 0."""
    return min(part / whole, 1.0) if whole else 0.0
