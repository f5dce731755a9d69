"""The stability record: an arm's repeats against each other, with no gold."""

from collections import defaultdict
from collections.abc import Mapping, Sequence, Set
from itertools import combinations
from typing import Any

from attrs import frozen

from redbench.records.profile import profile
from redbench.records.values import Figure, NotObserved
from redbench.scoring.pool import Pool
from redbench.scoring.rows import Cell, Row, Tally
from redbench.scoring.trial import Trial
from redbench.tasks.task import Counts, Metric

_NOTHING = "nothing was ever found"
_DRIFT = Metric("naming_drift", {"variants": 1}, {"names": 1}, _NOTHING, share=False)


@frozen(kw_only=True)
class StabilityRow(Row):
    metric_names = r"([a-z]+_)?(jaccard|pairwise_jaccard|always|sometimes)|naming_drift"

    repeats: int


@profile("redbench-stability/1")
@frozen
class Stability:
    rows: tuple[StabilityRow, ...]


class StabilityTally(Tally):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        self._repeats: defaultdict[str, list[Mapping[str, Set[str]]]] = defaultdict(list)

    def add(self, trial: Trial, answer: Any) -> None:
        if self.cell.arm.repeats > 1 and not trial.reused:
            # A failed repeat found nothing: leaving it out would reward failing.
            found = {} if answer is None else self.cell.task.findings(answer)
            self._repeats[trial.case].append(found)

    def rows(self, head: dict[str, Any]) -> list[StabilityRow]:
        return [StabilityRow(**head, repeats=self.cell.arm.repeats, metrics=self._metrics())]

    def _metrics(self) -> dict[str, Figure]:
        repeated = {case: found for case, found in self._repeats.items() if len(found) > 1}
        if self.cell.subject.stored:
            return {"jaccard": NotObserved("stored answers were not run")}
        if not repeated and self.cell.arm.repeats > 1:
            return {"jaccard": NotObserved("its repeats were skipped or reused")}
        if not repeated:
            return {"jaccard": NotObserved("one repeat; give --repeats 2 or more")}
        kinds = sorted({""}.union(*(found for repeats in repeated.values() for found in repeats)))
        pool = Pool()
        for case, repeats in repeated.items():
            for kind in kinds:
                sets = [found.get(kind, frozenset()) for found in repeats]
                pool.add(self.cell.groups[case], self._counts(kind, sets))
        metrics = [metric for kind in kinds for metric in _metrics_of(kind)]
        return {m.name: pool.figure(m) for m in metrics + [_DRIFT] * pool.has(_DRIFT)}

    def _counts(self, kind: str, sets: Sequence[Set[str]]) -> Counts:
        ever = frozenset[str]().union(*sets)
        if not ever:
            return {}
        always = len(ever.intersection(*sets))
        pairs = [len(a & b) / len(a | b) for a, b in combinations(sets, 2) if a or b]
        counts: Counts = {
            f"{kind}always": always,
            f"{kind}sometimes": len(ever) - always,
            f"{kind}overlap": sum(sorted(pairs)) / len(pairs),
            f"{kind}cases": 1,
        }
        if not kind and (variants := self.cell.task.naming_drift(ever)) is not None:
            counts |= {"variants": variants, "names": len(ever)}
        return counts


def _metrics_of(kind: str) -> list[Metric]:
    always, sometimes = f"{kind}always", f"{kind}sometimes"
    return [
        Metric(f"{kind}jaccard", {always: 1}, {always: 1, sometimes: 1}, _NOTHING),
        Metric(f"{kind}pairwise_jaccard", {f"{kind}overlap": 1}, {f"{kind}cases": 1}, _NOTHING),
        Metric(always, {always: 1}, None, _NOTHING),
        Metric(sometimes, {sometimes: 1}, None, _NOTHING),
    ]
