"""Freezing the map of a suite's groups to folds."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from attrs import frozen

from redbench.records.convert import parse
from redbench.records.digest import digest
from redbench.records.errors import InputError, Refusal
from redbench.records.profile import write_record
from redbench.records.reading import read_toml, shown
from redbench.records.text import some
from redbench.registry.frozen import FrozenSuite, frozen_names, load_frozen
from redbench.registry.layout import find_registry
from redbench.registry.splitting import clusters
from redbench.runner.folds.record import FoldMap, group_of, map_digest
from redbench.runner.folds.store import Folds
from redbench.scoring.run import FoldName

Assigned = dict[str, FoldName]


@frozen(kw_only=True)
class GivenMap:
    """A map as a user writes it. It may leave groups to be drawn."""

    A: tuple[str, ...] = ()
    B: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if both := set(self.A) & set(self.B):
            raise ValueError(f"{some(both)} is in both A and B; keep one")


def freeze_folds(
    suite: str,
    *,
    groups: Mapping[str, Sequence[str]] | Path | str | None = None,
    seed: int = 0,
    root: Path | str | None = None,
) -> FoldMap:
    """Put each group of a development suite in fold A or B, for good.

    `groups` lists some or all of them under "A" and "B", or is a TOML file that does. The rest
    are drawn with `seed`. Called again, it places only the groups that the suite has gained.
    """
    registry = find_registry(root)
    summary = frozen_names(registry).get(suite)
    if summary and summary.partition != "development":
        raise Refusal(f"{suite} is {summary.partition}; folds divide a development suite")
    loaded, folds = load_frozen(registry, suite), Folds(registry, suite)
    if not loaded.task.metrics():
        raise Refusal(f"{suite}: a choice rests on accuracy, which {loaded.spec.task} has none of")
    maps = folds.maps()
    before = maps[-1].groups if maps else {}
    given = _given(groups, {*map(group_of, loaded.entries), *before})
    if moved := [name for name in given if before.get(name, given[name]) != given[name]]:
        raise Refusal(f"{suite}: {some(moved)} is frozen in the other fold, and no group moves")
    assigned = _completed(loaded, before | given, seed)
    if maps and assigned == before:
        return maps[-1]
    made = FoldMap(
        suite=suite,
        revision=len(maps) + 1,
        digest=map_digest(assigned),
        groups=dict(sorted(assigned.items())),
    )
    for fold in ("A", "B"):
        if not made.on(fold, loaded.entries):
            raise InputError(f"{suite}: fold {fold} would be empty; each needs a group of its own")
    try:
        write_record(folds.map_file(made.revision), made)
    except FileExistsError:
        raise Refusal(f"{suite}: its folds were frozen meanwhile; run this again") from None
    return made


def _given(
    groups: Mapping[str, Sequence[str]] | Path | str | None, known: Collection[str]
) -> Assigned:
    if isinstance(groups, Path | str):
        data, where = read_toml(Path(groups)), shown(Path(groups))
    else:
        data, where = dict(groups or {}), "groups"
    listed = parse(GivenMap, data, where)
    if unknown := [name for name in (*listed.A, *listed.B) if name not in known]:
        raise InputError(
            f"{where}: the suite has no group {some(unknown)}; list each case's `group`, or the id"
            " of a case without one"
        )
    first: Assigned = dict.fromkeys(listed.A, "A")
    return first | dict.fromkeys(listed.B, "B")


def _completed(suite: FrozenSuite, fixed: Assigned, seed: int) -> Assigned:
    """Deal whole clusters, the largest first, to whichever fold has fewer cases."""
    groups = {entry.id: group_of(entry) for entry in suite.entries}
    tied = [[groups[case] for case in ids] for ids in clusters(suite.task, suite.entries).values()]
    assigned = dict(fixed)
    sizes = Counter(fixed[name] for name in groups.values() if name in fixed)
    for names in sorted(tied, key=lambda names: (-len(names), digest([seed, min(names)]))):
        taken = {assigned[name] for name in names if name in assigned}
        if len(taken) > 1:
            raise Refusal(
                f"{suite.name}: {some(set(names))} share an input, and are in different folds;"
                " put them in one, or remove the repeated case"
            )
        fold: FoldName = taken.pop() if taken else "A" if sizes["A"] < sizes["B"] else "B"
        sizes[fold] += sum(name not in assigned for name in names)
        assigned |= dict.fromkeys(names, fold)
    return assigned
