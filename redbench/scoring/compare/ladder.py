"""Whether an arm beats the baseline: the strongest built-in one in each cell."""

from collections.abc import Mapping, Sequence

from attrs import evolve

from redbench.scoring.compare.accuracy import compare_counts
from redbench.scoring.compare.evidence import Evidence
from redbench.scoring.compare.record import Change, Standing
from redbench.tasks.task import Metric

_ABSENT = -float("inf")


def standing(
    arm: Evidence,
    baselines: Sequence[Evidence],
    groups: Mapping[str, int],
    *,
    comparisons: int,
    known: Mapping[str, Mapping[str, object]],
) -> Standing:
    """Judge each headline metric on the suite and on its slices, which share the error.

    `known` holds the changes on the whole suite that are already worked out, by baseline.
    """
    headline = [metric for metric in arm.entrant.metrics if metric.headline]

    def cells(part: str | None, among: int) -> dict[str, Change]:
        found: dict[str, Change] = {}
        for baseline, metrics in _strongest(baselines, headline, part).items():
            label = baseline.entrant.label
            one, other = (e.counts if part is None else e.slices[part] for e in (baseline, arm))
            changes = known.get(label) if part is None else None
            if changes is None:
                within = {case: groups[case] for case in groups if case in one or case in other}
                changes = compare_counts(metrics, one, other, within, comparisons=among)
            for metric in metrics:
                if isinstance(change := changes.get(metric.name), Change):
                    found[metric.name] = evolve(change, against=label)
        return {metric.name: found[metric.name] for metric in headline if metric.name in found}

    parts = sorted({part for side in (arm, *baselines) for part in side.slices})
    slices = {part: cells(part, comparisons * len(parts)) for part in parts}
    return Standing(
        suite=arm.entrant.suite.name,
        second=arm.side,
        metrics=cells(None, comparisons),
        slices={part: changes for part, changes in slices.items() if changes},
    )


def _strongest(
    baselines: Sequence[Evidence], metrics: Sequence[Metric], part: str | None
) -> dict[Evidence, list[Metric]]:
    """Return the metrics in which each baseline leads."""
    leaders: dict[Evidence, list[Metric]] = {}
    for metric in metrics:
        strengths = [baseline.entrant.strength(metric, part) for baseline in baselines]
        if max(strengths) > _ABSENT:
            leaders.setdefault(baselines[strengths.index(max(strengths))], []).append(metric)
    return leaders
