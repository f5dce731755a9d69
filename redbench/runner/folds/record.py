"""The records of folds: a map, a declared choice, and what both folds say of it."""

from collections.abc import Iterable
from typing import Literal

from attrs import frozen

from redbench.records.digest import digest_bytes
from redbench.records.profile import profile
from redbench.registry.suite import Entry
from redbench.scoring.compare.record import Change
from redbench.scoring.run import FOLD_LABEL, FoldName


def group_of(entry: Entry) -> str:
    """A case without a group goes by its id."""
    return entry.id if entry.case.group is None else str(entry.case.group)


def map_digest(groups: dict[str, FoldName]) -> str:
    return digest_bytes("".join(f"{groups[name]}\t{name}\n" for name in sorted(groups)).encode())


@profile("redbench-fold-map/1")
@frozen(kw_only=True)
class FoldMap:
    suite: str
    revision: int  # a later one adds the suite's new groups, and moves none
    digest: str
    groups: dict[str, FoldName]

    def __attrs_post_init__(self) -> None:
        if self.digest != map_digest(self.groups):
            raise ValueError("groups: they were edited; restore the file from git")

    def on(self, fold: FoldName, entries: Iterable[Entry]) -> list[Entry]:
        return [entry for entry in entries if self.groups.get(group_of(entry)) == fold]


@frozen(kw_only=True)
class Candidate:
    arm: int  # in the run on fold A
    label: str
    identity: str


@profile("redbench-choice/1")
@frozen(kw_only=True)
class Choice:
    """That one arm is better than another in one metric, declared on fold A alone."""

    suite: str
    number: int
    declared_at: str
    map: str
    metric: str
    chosen: Candidate
    over: Candidate
    files: dict[str, str]  # the digests of the run on fold A


@profile("redbench-fold-files/1")
@frozen
class Kept:
    """The digests of the first run on fold B, written when it ends."""

    files: dict[str, str]


@frozen(kw_only=True)
class CrossFitRow:
    """A choice on both folds. A difference is the chosen arm minus the other."""

    choice: str  # its folder's name
    map: str
    metric: str
    chosen: str
    over: str
    folds: dict[str, Change | None]
    verdict: Literal["promotable", "not promotable"]
    reason: str


@profile("redbench-cross-fit/1")
@frozen(kw_only=True)
class CrossFit:
    """Every choice that was ever declared on a suite, oldest first."""

    suite: str
    label: str
    rows: tuple[CrossFitRow, ...]

    def __attrs_post_init__(self) -> None:
        if self.label != FOLD_LABEL:
            raise ValueError(f"label: expected {FOLD_LABEL!r}")

    @property
    def promotable(self) -> bool:
        """Whether the latest choice is."""
        return bool(self.rows) and self.rows[-1].verdict == "promotable"
