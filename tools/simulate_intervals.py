"""Check by simulation that redbench's intervals mean what they say. Exits 1 on a miss.

python tools/simulate_intervals.py [--trials N] [--seed N]
"""

import argparse
import sys
import zlib
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

from redbench.records.values import Estimate
from redbench.stats.intervals import ratio_interval
from redbench.stats.paired import Difference, Sums, paired_difference
from redbench.stats.ratios import Ratio, independent_time_ratio, paired_time_ratio
from redbench.stats.resampling import Floats

LEAST_COVERAGE = 0.93
MOST_FALSE_ALARMS = 0.06
COVERAGE_SIZES = (30, 42, 60, 120)
SELF_SIZES = (2, 5, 6, 8, 12, 20, 30, 80)
POPULATION = 400_000
BATCH = 300

Result = Estimate | Difference | Ratio
Trial = Callable[[Generator, int], Result]
Row = tuple[str, Trial, float]
# From each group's chance of success and its size, to its numerator and denominator.
Scorer = Callable[[Generator, Floats, Floats], tuple[Floats, Floats]]


def right_answers(rng: Generator, chance: Floats, size: Floats) -> tuple[Floats, Floats]:
    return rng.binomial(size.astype(int), chance).astype(float), size


def f1(rng: Generator, chance: Floats, size: Floats) -> tuple[Floats, Floats]:
    correct, gold = right_answers(rng, chance, size * 3)
    return 2 * correct, gold + correct + rng.poisson(gold * (1 - chance) / 2)


def graded(rng: Generator, chance: Floats, size: Floats) -> tuple[Floats, Floats]:
    return size * rng.beta(8 * chance + 1e-3, 8 * (1 - chance) + 1e-3), size


def failing(rng: Generator, chance: Floats, size: Floats) -> tuple[Floats, Floats]:
    """Steady scores, and failures rare enough for a sample to hold none."""
    return size * chance * (rng.random(len(size)) > (1 - chance) / 4), size


def misses(rng: Generator, chance: Floats, size: Floats) -> tuple[Floats, Floats]:
    return rng.poisson(4 * size * (1 - chance)).astype(float), size


# Scorer, the two sides' skill, how alike groups are (low is clustered), and the spread of sizes.
SCENARIOS: dict[str, tuple[Scorer, float, float, float, float]] = {
    "0/1 near 0.5": (right_answers, 0.5, 0.6, 2, 0),
    "0/1 near 0": (right_answers, 0.01, 0.06, 2, 0),
    "0/1 near 1": (right_answers, 0.9, 0.995, 2, 0),
    "clustered, unequal": (right_answers, 0.6, 0.7, 1, 1),
    "clustered near 1": (right_answers, 0.93, 0.98, 1, 1),
    "pooled F1": (f1, 0.7, 0.75, 5, 0.8),
    "pooled F1 near 0": (f1, 0.02, 0.06, 5, 0.8),
    "pooled F1 near 1": (f1, 0.94, 0.98, 5, 0.8),
    "graded": (graded, 0.6, 0.65, 2, 0),
    "graded near 1": (graded, 0.93, 0.97, 5, 0),
    "rare failures": (failing, 0.8, 0.95, 100, 0),
    "unbounded counts": (misses, 0.8, 0.9, 2, 0.5),
}


def draw_scores(name: str, same: bool, rng: Generator, n: int) -> list[tuple[Floats, Floats]]:
    """Two sides on n groups. Half of the groups are as hard for one side as for the other."""
    scorer, first, second, likeness, spread = SCENARIOS[name]
    size = np.ceil(rng.lognormal(1, spread, n)) if spread else np.ones(n)
    one = rng.beta(first * likeness, (1 - first) * likeness, n)
    skill = first if same else second
    other = rng.beta(skill * likeness, (1 - skill) * likeness, n)
    alike = one ** (np.log(skill) / np.log(first))
    other = np.where(rng.random(n) < 0.5, alike, other)
    return [scorer(rng, chance, size) for chance in (one, other)]


def single(name: str, rng: Generator, n: int) -> Result:
    numerators, denominators = draw_scores(name, False, rng, n)[0]
    return ratio_interval(numerators.tolist(), denominators.tolist())


def paired(name: str, same: bool, rng: Generator, n: int) -> Result:
    first, second = (Sums(y.tolist(), x.tolist()) for y, x in draw_scores(name, same, rng, n))
    bounded = SCENARIOS[name][0] is not misses
    return paired_difference(first, second, bounded=bounded, seed=int(rng.integers(2**32)))


def run_times(
    share: float, repeats: int, spreads: tuple[float, ...], rng: Generator, n: int
) -> Result:
    """Times vary by case, by each side's luck with that case, and by repeat."""
    by_case, by_side, by_repeat = spreads
    cost = rng.lognormal(0, by_case, (n, 1)) * rng.lognormal(0, by_side, (2, n, 1))
    first, second = (cost * rng.lognormal(0, by_repeat, (2, n, repeats))).tolist()
    return paired_time_ratio(first, second, share, seed=int(rng.integers(2**32)))


def command_times(share: float, scale: tuple[int, int], rng: Generator, n: int) -> Result:
    first, second = ((1 + rng.lognormal(-2, 1, n * times)).tolist() for times in scale)
    return independent_time_ratio(first, second, share, seed=int(rng.integers(2**32)))


def coverage_rows() -> Iterator[Row]:
    truths = {
        name: [y.sum() / x.sum() for y, x in draw_scores(name, False, seeded(name), POPULATION)]
        for name in SCENARIOS
    }
    for name, (first, _) in truths.items():
        if SCENARIOS[name][0] is not misses:
            yield f"one ratio: {name}", partial(single, name), first
    for name, (first, second) in truths.items():
        yield f"difference: {name}", partial(paired, name, False), second - first


def self_rows() -> Iterator[Row]:
    for name in ("0/1 near 0.5", "clustered, unequal", "pooled F1", "graded", "unbounded counts"):
        yield name, partial(paired, name, True), 0.0
    yield "run p50, 3 repeats", partial(run_times, 0.5, 3, (0.5, 0.2, 0.2)), 1.0
    yield "run p95, 8 repeats", partial(run_times, 0.95, 8, (0.5, 0.2, 0.2)), 1.0
    yield "run p95, slow spells", partial(run_times, 0.95, 12, (0, 0.3, 0.02)), 1.0
    yield "command p50", partial(command_times, 0.5, (1, 1)), 1.0
    yield "command p50, n and 10n", partial(command_times, 0.5, (1, 10)), 1.0
    yield "command p95, 5n", partial(command_times, 0.95, (5, 5)), 1.0


def seeded(label: str, *more: int) -> Generator:
    return np.random.default_rng([zlib.crc32(label.encode()), *more])


def rate(trial: Trial, truth: float, n: int, rng: Generator, covered: bool, most: int) -> float:
    """The share of trials whose interval holds the truth, or else excludes it.

    A missing interval counts as neither, so refusing cannot raise coverage. Trials go on, up to
    `most`, while the share is within two standard errors of its limit.
    """
    limit = LEAST_COVERAGE if covered else MOST_FALSE_ALARMS
    hits = trials = 0
    while trials < most:
        for result in (trial(rng, n) for _ in range(BATCH)):
            if result.low is not None and result.high is not None:
                hits += (result.low <= truth <= result.high) == covered
        trials += BATCH
        if abs(hits / trials - limit) > 2 * (limit * (1 - limit) / trials) ** 0.5:
            break
    return hits / trials


def table(title: str, rows: list[Row], covered: bool, most: int, seed: int) -> list[float]:
    sizes = COVERAGE_SIZES if covered else SELF_SIZES
    print(f"{title:<32}" + "".join(f"{f'n={n}':>7}" for n in sizes))
    rates = []
    for label, trial, truth in rows:
        row = [rate(trial, truth, n, seeded(label, n, seed), covered, most) for n in sizes]
        print(f"{label:<32}" + "".join(f"{100 * share:7.1f}" for share in row), flush=True)
        rates += row
    return rates


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1500, help="the most trials in a cell")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if options.trials < 1 or options.seed < 0:
        parser.error("--trials must be positive, and --seed not negative")
    show = partial(table, most=options.trials, seed=options.seed)
    coverage = show("Coverage, %", list(coverage_rows()), True)
    print(f"Least {min(coverage):.1%}, mean {np.mean(coverage):.1%}; needs {LEAST_COVERAGE:.0%}\n")
    alarms = show("Called different from itself, %", list(self_rows()), False)
    print(f"Most {max(alarms):.1%}; allowed {MOST_FALSE_ALARMS:.0%}")
    return int(min(coverage) < LEAST_COVERAGE or max(alarms) > MOST_FALSE_ALARMS)


if __name__ == "__main__":
    sys.exit(main())
