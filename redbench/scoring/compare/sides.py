"""What RUN[:SUBJECT] names, and which arms are set against each other."""

import json
import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from functools import cached_property
from itertools import combinations
from pathlib import Path
from typing import Any

from attrs import frozen

from redbench.records.errors import InputError, choices
from redbench.records.values import Estimate, Value
from redbench.registry.suite import make_task
from redbench.scoring.accuracy import AccuracyRow
from redbench.scoring.folder import Results
from redbench.scoring.labels import arm_labels
from redbench.scoring.run import Arm, RunSubject, RunSuite
from redbench.tasks.task import AnyTask, Metric

_MOST_FOR_ALL_PAIRS = 4


@frozen(slots=False, eq=False)
class Entrant:
    """One arm of a run on one suite."""

    results: Results
    suite: RunSuite
    task: AnyTask
    label: str
    accuracy: AccuracyRow

    @property
    def number(self) -> int:
        return self.accuracy.arm

    @property
    def arm(self) -> Arm:
        return self.results.run.arms[self.number]

    @property
    def key(self) -> tuple[Path, int, str]:
        return self.results.folder, self.number, self.suite.name

    @property
    def subject(self) -> RunSubject:
        return self.results.run.subjects[self.arm.subject]

    @property
    def is_baseline(self) -> bool:
        return self.subject.is_baseline(self.task) and bool(self.metrics)

    def rows(self, record: str) -> list[Any]:
        return self.results.rows_of(record, self.suite.name, self.number)

    @cached_property
    def metrics(self) -> list[Metric]:
        """Those that were observed, the headline ones first."""
        figures = self.accuracy.metrics
        seen = [m for m in self.task.metrics() if isinstance(figures.get(m.name), Estimate | Value)]
        return sorted(seen, key=lambda metric: not metric.headline)

    def strength(self, metric: Metric, part: str | None = None) -> float:
        """Return a figure that is higher for the better arm, on the suite or on a slice of it."""
        holder = self.accuracy if part is None else self.accuracy.slices.get(part)
        figure = holder.metrics.get(metric.name) if holder else None
        if not isinstance(figure, Estimate | Value):
            return -float("inf")
        return figure.value if metric.higher_is_better else -figure.value


Pairing = tuple[Entrant, Entrant]


def entrants(results: Results, choice: str | None = None) -> list[Entrant]:
    """Return a run's arms on each suite, or those that SUBJECT[,KEY=VALUE]... or #N chooses."""
    run, labels = results.run, arm_labels(results.run.arms)
    chosen = _chosen(run.arms, labels, choice, results.folder.name)
    suites = {suite.name: (suite, make_task(suite.spec)) for suite in run.suites}
    return [
        Entrant(results, *suites[row.suite], labels[row.arm], row)
        for row in results.records["accuracy"].rows
        if row.arm in chosen
    ]


def _chosen(arms: Sequence[Arm], labels: list[str], choice: str | None, run: str) -> set[int]:
    if not choice:
        return set(range(len(arms)))
    if named := {n for n, label in enumerate(labels) if choice in (label, f"#{n}")}:
        return named
    subject, *settings = re.split(r"[, ]\s*(?=[\w.-]+=)", choice)
    own = [n for n, arm in enumerate(arms) if arm.subject == subject]
    if not own:
        mend = choices(subject, {arm.subject for arm in arms})
        raise InputError(f"{run}: this run has no subject {subject!r}; {mend}")
    fitting = {n for n in own if all(_has(arms[n], setting) for setting in settings)}
    if not fitting:
        known = "; ".join(f"#{n} is {labels[n]}" for n in own[:20])
        raise InputError(f"{run}: no arm is {choice!r}; choose one, as RUN:#N: {known}")
    return fitting


def _has(arm: Arm, setting: str) -> bool:
    name, _, spelt = setting.partition("=")
    try:
        return name in arm.params and arm.params[name] in (spelt, json.loads(spelt))
    except ValueError:
        return bool(arm.params[name] == spelt)


def by_field(arms: Sequence[Entrant]) -> dict[tuple[str, str | None], list[Entrant]]:
    """Return the arms that can meet: those of one suite and one stage."""
    fields: dict[tuple[str, str | None], list[Entrant]] = {}
    for entrant in arms:
        fields.setdefault((entrant.suite.name, entrant.arm.stage), []).append(entrant)
    return fields


def split_baselines(arms: Sequence[Entrant]) -> tuple[list[Entrant], list[Entrant]]:
    """Return the baselines and the other arms. Baselines alone are arms like any other."""
    own = [entrant for entrant in arms if not entrant.is_baseline]
    return ([e for e in arms if e.is_baseline], own) if own else ([], list(arms))


def pairs_within(arms: Sequence[Entrant], chosen: set[int]) -> list[Pairing]:
    """Pair the arms of one field. The choice among them never looks at their own scores."""
    baselines, own = split_baselines(arms)
    picked = [entrant for entrant in own if entrant.number in chosen]
    if len(picked) == 1:
        pairs = [(other, picked[0]) for other in own if other is not picked[0]]
    elif len(picked) <= _MOST_FOR_ALL_PAIRS:
        pairs = list(combinations(picked, 2))
    else:
        pairs = [(picked[0], other) for other in picked[1:]]
    if baselines:
        ranking = baselines[0].metrics[0]
        strongest = max(baselines, key=lambda baseline: baseline.strength(ranking))
        pairs += [(strongest, entrant) for entrant in picked]
    return pairs


def pairs_between(first: Sequence[Entrant], second: Sequence[Entrant]) -> list[Pairing]:
    """Match two sides' arms of one field, or say that it cannot be done."""
    if first[0].results.folder == second[0].results.folder and len(first) != len(second):
        fewer, more = sorted((first, second), key=len)
        rest = [e for e in more if e.number not in {entrant.number for entrant in fewer}]
        first, second = (fewer, rest) if fewer is first else (rest, fewer)
    ones, others = list(first), list(second)
    pairs: list[Pairing] = []
    for key in (_setting, lambda e: e.label, lambda e: e.arm.subject, lambda e: None):
        for one, other in list(_unique_matches(ones, others, key)):
            pairs.append((one, other))
            ones.remove(one)
            others.remove(other)
    if ones and others:
        if len(ones) > 1 and len(others) > 1:
            left, right = (", ".join(e.label for e in side) for side in (ones, others))
            raise InputError(
                f"{first[0].suite.name}: cannot tell which of {left} goes with which of {right};"
                " name the arms, as RUN:SUBJECT or RUN:SUBJECT,KEY=VALUE"
            )
        pairs += [(one, other) for one in ones for other in others]
    return pairs


def _setting(entrant: Entrant) -> Hashable:
    return entrant.arm.subject, json.dumps(entrant.arm.params, sort_keys=True)


def _unique_matches(
    ones: Sequence[Entrant], others: Sequence[Entrant], key: Callable[[Entrant], Hashable]
) -> Iterator[Pairing]:
    left, right = list(map(key, ones)), list(map(key, others))
    for one, found in zip(ones, left, strict=True):
        if left.count(found) == right.count(found) == 1:
            yield one, others[right.index(found)]
