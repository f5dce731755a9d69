"""Staged plans: extract a graph, retrieve its entities, answer from them.

Each stage is a round of ordinary arms, and an arm of a later stage is fed by one of the earlier.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from redbench.endpoint.config import Endpoint
from redbench.records.errors import InputError
from redbench.records.text import counted
from redbench.registry.suite import Entry
from redbench.runner.config import Config, Plan
from redbench.runner.schedule import Slot
from redbench.scoring.run import Arm, Stage
from redbench.scoring.trial import Trial
from redbench.subjects.config import Subject
from redbench.tasks.bench import Failure, TrialFailed

# Each stage's list in a plan, its task, the built-in that a bare endpoint gets, and its model.
_STAGES: dict[Stage, tuple[str, str, str, str]] = {
    "extraction": ("extractors", "extraction", "llm", "model"),
    "retrieval": ("embedders", "qa", "graph-retrieval", "embedding_model"),
    "answers": ("chat_models", "qa", "graph-answer", "model"),
}
FED_BUILTINS = ("graph-retrieval", "graph-answer")
EMPTY_GRAPH: dict[str, Any] = {"entities": [], "relations": []}


def out_of_plan(name: str, plans: Mapping[str, Plan]) -> InputError:
    """Return the error for a later stage that is to run without the stages before it."""
    homes = [key for key, plan in plans.items() if name in (*plan.embedders, *plan.chat_models)]
    mend = "name it under embedders or chat_models in a plan that has extractors"
    return InputError(
        f"subject {name} is a later stage, and needs an extracted graph;"
        f" {f'run its plan with `redbench run {homes[0]}`' if homes else mend}"
    )


def fed(request: dict[str, Any], upstream: Any) -> dict[str, Any]:
    """A later stage sees the answer of the one before, and never the document."""
    return {key: request[key] for key in request if key != "context"} | {"upstream": upstream}


def stage_subjects(config: Config, plan: Plan) -> dict[str, tuple[Stage, Subject]]:
    """Return a staged plan's subjects by name, in the order of their stages."""
    found: dict[str, tuple[Stage, Subject]] = {}
    for stage, (field, task, builtin, model_field) in _STAGES.items():
        for given in getattr(plan, field):
            if isinstance(given, Endpoint):
                if (model := getattr(given, model_field)) is None:
                    raise InputError(f"plan: {field}: an endpoint has no {model_field}; add it")
                name = re.sub(r"[^\w.+-]", "-", model)
                subject = Subject(task=task, builtin=builtin, endpoint=given)
            elif given in config.subjects or (stage, given) == ("extraction", "rules"):
                name, subject = given, config.subjects.get(given, Subject(task=task, builtin=given))
            else:
                raise InputError(f"plan: {field}: there is no subject {given!r}; declare it")
            if subject.task != task:
                raise InputError(f"plan: {field}: {name} is not for {task}; name another subject")
            while name in found:  # one model may both extract and answer
                name += "-chat" if stage == "answers" else "+"
            found[name] = stage, subject
    return found


def stage_arms(
    stages: Mapping[str, Stage],
    subjects: Mapping[str, Subject],
    meets: Mapping[str, tuple[str, ...]],
    repeats: int,
) -> list[Arm]:
    arms: list[Arm] = []
    feeders: Sequence[int | None] = [None]
    for step, stage in enumerate(_STAGES):
        names, first = [name for name in subjects if stages[name] == stage], len(arms)
        if names and not feeders:
            raise InputError(f"plan: nothing is left to feed the {stage} stage; check its suites")
        arms += [
            Arm(
                subject=name,
                params=subjects[name].params,
                suites=meets[name],
                repeats=1 if subjects[name].answers else repeats,
                round=step,
                stage=stage,
                upstream=feeder,
            )
            for feeder in feeders
            for name in names
        ]
        feeders = range(first, len(arms))
    return arms


class Feeds:
    """Keeps the answers that a later stage will be given."""

    def __init__(self, arms: Sequence[Arm], entries: Mapping[str, Sequence[Entry]]) -> None:
        self._arms, self._entries = arms, entries
        self._feeders = {arm.upstream for arm in arms if arm.upstream is not None}
        self._documents = {
            (number, entry.case.text): (suite, entry.id)
            for number in self._feeders
            if arms[number].stage == "extraction"
            for suite in arms[number].suites
            for entry in entries[suite]
        }
        self._trials: dict[tuple[int, str, str, int], Trial] = {}

    def problems(self) -> Iterator[str]:
        for arm in self._arms:
            for suite in arm.suites if arm.stage == "retrieval" else ():
                entries = self._entries[suite]
                if lost := [
                    e for e in entries if (arm.upstream, e.case.context) not in self._documents
                ]:
                    yield (
                        f"suite {suite}: the context of {counted(len(lost), 'question')}, such as"
                        f" {lost[0].id}, is no text of the plan's extraction suites; add that suite"
                    )

    def add(self, trial: Trial) -> None:
        if trial.arm in self._feeders:
            self._trials[trial.key] = trial

    def upstream(self, slot: Slot) -> Any:
        """Return the earlier stage's answer, or fail the trial if it has none."""
        feeder = self._arms[slot.arm].upstream or 0
        fed_by = self._arms[feeder]
        suite, case = slot.suite, slot.entry.id
        if fed_by.stage == "extraction":
            suite, case = self._documents[feeder, slot.entry.case.context]
        trial = self._trials[feeder, suite, case, slot.repeat % fed_by.repeats]
        if trial.failure is not None and trial.subject_failed:
            message = f"the {fed_by.stage} stage gave no answer ({trial.failure.code})"
            raise TrialFailed(Failure(trial.failure.kind, "upstream", message))
        return trial.answer
