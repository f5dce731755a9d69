"""From a plan's sweep or ablations to arms."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import attrs

from redbench.records.errors import InputError
from redbench.runner.config import Config, Plan
from redbench.runner.schedule import CLIMBED
from redbench.runner.stages import FED_BUILTINS, out_of_plan, stage_arms, stage_subjects
from redbench.scoring.run import Arm
from redbench.subjects.builtin import builtin_of, check_params
from redbench.subjects.config import Subject

MAX_ARMS = 256
MAX_TRIALS = 10_000_000


def make_arms(
    config: Config,
    plan: Plan,
    subjects: Mapping[str, Subject],
    meets: Mapping[str, tuple[str, ...]],
    repeats: int,
) -> tuple[Arm, ...]:
    for name, subject in subjects.items():
        try:
            builtin_of(subject)
        except InputError as error:
            raise InputError(f"redbench.toml: subjects.{name}: {error}") from None
    if plan.extractors:
        stages = {name: stage for name, (stage, _) in stage_subjects(config, plan).items()}
        arms = stage_arms(stages, subjects, meets, repeats)
        _check_count(len(arms))
    else:
        arms = _swept_arms(plan, subjects, meets, repeats)
    for arm in arms:
        where = f"redbench.toml: subjects.{arm.subject}.params"
        subject = subjects[arm.subject]
        check_params(subject, arm.params, where)
        if (
            subject.endpoint
            and arm.params.get("model", subject.endpoint.model) != subject.endpoint.model
        ):
            # The gateway sends the endpoint's model, so the row would name one that never ran.
            raise InputError(f"{where}: model: the endpoint decides it; declare a subject for each")
        if arm.upstream is None and subject.builtin in FED_BUILTINS:
            raise out_of_plan(arm.subject, config.plans)
    return tuple(arms)


def _swept_arms(
    plan: Plan, subjects: Mapping[str, Subject], meets: Mapping[str, tuple[str, ...]], repeats: int
) -> list[Arm]:
    """A subject that takes no parameters stays as a single arm, for reference."""
    varied = [name for name, subject in subjects.items() if _takes_params(subject)]
    if (plan.sweep or plan.ablations) and not varied:
        raise InputError("the plan varies parameters, and none of its subjects takes any")
    each = math.prod(map(len, plan.sweep.values())) + len(plan.ablations)
    _check_count(len(subjects) + len(varied) * (each - 1))
    arms: list[Arm] = []
    for name, subject in subjects.items():
        own_repeats = 1 if subject.answers else repeats
        plain = Arm(subject=name, params=subject.params, suites=meets[name], repeats=own_repeats)
        arms += _varied(plain, plan, len(arms)) if name in varied else [plain]
    return arms


def _check_count(arms: int) -> None:
    if arms > MAX_ARMS:
        raise InputError(f"the plan has {arms:,} arms, and the limit is {MAX_ARMS}; vary less")


def _takes_params(subject: Subject) -> bool:
    builtin = builtin_of(subject)
    return subject.answers is None and (builtin is None or builtin.params is not None)


def _varied(plain: Arm, plan: Plan, first: int) -> list[Arm]:
    """Return the arms of one subject, which will be numbered from `first`."""

    def changed(params: Mapping[str, Any], **placing: Any) -> Arm:
        return attrs.evolve(plain, params={**plain.params, **params}, **placing)

    others = {name: values for name, values in plan.sweep.items() if name != CLIMBED}
    levels = [{CLIMBED: level} for level in sorted(plan.sweep.get(CLIMBED, ()))] or [{}]
    arms: list[Arm] = []
    for values in product(*others.values()):
        for step, level in enumerate(levels):
            below = first + len(arms) - 1 if step else None
            arms.append(
                changed(dict(zip(others, values, strict=True)) | level, round=step, below=below)
            )
    return arms + [changed(params, round=1, ablates=first) for params in plan.ablations]
