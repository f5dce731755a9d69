"""Which suites and subjects a request means, where it names none or names built-in ones."""

from collections.abc import Mapping

from redbench.records.errors import InputError, Refusal, choices
from redbench.registry.frozen import FrozenSuite, draft_names, frozen_names, load_frozen
from redbench.registry.layout import Registry
from redbench.runner.config import Config, check_names
from redbench.runner.given import Subjects
from redbench.runner.request import Request
from redbench.runner.stages import FED_BUILTINS, out_of_plan
from redbench.subjects.config import Subject
from redbench.tasks.catalog import task_class, task_names


def choose_suites(registry: Registry, config: Config, request: Request) -> dict[str, FrozenSuite]:
    names = request.suites or _default_suites(registry, config, request)
    known = frozen_names(registry)
    for name in names:
        if name in known and known[name].partition != "development" == request.partition:
            raise Refusal(
                f"suite {name} is {known[name].partition}, and runs only once;"
                f" when you are ready, add --partition {known[name].partition}"
            )
    return {name: load_frozen(registry, name, key=request.key) for name in dict.fromkeys(names)}


def _default_suites(registry: Registry, config: Config, request: Request) -> list[str]:
    known, drafts = frozen_names(registry), draft_names(registry)
    own = {name: suite for name, suite in known.items() if suite.origin == "user"}
    pool = own if own or drafts else known
    ready = {name: suite for name, suite in pool.items() if suite.partition == "development"}
    mends = [
        f"suite {name} is not frozen; run `redbench freeze {name} --partition development`"
        for name in drafts
    ]
    for name in [name for name, suite in ready.items() if suite.absent or suite.sealed]:
        mends.append(
            f"suite {name} is {'sealed' if ready.pop(name).sealed else 'not on this machine'}"
        )
    if not ready:
        raise Refusal(
            *mends
            or ["no suite is in development; freeze one, or name a built-in one with --suite"]
        )
    for mend in mends:
        request.listener.note(f"left out: {mend}")
    tasks = _wanted_tasks(config, request.subjects)
    chosen = [name for name, suite in ready.items() if tasks is None or suite.task in tasks]
    if not chosen:
        fitting = [
            name
            for name, suite in known.items()
            if suite.task in (tasks or ()) and suite.origin != "user"
        ]
        hint = f", or add --suite {fitting[0]}" if fitting else ""
        raise InputError(
            f"no development suite is for {', '.join(sorted(tasks or ()))}; freeze one{hint}"
        )
    if not request.subjects:
        for name in ready.keys() - chosen:
            if ready[name].origin == "user":
                request.listener.note(f"left out: suite {name} has no {ready[name].task} subject")
    return chosen


def _wanted_tasks(config: Config, subjects: Subjects) -> set[str] | None:
    """Return the tasks that the subjects are for, or None if they go with any."""
    tasks: set[str] = set()
    for given in subjects.values() if isinstance(subjects, Mapping) else subjects:
        if not callable(given):  # a bare function goes with whatever the others are for
            tasks.update([given.task] if isinstance(given, Subject) else _tasks_of(config, given))
    if not subjects:
        tasks = {subject.task for subject in _default_subjects(config).values()}
    return tasks or None


def _default_subjects(config: Config) -> dict[str, Subject]:
    """A later stage has nothing to work on outside its plan."""
    fed = {name for plan in config.plans.values() for name in (*plan.embedders, *plan.chat_models)}
    subjects = config.subjects.items()
    return {name: s for name, s in subjects if name not in fed and s.builtin not in FED_BUILTINS}


def _tasks_of(config: Config, name: str) -> list[str]:
    if name in config.subjects:
        return [config.subjects[name].task]
    builtins = {task: task_class(task).builtins for task in task_names()}
    if tasks := [task for task, offered in builtins.items() if name in offered]:
        return tasks
    known = {*config.subjects, *(builtin for offered in builtins.values() for builtin in offered)}
    raise InputError(f"there is no subject {name!r}; {choices(name, known)}")


def choose_subjects(
    config: Config, request: Request, suites: Mapping[str, FrozenSuite]
) -> dict[str, Subject]:
    tasks = list(dict.fromkeys(suite.spec.task for suite in suites.values()))
    if request.subjects:
        subjects = named_subjects(config, request.subjects, tasks)
    elif config.subjects:
        subjects = {name: s for name, s in _default_subjects(config).items() if s.task in tasks}
        if not subjects and (fed := [n for n, s in config.subjects.items() if s.task in tasks]):
            raise out_of_plan(fed[0], config.plans)
    else:
        subjects = {name: s for task in tasks for name, s in _baselines(task).items()}
    for name, subject in subjects.items():
        if subject.task not in tasks:
            raise InputError(
                f"subject {name} is for {subject.task}, but no chosen suite is; add a --suite"
            )
    for name in request.suites:
        if all(subject.task != suites[name].spec.task for subject in subjects.values()):
            task = suites[name].spec.task
            hint = "".join(f", or add --subject {base}" for base in list(_baselines(task))[-1:])
            raise InputError(f"suite {name} has no {task} subject; add one to redbench.toml{hint}")
    return _local(subjects, request) if request.local_only else subjects


def named_subjects(config: Config, wanted: Subjects, tasks: list[str]) -> dict[str, Subject]:
    """Return the subjects by name. A bare function or a built-in takes its task from the suites."""
    if not isinstance(wanted, Mapping):
        return {name: _by_name(config, name, tasks) for name in wanted}
    check_names(wanted)
    subjects = {}
    for name, given in wanted.items():
        if isinstance(given, str):
            given = _by_name(config, given, tasks)
        elif not isinstance(given, Subject):
            if len(tasks) != 1:
                mend = 'give Subject(task="...", python=function, version="...")'
                raise InputError(
                    f"subjects.{name}: a bare function has no task; "
                    + ("name suites of one task" if tasks else mend)
                )
            given = Subject(task=tasks[0], python=given)
        subjects[name] = given
    return subjects


def subject_called(config: Config, name: str, given: Subjects, tasks: list[str]) -> Subject:
    """Return the subject that a caller gave under this name, or else the config's."""
    wanted = {name: given.get(name, name) if isinstance(given, Mapping) else name}
    return named_subjects(config, wanted, tasks)[name]


def _by_name(config: Config, name: str, tasks: list[str]) -> Subject:
    if name in config.subjects:
        return config.subjects[name]
    if name in FED_BUILTINS:
        raise out_of_plan(name, {})
    fitting = [task for task in tasks if name in task_class(task).builtins]
    task = (fitting or _tasks_of(config, name))[0]
    if task_class(task).builtins[name].needs_endpoint:
        raise InputError(
            f"subject {name} needs an endpoint; in redbench.toml, declare a subject with"
            f' builtin = "{name}" and endpoint = {{ url = "...", model = "..." }}'
        )
    return Subject(task=task, builtin=name)


def _baselines(task: str) -> dict[str, Subject]:
    builtins = task_class(task).builtins
    return {name: Subject(task=task, builtin=name) for name in builtins if builtins[name].baseline}


def _local(subjects: dict[str, Subject], request: Request) -> dict[str, Subject]:
    local = {name: s for name, s in subjects.items() if s.endpoint is None or s.endpoint.is_local}
    if not local:
        raise Refusal("--local-only: no subject has a local endpoint; add one or drop the option")
    for name in subjects.keys() - local:
        request.listener.note(f"left out by --local-only: subject {name}")
    return local
