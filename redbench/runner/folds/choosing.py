"""Declaring a choice on fold A."""

from pathlib import Path

from redbench.records.digest import digest_folder
from redbench.records.errors import InputError, Refusal, choices
from redbench.records.profile import write_record
from redbench.records.reading import shown
from redbench.records.text import timestamp
from redbench.records.writing import new_folder, write_once
from redbench.registry.frozen import load_frozen
from redbench.registry.layout import find_registry
from redbench.runner.folds.record import Candidate, Choice, CrossFit
from redbench.runner.folds.sightings import identity, sighting
from redbench.runner.folds.store import CHOICE_FILE, Declared, Folds, choice_name
from redbench.runner.folds.verdict import change_in, compared, cross_fit, gain
from redbench.runner.folds.verify import require_sound
from redbench.scoring.compare.sides import Entrant, entrants
from redbench.scoring.folder import Results, find_run


def declare(
    run: Results | Path | str | None = None,
    *,
    choose: str,
    over: str,
    metric: str | None = None,
    root: Path | str | None = None,
) -> CrossFit:
    """Record that one arm of a run on fold A is chosen over another. That opens fold B to both.

    An arm is "SUBJECT[,KEY=VALUE]..." or "#N". `metric` is by default the task's leading one.
    """
    registry = find_registry(root)
    results = find_run(registry, run)
    where, fold = shown(results.folder), results.run.options.fold
    if fold is None or fold.name != "A" or results.run.rescored_from:
        raise Refusal(f"{where} is no run on fold A; make one with `redbench run --fold A`")
    chosen, other = _one_arm(results, choose, "--choose"), _one_arm(results, over, "--over")
    if chosen.number == other.number:
        raise InputError(f"--choose and --over both name {chosen.label}; name two arms")
    folds = Folds(registry, chosen.suite.name)
    require_sound(folds)
    suite, fold_map = load_frozen(registry, folds.suite), folds.latest_map()
    if (suite.digest, fold_map.digest) != (chosen.suite.digest, fold.map):
        raise Refusal(f"{folds.suite} or its folds changed after {where}; run fold A again")
    metric = _require_gain(chosen, other, metric)
    candidates = [
        Candidate(arm=arm.number, label=arm.label, identity=identity(results.run, arm.number))
        for arm in (chosen, other)
    ]
    cases = {entry.id for entry in fold_map.on("B", suite.entries)}
    if seen := sighting(folds, candidates[0].identity, cases):
        raise Refusal(
            f"{chosen.label} has already met fold B, in {seen}, so fold B cannot check it;"
            " use `redbench compare`, or a held-out suite"
        )
    choice = Choice(
        suite=folds.suite,
        number=len(folds.choices()) + 1,
        declared_at=timestamp(),
        map=fold.map,
        metric=metric,
        chosen=candidates[0],
        over=candidates[1],
        files={
            name: file_digest
            for name, file_digest in digest_folder(results.folder).items()
            if not name.startswith("work/")
        },
    )
    _keep(folds, choice, results)
    return cross_fit(folds.suite, root=registry.root)


def _keep(folds: Folds, choice: Choice, results: Results) -> None:
    """Development runs stay out of git, so the choice takes a copy of its own."""
    try:
        with new_folder(folds.folder / choice_name(choice)) as draft:
            copy = Declared(draft, choice).results("A").folder
            for name in (*choice.files, "cases/.gitignore"):  # an external suite has that one
                if (results.folder / name).exists():
                    with (results.folder / name).open("rb") as lines:
                        write_once(copy / name, lines)
            write_record(draft / CHOICE_FILE, choice)
    except FileExistsError:
        raise Refusal("this choice was declared meanwhile; run fold B") from None


def _one_arm(results: Results, named: str, option: str) -> Entrant:
    arms = entrants(results, named)
    if len(arms) > 1:
        known = "; ".join(f"#{arm.number} is {arm.label}" for arm in arms[:20])
        raise InputError(f"{option}: {named!r} names {len(arms)} arms; name one: {known}")
    return arms[0]


def _require_gain(chosen: Entrant, other: Entrant, name: str | None) -> str:
    """Return the metric's name, unless fold B would be spent on a choice that cannot pass."""
    row = compared(other, chosen, 1)
    observed = [metric.name for metric in chosen.metrics if change_in(row, metric.name)]
    if not observed:
        raise Refusal("no accuracy metric is observed for both arms on fold A; add gold answers")
    name = name or observed[0]
    if name not in observed or (change := change_in(row, name)) is None:
        raise InputError(f"--metric: fold A has no {name!r} for both; {choices(name, observed)}")
    if gain(chosen, name, change) <= 0:
        raise Refusal(
            f"{chosen.label} is not ahead of {other.label} on fold A ({name} {change.second:.3g}"
            f" against {change.first:.3g}); choose an arm that is"
        )
    return name
