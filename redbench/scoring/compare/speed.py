"""The speed of two arms on one suite."""

from collections.abc import Iterator, Mapping, Sequence

from redbench.scoring.compare.evidence import INGEST, WALL, CaseSamples, Evidence
from redbench.scoring.compare.record import Changes, SpeedVerdict
from redbench.scoring.compare.skim import Listed
from redbench.scoring.compare.times import COLD, Grouped, judge_times, other_host, percentile


def compare_speed(
    first: Evidence,
    second: Evidence,
    cases: Mapping[str, Listed],
    groups: Mapping[str, int],
    *,
    comparisons: int,
    obstacles: Sequence[str],
) -> tuple[Changes, SpeedVerdict]:
    """Compare the cases that both sides timed, so that failing on slow ones is no gain."""
    sides = (first, second)
    # A task without accuracy has a few large cases, each a corpus, and repeats for samples.
    paired = bool(first.entrant.accuracy.metrics)
    name = WALL if paired else INGEST
    states = [{n for n in (name, f"cached_{name}") if side.samples.get(n)} for side in sides]
    if untimed := [side for side, state in zip(sides, states, strict=True) if not state]:
        reasons = dict.fromkeys(_why_untimed(side) for side in untimed)
        return {}, SpeedVerdict(verdict="not_observed", reasons=tuple(reasons))
    if unlike := tuple(_unlike(first, second, states)):
        return {}, SpeedVerdict(verdict="refused", reasons=unlike)
    name = name if all(name in state for state in states) else f"cached_{name}"
    one, other = first.samples[name], second.samples[name]
    timed = sorted(one.keys() & other.keys())
    corpora = first.corpora if paired else {f"corpus={case}": {case} for case in timed}
    tails = {
        corpus: percentile(map(other.__getitem__, shared), 0.95) / before
        for corpus, members in sorted(corpora.items())
        if (shared := members.intersection(timed))
        and (before := percentile(map(one.__getitem__, shared), 0.95))
    }
    obstacles = [*obstacles, *(f"nothing was timed on {c}" for c in corpora if c not in tails)]
    # No warm-up meets the corpus of a case that brings a commit of its own.
    if _cache(first) == "COLD_UNIQUE" or any(cases[case].commit for case in timed):
        obstacles.append(COLD)
    return judge_times(
        name,
        *aligned(one, other, groups if paired else None),
        paired=paired,
        comparisons=comparisons,
        drift=apart(first, second),
        corpora=tails,
        obstacles=obstacles,
    )


def aligned(
    first: CaseSamples, second: CaseSamples, groups: Mapping[str, int] | None = None
) -> tuple[Grouped, Grouped]:
    """Return the samples of the cases that both sides have, by group or else by case."""
    both: dict[int | str, tuple[list[float], list[float]]] = {}
    for case in sorted(first.keys() & second.keys()):
        one, other = both.setdefault(case if groups is None else groups[case], ([], []))
        one += first[case]
        other += second[case]
    return [one for one, _ in both.values()], [other for _, other in both.values()]


def apart(first: Evidence, second: Evidence) -> bool:
    """Return whether the arms ran one after the other, not interleaved."""
    one, other = first.entrant, second.entrant
    return (one.results.folder, one.arm.round) != (other.results.folder, other.arm.round)


def _why_untimed(side: Evidence) -> str:
    label = side.entrant.label
    if side.entrant.subject.stored:
        return f"the answers of {label} were stored, not run"
    return f"no trial of {label} gave a speed sample"


def _cache(side: Evidence) -> str:
    return str(side.entrant.subject.config.get("cache", "NOT_APPLICABLE"))


def _unlike(first: Evidence, second: Evidence, states: Sequence[set[str]]) -> Iterator[str]:
    one, other = first.entrant.results.run, second.entrant.results.run
    if first.hosts != second.hosts or len(first.hosts) > 1:
        kinds = [
            " and ".join(sorted(host or run.host.kind for host in side.hosts))
            for side, run in ((first, one), (second, other))
        ]
        yield f"other or mixed hosts: {kinds[0]} against {kinds[1]}"
    elif host := other_host(one.host, other.host):
        yield host
    if _cache(first) != _cache(second):
        yield f"another cache state: {_cache(first)} against {_cache(second)}"
    if states[0].isdisjoint(states[1]):
        yield "another cache state: the server's prompt cache served every sample of one side alone"
    if one.options.jobs != other.options.jobs:
        yield f"another load: --jobs {one.options.jobs} against --jobs {other.options.jobs}"
