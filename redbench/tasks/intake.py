"""What importers of every task do: respell fields, name cases, and keep notes and problems."""

import re
from collections import Counter
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from redbench.records.errors import InputError
from redbench.records.reading import shown
from redbench.tasks.ids import is_safe, respelt
from redbench.tasks.tabular import header_key

# A file with one of these beside a question is for qa, whatever else it has.
ANSWER_FIELDS = frozenset(
    {"answer", "answers", "gold_answer", "expected_answer", "expected", "reference", "ground_truth"}
    | {"unanswerable", "is_impossible"}
)
_SEPARATOR = re.compile(r"[;|\n]")


def spellings(**others: str) -> dict[str, str]:
    """Return the field that each accepted spelling stands for."""
    return {word: field for field, words in others.items() for word in (field, *words.split())}


def split_cell(cell: str) -> list[str]:
    return [item for part in _SEPARATOR.split(cell) if (item := part.strip())]


def as_text(fields: dict[str, Any], *keys: str) -> None:
    for key in keys:
        if type(fields.get(key)) is int:
            fields[key] = str(fields[key])


def pop_id(fields: dict[str, Any], where: str) -> str | None:
    as_text(fields, "id")
    if isinstance(case_id := fields.pop("id", None), str | None):
        return case_id
    raise InputError(f"{where}: id: expected text or a whole number")


class Intake:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._cases: list[dict[str, Any]] = []
        self._sources: dict[str, str] = {}  # where each source id was read
        self._folded_ids: set[str] = set()
        self._problems: list[str] = []
        self._notes: Counter[str] = Counter()
        self._first_places: dict[str, str] = {}

    def note(self, where: str, change: str, times: int = 1) -> None:
        """Count something that was changed or left out."""
        if times:
            self._notes[change] += times
            self._first_places.setdefault(change, where)

    def refuse(self, *problems: str) -> None:
        """Keep problems for the end, so that one attempt shows them all."""
        self._problems.extend(problems)

    def respell(
        self, given: Mapping[str, Any], known: Mapping[str, str], owner: str, where: str
    ) -> dict[str, Any]:
        """Return the known fields under their own names, without nulls."""
        fields: dict[str, Any] = {}
        for key, value in given.items():
            field = known.get(key) or known.get(header_key(key))
            # Beside the field's own name, another spelling is some other fact.
            if field is None or (field != key and field in given):
                self.note(where, f"Values of the {owner}field {key[:40]!r} left out")
            elif field in fields:
                raise InputError(f"{where}: {key}: a second field gives the {field}; remove one")
            elif value is not None:
                fields[field] = value
        return fields

    def keep(self, where: str, source_id: str | None, case: Mapping[str, Any]) -> None:
        """Take a case as plain data, under an id that is safe and distinct."""
        source_id = source_id or f"case-{len(self._cases) + 1:05d}"
        if first := self._sources.get(source_id):
            self.refuse(f"{where}: id: {source_id!r} is also at {first}; give each case its own id")
        self._sources[source_id] = where
        case_id = source_id
        while not is_safe(case_id) or case_id.casefold() in self._folded_ids:
            case_id = respelt(case_id)
        self.note(
            where, "Ids respelt to be safe and distinct in any letter case", case_id != source_id
        )
        self._folded_ids.add(case_id.casefold())
        self._cases.append({"id": case_id, **case})

    def checked(self) -> list[dict[str, Any]]:
        if self._problems:
            raise InputError(*self._problems)
        if not self._cases:
            raise InputError(f"{shown(self._path)}: holds no case; check the path and the format")
        return self._cases

    def changes(self) -> list[str]:
        return [
            f"{change}: {times:,} (first at {self._first_places[change]})."
            for change, times in self._notes.items()
        ]
