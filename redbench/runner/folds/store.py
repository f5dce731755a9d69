"""Where a suite's folds are kept, and reading them."""

from collections.abc import Sequence
from pathlib import Path

from attrs import frozen

from redbench.records.digest import digest
from redbench.records.errors import InputError, Refusal
from redbench.records.profile import read_record
from redbench.records.reading import shown
from redbench.registry.layout import Registry
from redbench.runner.folds.record import Choice, FoldMap
from redbench.scoring.folder import RUN_FILE, Results
from redbench.scoring.run import Fold, FoldName

CHOICE_FILE, KEPT_FILE = "choice.json", "kept.json"


def choice_name(choice: Choice) -> str:
    return f"{choice.number}-{digest(choice)[:12]}"


@frozen
class Declared:
    """A choice in its folder."""

    folder: Path
    choice: Choice

    def results(self, fold: FoldName) -> Results:
        return Results(self.folder / f"fold-{fold}")

    @property
    def begun(self) -> bool:
        return (self.results("B").folder / RUN_FILE).exists()

    @property
    def fold_b(self) -> Fold:
        """What the identity of its first run holds."""
        return Fold(name="B", map=self.choice.map, choice=self.folder.name)


def read_declared(folder: Path) -> Declared:
    choice = read_record(Choice, folder / CHOICE_FILE)
    if choice_name(choice) != folder.name:
        raise Refusal(f"{shown(folder / CHOICE_FILE)} was edited; restore it from git")
    return Declared(folder, choice)


@frozen
class Folds:
    registry: Registry
    suite: str

    @property
    def folder(self) -> Path:
        return self.registry.folds / self.registry.suite_folder(self.suite).name

    def map_file(self, revision: int) -> Path:
        return self.folder / f"map-{revision}.json"

    def maps(self) -> list[FoldMap]:
        """Return every revision, oldest first."""
        count = len(list(self.folder.glob("map-*.json")))
        return [read_record(FoldMap, self.map_file(n)) for n in range(1, count + 1)]

    def latest_map(self) -> FoldMap:
        if not (maps := self.maps()):
            raise Refusal(f"{self.suite} has no folds; run `redbench folds freeze {self.suite}`")
        return maps[-1]

    def choices(self) -> list[Declared]:
        """Return every declared choice, oldest first."""
        found = map(read_declared, self.folder.glob("[0-9]*-*/"))
        return sorted(found, key=lambda one: (one.choice.number, one.choice.declared_at))


def folded_suites(registry: Registry) -> list[str]:
    return sorted(path.name for path in registry.folds.glob("[!.]*/"))


def only_folds(registry: Registry, suites: Sequence[str]) -> Folds:
    """Return the folds of the one suite that is named, or else of the one that has any."""
    names = list(dict.fromkeys(suites)) or folded_suites(registry)
    if not names:
        raise Refusal("no suite has folds; run `redbench folds freeze SUITE`")
    if len(names) > 1:
        raise InputError(f"folds belong to one suite; name one of {', '.join(names)}")
    return Folds(registry, names[0])
