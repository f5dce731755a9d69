"""What a registry holds."""

from pathlib import Path

from attrs import frozen

from redbench.registry.frozen import Summary, draft_names, frozen_names
from redbench.registry.layout import find_registry


@frozen
class Listing:
    suites: tuple[Summary, ...]
    drafts: tuple[str, ...]


def list_suites(*, root: Path | str | None = None) -> Listing:
    """Return the frozen suites, the user's before the built-in ones, and the drafts."""
    registry = find_registry(root)
    return Listing(tuple(frozen_names(registry).values()), tuple(draft_names(registry)))
