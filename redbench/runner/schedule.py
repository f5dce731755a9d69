"""The order of trials, and the rules by which a later round skips some."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import count
from typing import NamedTuple

from redbench.registry.suite import Entry
from redbench.scoring.run import Arm
from redbench.scoring.scoreboard import Scoreboard
from redbench.scoring.trial import Trial
from redbench.stats.quantiles import nearest_rank

CLIMBED = "concurrency"  # the one parameter whose sweep stops once it no longer pays


class Slot(NamedTuple):
    position: int
    arm: int
    suite: str
    entry: Entry
    repeat: int


def rounds(
    arms: Sequence[Arm], entries: Mapping[str, Sequence[Entry]], seed: int
) -> Iterator[Iterator[Slot]]:
    """Yield each round's slots. All its arms meet a case, in a drawn order, before the next case.

    Drift in the machine therefore falls on every arm alike.
    """
    positions = count()
    draw = random.Random(seed).random  # the one method whose sequence Python promises to keep

    def slots(members: list[int]) -> Iterator[Slot]:
        for repeat in range(max(arms[number].repeats for number in members)):
            for suite, cases in entries.items():
                due = [n for n in members if suite in arms[n].suites and repeat < arms[n].repeats]
                for entry in cases:
                    for number in sorted(due, key=lambda _: draw()):
                        yield Slot(next(positions), number, suite, entry, repeat)

    for step in sorted({arm.round for arm in arms}):
        yield slots([number for number, arm in enumerate(arms) if arm.round == step])


class Skips:
    """Decides from finished rounds alone, so that a resumed run decides the same."""

    def __init__(self, arms: Sequence[Arm], scoreboard: Scoreboard) -> None:
        self._arms = arms
        self._scoreboard = scoreboard
        self._watched = {arm.below for arm in arms}
        self._times: defaultdict[tuple[int, str, str], list[float]] = defaultdict(list)
        self._skipped: dict[tuple[int, str, str], str] = {}
        self._valid: dict[tuple[int, str], bool] = {}

    def add(self, trial: Trial) -> None:
        if trial.arm not in self._watched:
            return
        key = trial.arm, trial.suite, trial.case
        if trial.skipped:
            self._skipped[key] = trial.skipped
        elif trial.timed and trial.wall_s is not None:
            self._times[key].append(trial.wall_s)

    def reason(self, slot: Slot) -> str | None:
        arm = self._arms[slot.arm]
        if arm.ablates is not None:
            baseline = arm.ablates, slot.suite
            if baseline not in self._valid:
                self._valid[baseline] = self._scoreboard.oracle_passes(*baseline)
            return None if self._valid[baseline] else "the baseline's oracle is not valid"
        if arm.below is None or (lower := self._arms[arm.below].below) is None:
            return None
        case = slot.suite, slot.entry.id
        if self._median(arm.below, *case) > self._median(lower, *case):
            high, low = (self._arms[number].params[CLIMBED] for number in (arm.below, lower))
            slower = f"{CLIMBED} {high} was slower than {low}"
            return self._skipped.get((arm.below, *case), slower)
        return self._skipped.get((arm.below, *case))

    def _median(self, arm: int, suite: str, case: str) -> float:
        """A level that never gave a usable answer is slower than any that did."""
        times = self._times.get((arm, suite, case))
        return nearest_rank(sorted(times), 0.5) if times else math.inf
