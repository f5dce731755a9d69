"""Stored answers, matched to the suites that they answer."""

from collections.abc import Mapping
from typing import Any

from redbench.records.errors import InputError
from redbench.records.reading import shown
from redbench.records.text import counted
from redbench.registry.frozen import FrozenSuite
from redbench.registry.layout import Registry
from redbench.runner.request import Listener
from redbench.subjects.config import Subject


def read_stored_answers(
    registry: Registry,
    subjects: Mapping[str, Subject],
    suites: Mapping[str, FrozenSuite],
    listener: Listener,
) -> dict[tuple[str, str], Mapping[str, Any]]:
    """Return answers by subject and suite. A file that fits no suite is an error."""
    stored: dict[tuple[str, str], Mapping[str, Any]] = {}
    for name, subject in subjects.items():
        if subject.answers is None:
            continue
        path = registry.root / subject.answers
        misfits: dict[str, InputError] = {}
        candidates = [suite for suite in suites.values() if suite.spec.task == subject.task]
        for suite in candidates:
            cases = {entry.id: entry.case for entry in suite.entries}
            try:
                answers = suite.task.read_answers(path, subject.answers_format, cases)
            except InputError as error:
                misfits[suite.name] = error
                continue
            if answers.keys().isdisjoint(cases):
                misfits[suite.name] = InputError(
                    f"{shown(path)}: no id is that of a case in {suite.name};"
                    " check the ids, or name the right suite with --suite"
                )
                continue
            stored[name, suite.name] = answers
            if strays := answers.keys() - cases.keys():
                listener.note(
                    f"{shown(path)}: left out {counted(len(strays), 'answer')} to cases that are"
                    f" not in {suite.name}, such as {min(strays)!r}"
                )
        if misfits and len(misfits) == len(candidates):
            raise next(iter(misfits.values()))
        for suite_name in misfits:
            listener.note(f"left out: the answers of {name} are not for suite {suite_name}")
    return stored
