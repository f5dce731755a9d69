"""Arms of one or more runs, ranked where they did the same work."""

from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from attrs import evolve, frozen

from redbench.records.convert import Json
from redbench.records.digest import digest
from redbench.records.text import counted
from redbench.records.values import Estimate, Figure, NotObserved, Value
from redbench.registry.suite import Origin, Partition
from redbench.scoring.compare.evidence import INGEST, WALL
from redbench.scoring.compare.likeness import Cases, differences
from redbench.scoring.compare.sides import Entrant, by_field, entrants
from redbench.scoring.folder import Results
from redbench.scoring.run import RunSubject
from redbench.tasks.task import Metric


@frozen(kw_only=True)
class Place:
    """One arm on a board. Where intervals overlap, its rank is a range."""

    rank: int | None = None  # one more than the arms whose interval is wholly better
    worst_rank: int | None = None
    label: str
    run: str
    arm: int
    subject: str
    params: dict[str, Json]
    baseline: bool
    trials: int
    failed: int
    incomplete: str | None  # why it did not complete
    accuracy: Figure | None  # of the board's metric
    structure: Figure | None
    time: Figure
    usd_per_1000_trials: Figure | None

    @property
    def tied(self) -> bool:
        return self.rank != self.worst_rank


@frozen(kw_only=True)
class Board:
    """The arms that met the same cases, in the same stage and partition, under the same scorer."""

    suite: str
    task: str
    stage: str | None
    origin: Origin
    partition: Partition
    target_version: str | None
    variant: int | None  # tells apart the boards of a suite that changed between runs
    fold: str | None
    subset: bool
    cases: int
    metric: str | None  # ranks; None if no arm has an accuracy
    lower_is_better: bool
    model_judged: bool
    time_metric: str
    places: tuple[Place, ...]
    flags: tuple[str, ...]


@frozen
class Leaderboard:
    boards: tuple[Board, ...]
    unfinished: tuple[str, ...]


def run_names(runs: Sequence[Results]) -> dict[str, Results]:
    """Name each run by its folder, with a number where that would not tell it apart."""
    named: dict[str, Results] = {}
    for results in runs:
        name, number = results.folder.resolve().name, 1
        while (unique := name if number == 1 else f"{name}-{number}") in named:
            number += 1
        named[unique] = results
    return named


def rank_runs(runs: dict[str, Results], *, latest_only: bool = False) -> Leaderboard:
    """Rank the arms of named runs. `latest_only` takes them newest first, and each arm once."""
    names = {results.folder: name for name, results in runs.items()}
    arms = [arm for results in runs.values() if results.finished for arm in entrants(results)]
    cases, boards = Cases(), []
    for field in by_field(arms).values():
        partitions: dict[tuple[str | None, ...], list[Entrant]] = {}
        for arm in field:
            key = arm.suite.partition, _target(arm), _fold(arm)
            partitions.setdefault(key, []).append(arm)
        for peers in partitions.values():
            groups = _alike(peers, cases)
            for number, (group, flags) in enumerate(groups, 1):
                shown = _latest(group) if latest_only else group
                boards.append(_board(shown, names, flags, number if len(groups) > 1 else None))
    boards.sort(key=lambda board: board.partition == "development")
    return Leaderboard(tuple(boards), tuple(n for n, run in runs.items() if not run.finished))


def _target(arm: Entrant) -> str | None:
    """A suite that has become development is aimed at no version any more."""
    return None if arm.suite.partition == "development" else arm.suite.target_version


def _fold(arm: Entrant) -> str | None:
    fold = arm.results.run.options.fold
    return fold.name if fold else None


def _alike(arms: Sequence[Entrant], cases: Cases) -> list[tuple[list[Entrant], list[str]]]:
    """Group the arms whose scores mean the same, each group with how it differs from the first."""
    groups: list[tuple[list[Entrant], list[str]]] = []
    known: dict[Any, list[Entrant]] = {}
    for arm in arms:
        if (key := _work(arm)) not in known:
            found = [_differences(group[0], arm, cases) for group, _ in groups]
            if all(found):
                groups.append(([], found[0] if found else []))
            known[key] = groups[found.index([]) if [] in found else -1][0]
        known[key].append(arm)
    return groups


def _work(arm: Entrant) -> Any:
    """Equal for arms that surely did the same work, and found without reading a case."""
    run, suite = arm.results.run, arm.suite
    judge = run.judge and run.judge.endpoint.get("model")
    subset = arm.results.folder if run.options.subset else None
    return suite.digest, suite.scorer_version, judge, digest(suite.judge_prompts), subset


def _differences(first: Entrant, other: Entrant, cases: Cases) -> list[str]:
    if all(arm.results.cases_file(arm.suite.name).exists() for arm in (first, other)):
        found = [text.partition(": ")[2] for text in differences(first, other, cases)]
    else:
        found = ["its frozen digest or scorer differs, and the cases are not here to compare"]
    return [f"Ranked apart from variant 1: {text}." for text in found]


def _latest(arms: Sequence[Entrant]) -> list[Entrant]:
    """The latest and never the best, which would reward running again until lucky."""
    latest: dict[str, Entrant] = {}
    for arm in arms:
        latest.setdefault(_setting(arm, arm.number), arm)
    return list(latest.values())


def _setting(entrant: Entrant, number: int) -> str:
    run = entrant.results.run
    arm = run.arms[number]
    fed_by = None if arm.upstream is None else _setting(entrant, arm.upstream)
    subject = run.subjects[arm.subject]
    models = [_model(subject), subject.version]
    return digest([arm.subject, arm.params, models, fed_by])


def _model(subject: RunSubject) -> str | None:
    endpoint = subject.served.endpoint if subject.served else {}
    return endpoint.get("model") or endpoint.get("embedding_model")


def _board(
    arms: Sequence[Entrant], names: dict[Path, str], flags: list[str], variant: int | None
) -> Board:
    first = arms[0]
    observed = {metric.name for arm in arms for metric in arm.metrics}
    metric = next((m for m in first.task.metrics() if m.headline and m.name in observed), None)
    speeds = [row for arm in arms for row in arm.rows("speed")]
    time = INGEST if any(INGEST in row.metrics for row in speeds) else WALL
    places = [
        _place(arm, label, names[arm.results.folder], metric, time)
        for arm, label in zip(arms, _labels(arms, names), strict=True)
    ]
    done = [place for place in places if not place.incomplete]
    row = first.accuracy
    return Board(
        suite=first.suite.name,
        task=first.suite.spec.task,
        stage=first.arm.stage,
        origin=first.suite.origin,
        partition=first.suite.partition,
        target_version=_target(first),
        variant=variant,
        fold=_fold(first),
        subset=row.trials + row.skipped < first.suite.cases * first.arm.repeats,
        cases=(row.trials + row.skipped) // first.arm.repeats,
        metric=metric.name if metric else None,
        lower_is_better=metric is not None and not metric.higher_is_better,
        model_judged=metric is not None and metric.name in row.model_judged,
        time_metric=time,
        places=(*_ranked(done, metric), *(place for place in places if place.incomplete)),
        flags=(*flags, *_mixtures(arms)),
    )


def _labels(arms: Sequence[Entrant], names: dict[Path, str]) -> list[str]:
    """Add the model; then, where two labels are alike, the version; and then the run."""
    labels = []
    versions = Counter(label for label, _ in {(arm.label, arm.subject.version) for arm in arms})
    for arm in arms:
        model, version = _model(arm.subject), arm.subject.version
        facts = [model] if model and model not in arm.label else []
        facts += [f"version {version}"] if version and versions[arm.label] > 1 else []
        labels.append(f"{arm.label} ({', '.join(facts)})" if facts else arm.label)
    uses = Counter(labels)
    return [
        label if uses[label] == 1 else f"{names[arm.results.folder]}:{label}"
        for arm, label in zip(arms, labels, strict=True)
    ]


def _place(arm: Entrant, label: str, run: str, metric: Metric | None, time: str) -> Place:
    speeds, row = arm.rows("speed"), arm.accuracy
    timed = speeds[0].metrics.get(time) or speeds[0].metrics[WALL]
    if time not in speeds[0].metrics and not isinstance(timed, NotObserved):
        timed = NotObserved(f"no trial gave a sample of {time}")
    usd = next((cost.metrics["usd"] for cost in arm.rows("cost")), None)
    if isinstance(usd, Value):
        usd = Value(1000 * usd.value / row.trials) if row.trials else NotObserved("nothing ran")
    accuracy = row.metrics.get(metric.name, NotObserved("it was not scored")) if metric else None
    return Place(
        label=label,
        run=run,
        arm=arm.number,
        subject=row.subject,
        params=row.params,
        baseline=arm.is_baseline,
        trials=row.trials,
        failed=row.failed,
        incomplete=_incomplete(arm),
        accuracy=accuracy,
        structure=next((graded.metrics["grade"] for graded in arm.rows("structure")), None),
        time=timed if len(speeds) == 1 else NotObserved("the trials ran on unlike hosts"),
        usd_per_1000_trials=usd,
    )


def _incomplete(arm: Entrant) -> str | None:
    row = arm.accuracy
    if row.skipped:
        return f"{row.skipped:,} of {counted(row.trials + row.skipped, 'trial')} skipped"
    if unscored := row.failures.get("scorer"):
        return f"the scorer failed on {counted(unscored, 'trial')}"
    if row.failed == row.trials:
        return "every trial failed"
    if row.subject in arm.results.outcome.changed:
        return "the subject changed in mid-run"
    if not all(oracle.valid for oracle in arm.rows("oracle")):
        return "its oracle is not valid"
    return None


def _ranked(places: Sequence[Place], metric: Metric | None) -> list[Place]:
    """Only accuracy ranks: by speed or cost, a broken pipeline would come first."""
    sign = 1 if metric is None or metric.higher_is_better else -1
    scored, unscored = [], []
    for place in places:
        if isinstance(figure := place.accuracy, Estimate | Value):
            ends = (
                (figure.low, figure.high) if isinstance(figure, Estimate) else (figure.value,) * 2
            )
            low, high = sorted(sign * end for end in ends)
            scored.append((sign * figure.value, low, high, place))
        else:
            unscored.append(place)
    scored.sort(key=lambda entry: -entry[0])
    lows, highs = (sorted(entry[end] for entry in scored) for end in (1, 2))
    return [
        evolve(
            place,
            rank=1 + len(lows) - bisect_right(lows, high),
            worst_rank=len(highs) - bisect_left(highs, low),
        )
        for _, low, high, place in scored
    ] + unscored


def _mixtures(arms: Sequence[Entrant]) -> Iterator[str]:
    runs = [arm.results.run for arm in arms]
    if len(digests := {arm.suite.digest[:12] for arm in arms}) > 1:
        yield f"Mixed suite digests, over the same cases: {', '.join(sorted(digests))}."
    if len(versions := {run.redbench_version for run in runs}) > 1:
        yield f"Mixed redbench versions: {', '.join(sorted(versions))}."
    graded = {row.version for arm in arms for row in arm.rows("structure")}
    if len(graded) > 1:
        yield "Mixed versions of the structure grade, so the grades do not compare."
    kinds = {row.host or arm.results.run.host.kind for arm in arms for row in arm.rows("speed")}
    if len(kinds) > 1:
        yield f"Mixed hosts, so the times do not compare: {'; '.join(sorted(kinds))}."
    elif len({run.host.id for run in runs}) > 1:
        yield "Mixed hosts of one kind, so the times may not compare."
    if len(loads := sorted({run.options.jobs for run in runs})) > 1:
        yield f"Mixed loads, so the times do not compare: --jobs {', '.join(map(str, loads))}."
