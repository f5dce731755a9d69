"""Reading the case files of a suite."""

import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from attrs import fields_dict

from redbench.records.convert import dump, parse
from redbench.records.digest import canonical, digest_bytes
from redbench.records.errors import InputError
from redbench.records.reading import bulk_allocation, read_json_lines, read_text, read_toml, shown
from redbench.records.text import fold
from redbench.registry.layout import SUITE_FILE
from redbench.registry.suite import Entry
from redbench.tasks.task import AnyTask

MAX_CASE_BYTES = 16 * 2**20
MAX_ID_CHARS = 200


class CaseReader:
    """Collects cases, and every problem with them."""

    def __init__(self, task: AnyTask, folder: Path) -> None:
        self.task = task
        self.folder = folder
        self.entries: list[Entry] = []
        self.problems: list[str] = []
        self.faulty: list[str] = []  # where the problems are, without a word of the cases
        self.attached: dict[str, list[Path]] = {}  # the files that `X_file` keys name, by id
        self._places: dict[str, str] = {}
        fields = fields_dict(task.case_type)
        self._file_keys = {f"{name}_file" for name in fields} - fields.keys()

    def place(self, case_id: str) -> str:
        """Return the file, and in a JSONL file the line, that a case came from."""
        return self._places[case_id.casefold()]

    def read_folder(self) -> "CaseReader":
        with bulk_allocation():
            for path in case_files(self.folder):
                where = shown(path)
                try:
                    self._require_inside(path, where)
                    if is_toml(path):
                        self._add_toml(path, where)
                    else:
                        for number, data in read_json_lines(path):
                            self._add(data, f"{where}:{number}")
                except InputError as error:
                    self._note(error, where)
        return self

    def read_lines(self, cases: Iterable[dict[str, Any]], where: str) -> "CaseReader":
        """Take cases that are in memory, each as a line of a JSONL file would give it."""
        with bulk_allocation():
            for number, data in enumerate(cases, 1):
                self._add(dict(data), f"{where}: case {number}")
        return self

    def _add(self, data: Any, where: str) -> None:
        try:
            self.entries.append(self._entry(data, where))
        except InputError as error:
            self._note(error, where)

    def checked(self) -> list[Entry]:
        if self.problems:
            raise InputError(*self.problems)
        return self.entries

    def _note(self, error: InputError, where: str) -> None:
        self.problems += error.problems
        self.faulty.append(where)

    def _add_toml(self, path: Path, where: str) -> None:
        data = read_toml(path)
        if data.setdefault("id", stem_id(path)) != stem_id(path):
            raise InputError(f"{where}: id: the file's name is the id; remove the key")
        self._add(data, where)

    def _entry(self, data: Any, where: str) -> Entry:
        if type(data) is not dict:
            raise InputError(f'{where}: expected one case, as in {{"id": "a", ...}}')
        case_id = self._claim_id(data.pop("id", None), where)
        if not self._file_keys.isdisjoint(data):
            self._attach(case_id, data, where)
        case = parse(self.task.case_type, data, where)
        meaning = canonical(dump(case))
        if len(meaning) > MAX_CASE_BYTES:
            raise InputError(f"{where}: the case is over {MAX_CASE_BYTES >> 20} MiB; split it")
        return Entry(case_id, digest_bytes(meaning), case)

    def _claim_id(self, given: Any, where: str) -> str:
        if type(given) is not str and type(given) is not int:
            raise InputError(f'{where}: id: missing; give each case an "id", as text')
        case_id = str(given)
        if not (case_id.strip() and case_id.isprintable() and len(case_id) <= MAX_ID_CHARS):
            raise InputError(f"{where}: id: expected 1 to {MAX_ID_CHARS} printable characters")
        if (folded := case_id.casefold()) in self._places:
            raise InputError(
                f"{where}: id: {case_id!r} is a duplicate of the id at {self._places[folded]}"
                " (letter case aside); rename one"
            )
        self._places[folded] = where
        return case_id

    def _attach(self, case_id: str, data: dict[str, Any], where: str) -> None:
        for key in sorted(self._file_keys & data.keys()):
            field, name = key.removesuffix("_file"), data.pop(key)
            if field in data:
                raise InputError(f"{where}: {key}: {field} is given too; keep one")
            if type(name) is not str or not name.isprintable() or "\\" in name or name[:1] == "/":
                raise InputError(f"{where}: {key}: expected a relative path with forward slashes")
            path = self.folder / name
            self._require_inside(path, f"{where}: {key}")
            try:
                data[field] = read_text(path)
            except InputError as error:
                raise InputError(f"{where}: {key}: {error}") from None
            self.attached.setdefault(case_id, []).append(path.resolve())

    def _require_inside(self, path: Path, where: str) -> None:
        if not path.resolve().is_relative_to(self.folder.resolve()):
            raise InputError(f"{where}: the path leaves the suite; copy the file into its folder")


def case_files(folder: Path) -> Iterator[Path]:
    for path in sorted(folder.glob("[!.]*")):
        if path.name != SUITE_FILE and path.suffix.lower() in (".toml", ".jsonl"):
            yield path


def is_toml(path: Path) -> bool:
    return path.suffix.lower() == ".toml"


def stem_id(path: Path) -> str:
    return unicodedata.normalize("NFC", path.stem)  # macOS may decompose a file's name


def input_key(task: AnyTask, case: Any) -> str:
    """Return what exposure is keyed by: 128 bits of the folded input's digest."""
    return digest_bytes(fold(task.input_text(case)).encode())[:32]


def input_keys(task: AnyTask, entries: Iterable[Entry]) -> dict[str, str]:
    return {entry.id: input_key(task, entry.case) for entry in entries}
