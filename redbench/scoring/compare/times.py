"""Ratios of times, and when they allow the word "faster"."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain

from attrs import evolve

from redbench.scoring.compare.record import (
    P95,
    Change,
    Changes,
    ComparisonRow,
    Ratio,
    SpeedVerdict,
    verdict_of,
)
from redbench.scoring.host import Host
from redbench.stats.quantiles import nearest_rank
from redbench.stats.ratios import independent_time_ratio, paired_time_ratio

Grouped = Sequence[Sequence[float]]

# Only arms that were interleaved share a machine's moods. No sample shows how those differed.
DRIFT = 0.1
COLD = "the samples are cold, and faster needs warm ones"


def percentile(groups: Iterable[Sequence[float]], share: float) -> float:
    return nearest_rank(sorted(chain.from_iterable(groups)), share)


def time_change(
    first: Grouped, second: Grouped, share: float, *, paired: bool, comparisons: int, drift: bool
) -> Change | None:
    """Compare a percentile of aligned groups of samples. None if there is no ratio."""
    if paired:
        found = paired_time_ratio(first, second, share, comparisons=comparisons)
    else:
        first, second = _levelled(first, second)
        one, other = (list(chain.from_iterable(side)) for side in (first, second))
        found = independent_time_ratio(one, other, share, comparisons=comparisons)
    if found.ratio is None:
        return None
    before, after = percentile(first, share), percentile(second, share)
    ratio, method, low, high = Ratio(found.ratio, None, None), found.method, None, None
    if found.low is not None and found.high is not None:
        slack = 1 + DRIFT * drift
        ends = found.low / slack, found.high * slack
        ratio, (low, high) = Ratio(found.ratio, *ends), (before * (end - 1) for end in ends)
        method += f", widened {DRIFT:.0%} for drift between runs" * drift
    return Change(
        first=before,
        second=after,
        difference=after - before,
        low=low,
        high=high,
        verdict=verdict_of(low, high, higher_is_better=False),
        n=found.n,
        method=method,
        reason=found.reason,
        ratio=ratio,
    )


def _levelled(first: Grouped, second: Grouped) -> tuple[Grouped, Grouped]:
    """Scale a few cases of unlike size to their mean size, both sides alike, to pool them."""
    levels = [percentile(both, 0.5) for both in zip(first, second, strict=True)]
    if len(levels) < 2 or min(levels) <= 0:
        return first, second
    factors = [sum(levels) / len(levels) / level for level in levels]
    one, other = (
        [[sample * factor for sample in case] for case, factor in zip(side, factors, strict=True)]
        for side in (first, second)
    )
    return one, other


def judge_times(
    name: str,
    first: Grouped,
    second: Grouped,
    *,
    paired: bool,
    comparisons: int,
    drift: bool,
    corpora: Mapping[str, float] | None = None,
    obstacles: Sequence[str] = (),
) -> tuple[Changes, SpeedVerdict]:
    """Return the changes in p50 and p95, and their verdict. Any obstacle forbids "faster"."""
    median, tail = (
        time_change(first, second, share, paired=paired, comparisons=comparisons, drift=drift)
        for share in (0.5, 0.95)
    )
    if median is None or tail is None:
        return {}, SpeedVerdict(
            verdict="not_observed", reasons=("no case was timed on both sides",)
        )
    changes: Changes = {name: median, name + P95: tail}
    speed = SpeedVerdict(verdict="inconclusive", metric=name, p95_ratios=dict(corpora or {}))
    if median.verdict == "worse":
        return changes, evolve(speed, verdict="slower")
    if median.verdict == "inconclusive":
        return changes, evolve(speed, reasons=(median.reason,) if median.reason else ())
    tails = {"": tail.second / tail.first} | {f" on {k}": v for k, v in speed.p95_ratios.items()}
    slow = [slow_tail(where, ratio) for where, ratio in tails.items() if ratio >= 1]
    return withhold(changes, evolve(speed, verdict="faster"), [*obstacles, *slow])


def slow_tail(where: str, ratio: float) -> str:
    return f"the p95 ratio{where} is {ratio:.2f}, and faster needs it under 1"


def withhold(
    changes: Changes, speed: SpeedVerdict, obstacles: Sequence[str]
) -> tuple[Changes, SpeedVerdict]:
    """Take back "faster" if anything stands against it, in the verdict and in its metrics."""
    if speed.verdict != "faster" or not obstacles:
        return changes, speed
    taken = {
        name: evolve(change, verdict="inconclusive", reason=obstacles[0])
        for name, change in changes.items()
        if name.removesuffix(P95) == speed.metric
        and isinstance(change, Change)
        and change.verdict == "better"
    }
    reasons = (*obstacles, *speed.reasons)
    return changes | taken, evolve(speed, verdict="inconclusive", reasons=reasons)


def on_every_suite(rows: Sequence[ComparisonRow]) -> list[ComparisonRow]:
    """Each suite is a corpus too: an arm is faster on one only if no other has a longer tail."""
    slow: dict[tuple[int | None, int | None], list[str]] = {}
    for row in rows:
        tail = row.metrics.get(f"{row.speed.metric}{P95}")
        if isinstance(tail, Change) and tail.second >= tail.first:
            reason = slow_tail(f" on {row.suite}", tail.second / tail.first)
            slow.setdefault((row.first.arm, row.second.arm), []).append(reason)
    judged = []
    for row in rows:
        obstacles = slow.get((row.first.arm, row.second.arm), [])
        metrics, speed = withhold(row.metrics, row.speed, obstacles)
        judged.append(evolve(row, metrics=metrics, speed=speed))
    return judged


def other_host(first: Host, second: Host) -> str | None:
    if first.kind != second.kind:
        return f"another host: {first.kind} against {second.kind}"
    return None if first.id == second.id else f"another host: {first.id} against {second.id}"
