"""A suite as suite.toml declares it."""

from collections.abc import Iterator
from datetime import date
from pathlib import Path
from typing import Any, Literal

from attrs import Factory, evolve, fields_dict, frozen

from redbench.records.convert import dump, parse
from redbench.records.errors import InputError, choices
from redbench.records.reading import read_toml, shown
from redbench.registry.layout import SUITE_FILE
from redbench.tasks.catalog import task_class
from redbench.tasks.task import AnyTask

Origin = Literal["user", "built-in"]
Partition = Literal["development", "held-out", "challenge"]


@frozen
class Gate:
    """Limits for a metric. They apply to its value, or to the low end of its interval."""

    min: float | None = None
    max: float | None = None
    bound: Literal["point", "low"] = "point"

    def __attrs_post_init__(self) -> None:
        if self.min is None and self.max is None:
            raise ValueError("give min or max, as in { min = 0.8 }")
        if self.min is not None and self.max is not None and self.min > self.max:
            raise ValueError("min is above max, so nothing could pass; correct one")
        if self.bound == "low" and self.max is not None:
            raise ValueError('bound = "low" goes with min alone; remove max or bound')


@frozen(kw_only=True)
class SuiteSpec:
    task: str
    source: str
    retrieved: date
    licence: str
    labelled_by: str
    gates: dict[str, Gate] = Factory(dict)
    max_failed_share: float = 0.0
    warm_up: str | None = None
    authored_blind: bool = False
    reviewed_by: str | None = None
    external: bool = False
    settings: dict[str, Any] = Factory(dict)  # the task's own keys

    def __attrs_post_init__(self) -> None:
        for name in ("source", "licence", "labelled_by", "reviewed_by", "warm_up"):
            if (text := getattr(self, name)) is not None and not text.strip():
                raise ValueError(f"{name}: blank; fill it in")
        if not 0 <= self.max_failed_share <= 1:
            raise ValueError("max_failed_share: expected a share between 0 and 1, such as 0.05")


@frozen
class Entry:
    id: str
    digest: str
    case: Any


def make_task(spec: SuiteSpec) -> AnyTask:
    kind = task_class(spec.task)
    return kind(parse(kind.settings_type, spec.settings, SUITE_FILE))


def read_spec(folder: Path) -> SuiteSpec:
    path = folder / SUITE_FILE
    return parse_spec(read_toml(path), shown(path))


def parse_spec(data: dict[str, Any], where: str) -> SuiteSpec:
    common = fields_dict(SuiteSpec).keys() - {"settings"}
    if type(data.get("task")) is not str:
        raise InputError(f'{where}: task: missing; add it, as in task = "extraction"')
    try:
        settings_type = task_class(data["task"]).settings_type
    except InputError as error:
        raise InputError(f"{where}: {error}") from None
    own = fields_dict(settings_type).keys()
    problems = [
        f"{where}: {key}: unknown field; {choices(key, common | own)}"
        for key in data
        if key not in common and key not in own
    ]
    parts: list[Any] = []
    for cls, keys in ((SuiteSpec, common), (settings_type, own)):
        try:
            parts.append(parse(cls, {key: data[key] for key in data if key in keys}, where))
        except InputError as error:
            problems += error.problems
    if problems:
        raise InputError(*problems)
    spec: SuiteSpec = parts[0]
    return evolve(spec, settings=dump(parts[1]))


def gate_problems(spec: SuiteSpec, task: AnyTask) -> Iterator[str]:
    """Yield "field: fault; mend" for each gate that no run could be held to."""
    is_share = {
        metric.name: metric.share and metric.denominator is not None for metric in task.metrics()
    } | {"jaccard": True, "trial_wall_s": False}
    for name, gate in spec.gates.items():
        limits = [limit for limit in (gate.min, gate.max) if limit is not None]
        if name not in is_share:
            yield f"gates.{name}: {spec.task} has no such metric; {choices(name, is_share)}"
        elif is_share[name] and not all(0 <= limit <= 1 for limit in limits):
            yield f"gates.{name}: out of range; give a share between 0 and 1, such as 0.8"
        elif min(limits) < 0:
            yield f"gates.{name}: out of range; give a limit of 0 or more"
        elif gate.bound == "low" and not is_share[name]:
            yield f"gates.{name}: this metric has no interval; remove bound"
