"""A request resolved: the suites, subjects and arms of one run, checked but not started."""

from collections.abc import Mapping, Sequence
from typing import Any

import attrs
from attrs import frozen

from redbench.endpoint.config import Endpoint
from redbench.endpoint.prices import Prices, load_prices
from redbench.records.errors import InputError, Refusal, refuse
from redbench.records.text import counted
from redbench.registry.frozen import FrozenSuite
from redbench.registry.layout import Registry, find_registry
from redbench.registry.suite import Entry
from redbench.runner.arms import MAX_TRIALS, make_arms
from redbench.runner.choosing import choose_subjects, choose_suites
from redbench.runner.config import Config, Plan, check_counts, load_config
from redbench.runner.folds.narrowing import fold_request, on_fold
from redbench.runner.plans import find_plan
from redbench.runner.registered import on_registered_terms
from redbench.runner.request import Request
from redbench.runner.stages import Feeds, stage_subjects
from redbench.runner.stored_answers import read_stored_answers
from redbench.runner.training import check_training
from redbench.scoring.run import Arm, Options
from redbench.subjects.config import Subject
from redbench.subjects.identity import described
from redbench.tasks.revision import check_checkouts


@frozen(kw_only=True)
class Job:
    request: Request
    registry: Registry
    options: Options
    suites: dict[str, FrozenSuite]
    entries: Mapping[str, Sequence[Entry]]  # the cases to run, by suite
    subjects: dict[str, Subject]
    arms: tuple[Arm, ...]
    stored: dict[tuple[str, str], Mapping[str, Any]]  # answers by subject and suite, then case id
    judge: Endpoint | None
    price_file: str | None

    def cases(self) -> dict[str, dict[str, Any]]:
        return {name: {e.id: e.case for e in entries} for name, entries in self.entries.items()}

    def trials_of(self, arm: Arm) -> int:
        return arm.repeats * sum(len(self.entries[suite]) for suite in arm.suites)

    @property
    def trials(self) -> int:
        return sum(map(self.trials_of, self.arms))

    def public_arms(self) -> tuple[Arm, ...]:
        """Return the arms as evidence holds them, without a secret, path or URL in a parameter."""

        def public(arm: Arm) -> dict[str, Any]:
            subject = attrs.evolve(self.subjects[arm.subject], params=arm.params)
            return dict(described(subject, self.registry.root).get("params", {}))

        return tuple(attrs.evolve(arm, params=public(arm)) for arm in self.arms)

    def prices(self) -> Prices:
        return load_prices(self.registry.root / self.price_file if self.price_file else None)


def resolve(request: Request) -> Job:
    registry = find_registry(request.root)
    config = load_config(registry)
    if request.fold is not None:
        request = fold_request(registry, config, request)
    plan = find_plan(config, request.plan, request.models)
    check_numbers(request)
    staged = stage_subjects(config, plan)
    if staged and request.subjects:
        raise InputError("a staged plan names its own subjects; drop --subject")
    wanted = {name: subject for name, (_, subject) in staged.items()} or request.subjects
    request = attrs.evolve(
        request, suites=request.suites or plan.suites, subjects=wanted or plan.subjects
    )
    if request.partition != "development":
        _check_first_request(request, plan)
    suites = choose_suites(registry, config, request)
    check_checkouts(request.checkouts, (suite.task for suite in suites.values()))
    request, suites, terms = on_registered_terms(request, plan, suites)
    repeats = terms.repeats if terms else request.repeats or plan.repeats or 1
    subjects = choose_subjects(config, request, suites)
    if request.partition != "development" and any(s.answers for s in subjects.values()):
        raise Refusal(
            f"a {request.partition} run takes no stored answers: whoever made them saw the cases;"
            " choose other subjects with --subject"
        )
    stored = read_stored_answers(registry, subjects, suites, request.listener)
    entries = _subset(request, suites)
    meets = {
        name: tuple(
            suite.name
            for suite in suites.values()
            if suite.spec.task == subject.task
            and suite.name in entries
            and (subject.answers is None or (name, suite.name) in stored)
        )
        for name, subject in subjects.items()
    }
    subjects = {name: subject for name, subject in subjects.items() if meets[name]}
    suites = {
        name: suite for name, suite in suites.items() if any(name in m for m in meets.values())
    }
    if not suites:
        raise InputError("no subject has anything to run on; check --suite, --subject and --case")
    options = Options(
        plan=request.plan if isinstance(request.plan, str) else None,
        repeats=repeats,
        jobs=request.jobs or plan.jobs or 1,
        order_seed=terms.seed if terms else 0,
        seed=request.seed,
        temperature=request.temperature,
        max_usd=request.max_usd,
        rebuild_graphs=request.rebuild_graphs,
        keep_folders=request.keep_folders,
        subset=any(len(entries[name]) < len(suite.entries) for name, suite in suites.items()),
    )
    job = Job(
        request=request,
        registry=registry,
        options=options,
        suites=suites,
        entries={name: entries[name] for name in suites},
        subjects=subjects,
        arms=make_arms(config, plan, subjects, meets, repeats),
        stored=stored,
        judge=choose_judge(config, plan, request, suites, subjects),
        price_file=config.prices,
    )
    if request.fold is not None:
        job = on_fold(job)
    _check(job)
    return job


def choose_judge(
    config: Config,
    plan: Plan,
    request: Request,
    suites: Mapping[str, FrozenSuite],
    subjects: Mapping[str, Subject],
) -> Endpoint | None:
    judge = plan.judge or config.judge
    judged = {s.spec.task for s in suites.values() if any(m.judged for m in s.task.metrics())}
    if judge is None or not judged or (plan.extractors and not plan.chat_models):
        return None
    if judge.model is None:
        raise InputError("redbench.toml: judge.model: missing; add it")
    if request.local_only and not judge.is_local:
        raise Refusal("--local-only: the judge is not local; use a local one or drop the option")
    for name, subject in subjects.items():
        model = subject.endpoint and subject.endpoint.model
        same = model and _model_name(model) == _model_name(judge.model)
        if (
            same
            and subject.task in judged
            and not (plan.allow_self_judging or config.allow_self_judging)
        ):
            raise Refusal(
                f"subject {name}: {judge.model} would judge its own answers;"
                " choose another judge, or set allow_self_judging = true"
            )
    return judge


def _model_name(model: str) -> str:
    """One model goes by `org/Name`, `name` and `name:latest` on different servers."""
    return model.lower().rpartition("/")[2].removesuffix(":latest")


def check_numbers(request: Request) -> None:
    try:
        check_counts(request.repeats, request.jobs)
    except ValueError as error:
        raise InputError(f"--{error}") from None
    if request.limit is not None and request.limit < 1:
        raise InputError(f"--limit: expected 1 or more, found {request.limit}")
    for option, number in (("max-usd", request.max_usd), ("temperature", request.temperature)):
        if number is not None and not 0 <= number < float("inf"):
            raise InputError(f"--{option}: expected 0 or more, found {number}")


def _check_first_request(request: Request, plan: Plan) -> None:
    kind = f"a {request.partition} run"
    if len(request.suites) != 1:
        raise InputError(f"{kind} spends its suite, so it names exactly one; give --suite NAME")
    if request.out is not None:
        raise InputError(f"--out is for development runs; {kind} goes to results/first-run")
    if request.cases or request.limit is not None:
        raise Refusal(f"{kind} takes every case; drop --case and --limit")
    if request.keep_folders:
        raise InputError("--keep-folders is for development runs; drop it")
    if plan.sweep or plan.ablations or plan.extractors:
        raise Refusal(
            f"{kind} takes no sweep or stages; choose the parameters on development cases first"
        )
    if request.seed is not None or request.temperature is not None:
        raise Refusal(
            f"{kind} tests the subject as it is configured; drop --seed and --temperature"
        )


def _subset(request: Request, suites: Mapping[str, FrozenSuite]) -> dict[str, Sequence[Entry]]:
    wanted = set(request.cases)
    chosen: dict[str, Sequence[Entry]] = {}
    for name, suite in suites.items():
        entries: Sequence[Entry] = suite.entries
        if wanted:
            entries = [e for e in entries if e.id in wanted or f"{name}/{e.id}" in wanted]
        if entries:
            chosen[name] = entries
    if wanted:
        wanted -= {
            key for name, es in chosen.items() for e in es for key in (e.id, f"{name}/{e.id}")
        }
    if wanted:
        raise InputError(
            *(f"--case: there is no case {case!r}; check its id" for case in sorted(wanted))
        )
    return {name: entries[: request.limit] for name, entries in chosen.items()}


def _check(job: Job) -> None:
    if job.trials > MAX_TRIALS:
        raise InputError(
            f"the run has {counted(job.trials, 'trial')}, and the limit is {MAX_TRIALS:,};"
            " use fewer repeats or arms"
        )
    if unfed := dict.fromkeys(Feeds(job.arms, job.entries).problems()):
        raise InputError(*unfed)
    problems = [
        f"suite {name}: {problem}"
        for name, suite in job.suites.items()
        for problem in suite.task.plan_problems(job.options.repeats)
    ]
    refuse(problems)
    for name, subject in job.subjects.items():
        met = [suite for suite in job.suites.values() if suite.spec.task == subject.task]
        check_training(job.registry.root, name, subject, met)
    overrides = job.options.seed is not None or job.options.temperature is not None
    if overrides and not any(subject.endpoint for subject in job.subjects.values()):
        raise InputError(
            "--seed and --temperature apply to model calls, and no subject has an endpoint;"
            " set the subject's params instead"
        )
