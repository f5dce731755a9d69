"""What the user asked to have run."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypedDict

from attrs import Factory, frozen

from redbench.records.convert import parse
from redbench.records.errors import InputError, choices
from redbench.registry.suite import Partition
from redbench.runner.config import Models, Plan
from redbench.runner.given import GivenSubjects, Subjects, as_names, as_plan, as_subjects
from redbench.scoring.run import FoldName

_PLAIN: dict[str, Any] = {
    "partition": Partition,
    **dict.fromkeys(("repeats", "jobs", "limit", "seed"), int),
}


class Listener:
    """Hears what a run has to say while it lasts. This one logs the notes as warnings."""

    def note(self, text: str) -> None:
        import logging

        logging.getLogger("redbench").warning("%s", text)

    def progress(self, done: int, total: int) -> None:
        pass


class ResumeOptions(TypedDict, total=False):
    """The keywords of `resume`. Most are the command line's option of that name."""

    subjects: GivenSubjects
    models: Models | None
    max_usd: float | None
    key: Path | str | None
    checkouts: Mapping[str, Path]
    prepare: bool
    cluster: str | None
    root: Path | str | None
    listener: Listener


class RunOptions(ResumeOptions, total=False):
    """The keywords of `run` and `estimate`."""

    partition: Partition
    suites: Sequence[str]
    repeats: int | None
    jobs: int | None
    cases: Sequence[str]
    limit: int | None
    fold: FoldName | None
    seed: int | None
    temperature: float | None
    local_only: bool
    rebuild_graphs: bool
    keep_folders: bool
    out: Path | str | None


@frozen(kw_only=True)
class Request:
    plan: str | Plan | None = None
    partition: Partition = "development"
    suites: Sequence[str] = ()
    subjects: Subjects = ()
    repeats: int | None = None
    jobs: int | None = None
    cases: Sequence[str] = ()
    limit: int | None = None
    fold: FoldName | None = None
    seed: int | None = None
    temperature: float | None = None
    max_usd: float | None = None
    local_only: bool = False
    models: Models | None = None
    rebuild_graphs: bool = False
    keep_folders: bool = False
    cluster: str | None = None
    out: Path | str | None = None
    key: Path | None = None
    checkouts: Mapping[str, Path] = Factory(dict)
    prepare: bool = False
    root: Path | str | None = None
    listener: Listener = Factory(Listener)


def request_of(plan: str | Plan | None, options: Mapping[str, Any], shape: Any) -> Request:
    """Return a caller's arguments as a request. `shape` is the TypedDict of those allowed."""
    known = shape.__optional_keys__
    if unknown := sorted(options.keys() - known):
        raise InputError(*(f"{name}: unknown keyword; {choices(name, known)}" for name in unknown))
    given = {name: value for name, value in options.items() if value is not None}
    for name, kind in _PLAIN.items():
        if name in given:
            given[name] = parse(kind, given[name], name)
    for name in given.keys() & {"suites", "cases"}:
        given[name] = as_names(given[name], name)
    for name in given.keys() & {"max_usd", "temperature"}:
        if not isinstance(given[name], float):  # its range is checked later
            given[name] = parse(float, given[name], name)
    if "key" in given:
        given["key"] = Path(given["key"])
    return Request(plan=as_plan(plan), subjects=as_subjects(given.pop("subjects", ())), **given)
