"""Narrowing a request to one fold's cases, and on fold B to the two declared arms."""

from typing import TYPE_CHECKING

from attrs import evolve

from redbench.records.errors import InputError, Refusal
from redbench.records.reading import shown
from redbench.records.text import some
from redbench.registry.layout import Registry
from redbench.runner.config import Config
from redbench.runner.folds.record import group_of
from redbench.runner.folds.store import Declared, Folds, only_folds
from redbench.runner.plans import find_plan
from redbench.runner.request import Request
from redbench.scoring.run import Fold

if TYPE_CHECKING:
    from redbench.runner.job import Job

DECLARE = "`redbench folds declare --choose ARM --over ARM`"


def fold_request(registry: Registry, config: Config, request: Request) -> Request:
    """Name the suite. On fold B, what is not given is as it was on fold A."""
    if request.fold not in ("A", "B"):
        raise InputError(f"--fold: expected A or B, found {request.fold!r}")
    if request.partition != "development":
        raise InputError("--fold is for development runs; drop it or --partition")
    if request.cases or request.limit is not None:
        raise InputError("--fold takes every case of the fold; drop --case and --limit")
    plan = find_plan(config, request.plan, request.models)
    if plan.extractors:
        raise InputError("--fold takes no staged plan; name subjects, or a plan with a sweep")
    folds = only_folds(registry, request.suites or plan.suites)
    folds.latest_map()
    request = evolve(request, suites=(folds.suite,))
    if request.fold == "A":
        return request
    if request.out is not None or request.keep_folders:
        raise InputError("fold B is kept in results/folds; drop --out and --keep-folders")
    declared = awaiting(folds)
    before, choice = declared.results("A").run, declared.choice
    names = (before.arms[side.arm].subject for side in (choice.over, choice.chosen))
    return evolve(
        request,
        plan=request.plan or before.options.plan,
        subjects=request.subjects or tuple(dict.fromkeys(names)),
        repeats=request.repeats or before.options.repeats,
        seed=before.options.seed if request.seed is None else request.seed,
        temperature=(
            before.options.temperature if request.temperature is None else request.temperature
        ),
    )


def awaiting(folds: Folds) -> Declared:
    """Return the latest choice, unless it has had its run on fold B."""
    if not (choices := folds.choices()):
        raise Refusal(
            f"{folds.suite}: fold B is closed until a choice is declared;"
            f" run fold A, then {DECLARE}"
        )
    if (declared := choices[-1]).begun:
        raise already_run(declared)
    return declared


def already_run(declared: Declared) -> Refusal:
    results, choice = declared.results("B"), declared.choice
    mend = f"see `redbench folds show {choice.suite}`"
    if not declared.begun:
        mend = f"restore {shown(results.folder)}, or declare another choice"
    elif not results.finished:
        mend = f"go on with `redbench run --resume {shown(results.folder)}`"
    return Refusal(
        f"{choice.suite}: fold B has already been run for {choice.chosen.label}, and there is no"
        f" second run; {mend}"
    )


def on_fold(job: "Job") -> "Job":
    (suite,) = job.suites.values()
    folds, name = Folds(job.registry, suite.name), job.request.fold or "A"
    fold_map = folds.latest_map()
    if new := {*map(group_of, suite.entries)} - fold_map.groups.keys():
        raise Refusal(
            f"{suite.name}: no fold has {some(new)}; run `redbench folds freeze {suite.name}` again"
        )
    fold = Fold(name=name, map=fold_map.digest)
    if name == "B":
        declared = awaiting(folds)
        before = declared.results("A").run.suites[0]
        if (before.digest, declared.choice.map) != (suite.digest, fold.map):
            raise unlike(declared, "the suite or its folds changed")
        if before.scorer_version != suite.task.scorer_version:
            raise unlike(declared, "the scorer changed")
        job, fold = with_declared_arms(job, declared), declared.fold_b
    if not (entries := fold_map.on(name, suite.entries)):
        raise Refusal(f"{suite.name}: no case of fold {name} is left; restore them")
    options = evolve(job.options, subset=True, fold=fold)
    return evolve(job, options=options, entries={suite.name: entries})


def with_declared_arms(job: "Job", declared: Declared) -> "Job":
    before, arms = declared.results("A").run, []
    public = [(arm.subject, arm.params, arm.repeats) for arm in job.public_arms()]
    for side in (declared.choice.over, declared.choice.chosen):
        then = before.arms[side.arm]
        if (wanted := (then.subject, then.params, then.repeats)) not in public:
            raise unlike(declared, f"no arm is {side.label}, with the same parameters and repeats")
        arms.append(evolve(job.arms[public.index(wanted)], round=0, below=None, ablates=None))
    subjects = {arm.subject: job.subjects[arm.subject] for arm in arms}
    return evolve(job, arms=tuple(arms), subjects=subjects)


def unlike(declared: Declared, *changes: str) -> Refusal:
    return Refusal(
        f"{declared.choice.suite}: fold B runs only what was declared, and {'; '.join(changes)}."
        f" Restore that, or run fold A again, then {DECLARE}"
    )
