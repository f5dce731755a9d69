"""The other suites that a suite's cases must not copy or resemble."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from attrs import frozen

from redbench.records.errors import InputError, Refusal
from redbench.records.text import counted
from redbench.registry.cases import CaseReader
from redbench.registry.draft import Draft, read_cases
from redbench.registry.frozen import built_in_heads
from redbench.registry.layout import Registry, built_in_registry
from redbench.registry.manifest import read_manifest_if_sound
from redbench.registry.seal import is_sealed
from redbench.registry.suite import Entry


@frozen
class NearDuplicate:
    case: str
    other_suite: str
    other_case: str
    similarity: float

    def __str__(self) -> str:
        other = f"{self.other_case} in {self.other_suite}"
        return f"case {self.case} resembles {other} ({self.similarity:.0%})"


Acceptance = bool | Callable[[Sequence[NearDuplicate]], bool]


@frozen
class Neighbour:
    name: str
    development: bool  # as it was frozen
    reader: CaseReader | None  # None if it is sealed, absent or unreadable


def own_neighbours(registry: Registry, names: Iterable[str], task: str) -> Iterator[Neighbour]:
    """Yield those of the named suites that are frozen for this task."""
    for name in names:
        head = read_manifest_if_sound(registry.manifest_file(name), cases=False)
        if head and head.spec.task == task:
            sealed = is_sealed(registry.suite_folder(name), head)
            reader = None if sealed else _readable(registry, name)
            yield Neighbour(name, head.partition == "development", reader)


def built_in_neighbours(registry: Registry, task: str) -> Iterator[Neighbour]:
    if (home := built_in_registry()) != registry:
        for found in own_neighbours(home, built_in_heads(), task):
            yield Neighbour(f"the built-in suite {found.name}", True, found.reader)


def accepted_near_duplicates(
    draft: Draft, entries: Sequence[Entry], neighbours: Sequence[Neighbour], accept: Acceptance
) -> list[NearDuplicate]:
    """Pair each case with the nearest one that it resembles, and refuse unless the user accepts."""
    places, texts = [], []
    for neighbour in neighbours:
        if reader := neighbour.reader:
            places += [(neighbour.name, entry.id) for entry in reader.entries]
            texts += [reader.task.wording(entry.case) for entry in reader.entries]
    if not entries or not texts:
        return []
    from redbench.registry.similar import nearest

    pairs = [
        NearDuplicate(entries[ours].id, *places[theirs], round(similarity, 3))
        for ours, theirs, similarity in nearest(
            [draft.task.wording(entry.case) for entry in entries], texts
        )
    ]
    if pairs and not (accept(pairs) if callable(accept) else accept):
        raise Refusal(
            f"{draft.name} has {counted(len(pairs), 'near-duplicate')} across partitions; remove"
            " them, or accept them with --accept-near-duplicates, and claims will show the count",
            *(f"{draft.name}: {pair}" for pair in pairs),
        )
    return pairs


def uncompared_notes(neighbours: Iterable[Neighbour]) -> list[str]:
    return [
        f"Not searched for near-duplicates: {neighbour.name}, which is sealed or absent."
        for neighbour in neighbours
        if neighbour.reader is None
    ]


def _readable(registry: Registry, name: str) -> CaseReader | None:
    try:
        reader = read_cases(registry, name)[1]
    except InputError:
        return None
    return reader if reader.entries else None
