"""Finding frozen suites, and loading one with every digest checked."""

from collections.abc import Iterable
from pathlib import Path

from attrs import field, frozen

from redbench.records.errors import InputError, Refusal, choices, refuse
from redbench.registry.cases import input_keys
from redbench.registry.differences import (
    Difference,
    compare_folder,
    is_absent,
    lost_folder_mend,
    manifest_differences,
    mend,
    seal_differences,
)
from redbench.registry.layout import Registry, built_in_registry
from redbench.registry.ledger import Archive, read_ledger
from redbench.registry.manifest import Manifest, read_manifest
from redbench.registry.rules import GUARDED, History, State, development_problems
from redbench.registry.seal import Opened, is_sealed, open_seal
from redbench.registry.suite import Entry, Origin, Partition, SuiteSpec, make_task
from redbench.tasks.task import AnyTask


@frozen(kw_only=True)
class Summary:
    name: str
    task: str
    origin: Origin
    partition: Partition  # in effect now
    unobserved: bool  # its first run has not begun
    state: State | None  # None if it is frozen as development
    target_version: str | None
    revision: int
    cases: int
    sealed: bool
    absent: bool  # external, and its cases are not on this machine


@frozen(kw_only=True)
class FrozenSuite:
    name: str
    origin: Origin
    folder: Path
    manifest: Manifest = field(repr=False)
    state: State | None  # None if it is frozen as development
    task: AnyTask
    entries: tuple[Entry, ...] = field(repr=False)
    opened: Opened | None = None

    @property
    def spec(self) -> SuiteSpec:
        return self.manifest.spec

    @property
    def digest(self) -> str:
        return self.manifest.digest

    @property
    def partition(self) -> Partition:
        """The partition in effect: an observed or retired suite is development."""
        return _in_effect(self.manifest, self.state)

    @property
    def target_version(self) -> str | None:
        return self.manifest.target_version

    @property
    def scorer_version(self) -> int:
        return self.manifest.scorer_version


def frozen_names(registry: Registry) -> dict[str, Summary]:
    """Return the user's frozen suites, then the built-in ones. Reads no cases."""
    own = _heads(registry)
    held = any(manifest.partition != "development" for manifest in own.values())
    history = Archive(registry, exposures=False).history if held else History(())
    summaries = {name: _summary(registry, name, "user", own[name], history) for name in own}
    taken = {*own, *registry.suite_names()}
    for name, manifest in built_in_heads().items():
        if name not in taken:
            summaries[name] = _summary(built_in_registry(), name, "built-in", manifest, history)
    return summaries


def draft_names(registry: Registry) -> list[str]:
    """Return the user's suites that have never been frozen."""
    frozen = set(registry.manifest_names())
    return [name for name in registry.suite_names() if name not in frozen]


def built_in_heads() -> dict[str, Manifest]:
    heads = _heads(built_in_registry())
    return {name: head for name, head in heads.items() if head.partition == "development"}


def load_frozen(registry: Registry, name: str, *, key: Path | None = None) -> FrozenSuite:
    """Return a suite exactly as it was frozen, or refuse with every difference."""
    home, origin = _home(registry, name)
    folder = home.suite_folder(name)
    manifest = read_manifest(home.manifest_file(name))
    held = manifest.partition != "development" or manifest.first_observation is not None
    if held and manifest.suite != name:
        raise Refusal(
            f"{name}: it was frozen as {manifest.suite}, and a held suite keeps its name;"
            " rename its folder and manifest back"
        )
    if manifest.suite == name and not folder.is_dir() and not manifest.spec.external:
        raise Refusal(f"{name}: its folder is missing; {lost_folder_mend(name, held=held)}")
    damage = list(manifest_differences(name, manifest))
    state: State | None = None
    if manifest.partition != "development" or damage:
        history = Archive(registry, exposures=False).history
        state = _state(manifest, history)
        _refuse(name, damage, state in GUARDED or history.holds_guard(name))
    guarded = state in GUARDED
    opened = None
    if is_sealed(folder, manifest):
        edits = (one for one in seal_differences(folder, manifest) if one.kind == "seal-edited")
        _refuse(name, edits, guarded)
        opened = open_seal(folder, key)
    entries, found = compare_folder(folder, manifest, guarded=guarded, opened=opened)
    # A kill while unsealing leaves plain text behind, and the resumed run must get past it.
    _refuse(name, (one for one in found if one.kind != "seal-plain-text"), guarded)
    by_id = {entry.id: entry for entry in entries}
    suite = FrozenSuite(
        name=name,
        origin=origin,
        folder=folder,
        manifest=manifest,
        state=state,
        task=make_task(manifest.spec),
        entries=tuple(by_id[case_id] for case_id in manifest.cases),
        opened=opened,
    )
    if not guarded:
        _refuse_guarded_inputs(registry, suite)
    return suite


def _home(registry: Registry, name: str) -> tuple[Registry, Origin]:
    if registry.manifest_file(name).is_file():
        return registry, "user"
    if name in registry.suite_names():
        raise Refusal(f"{name} is not frozen; run: redbench freeze {name} --partition development")
    if name in (built_in := built_in_heads()):
        return built_in_registry(), "built-in"
    known = {*registry.manifest_names(), *built_in}
    raise InputError(f"there is no suite {name!r}; {choices(name, known)}")


def _refuse(name: str, differences: Iterable[Difference], guarded: bool) -> None:
    found = list(differences)
    if lines := [f"{name}: {one.message}" for one in found]:
        only_absent = all(one.kind == "external-absent" for one in found)
        raise Refusal(*([] if only_absent else [mend(name, guarded=guarded)]), *lines)


def _refuse_guarded_inputs(registry: Registry, suite: FrozenSuite) -> None:
    # Most runs end here, without git and without reading a development freeze.
    local = History(read_ledger(registry, exposures=False).events.values())
    if not any(hold.guarded for hold in local.holds.values()):
        return
    inputs = input_keys(suite.task, suite.entries)
    if any(development_problems(local, suite.name, inputs)):
        history = Archive(registry, exposures=False).history
        refuse(development_problems(history, suite.name, inputs))


def _heads(registry: Registry) -> dict[str, Manifest]:
    names = registry.manifest_names()
    return {name: read_manifest(registry.manifest_file(name), cases=False) for name in names}


def _state(manifest: Manifest, history: History) -> State | None:
    return None if manifest.partition == "development" else history.state(manifest.digest)


def _in_effect(manifest: Manifest, state: State | None) -> Partition:
    return manifest.partition if state in GUARDED else "development"


def _summary(
    home: Registry, name: str, origin: Origin, manifest: Manifest, history: History
) -> Summary:
    folder, state = home.suite_folder(name), _state(manifest, history)
    return Summary(
        name=name,
        task=manifest.spec.task,
        origin=origin,
        partition=_in_effect(manifest, state),
        unobserved=state == "unobserved",
        state=state,
        target_version=manifest.target_version,
        revision=manifest.revision,
        cases=manifest.case_count,
        sealed=is_sealed(folder, manifest),
        absent=is_absent(folder, manifest),
    )
