"""A lane's working copy: where it comes from, and what is put into it before the check."""

import shutil
from collections.abc import Mapping
from pathlib import Path

from attrs import evolve

from redbench.records.errors import Refusal
from redbench.tasks.bench import Workspace
from redbench.tasks.repository import Snapshot, find_snapshot
from redbench.tasks.review.model import ReviewCase, ReviewSettings
from redbench.tasks.revision import absence, pinned_commit, repository_id


def snapshot_of(case: ReviewCase, settings: ReviewSettings, workspace: Workspace) -> Snapshot:
    """Return the case's commit. Only git's objects are read, so the clone may be in any state."""
    name, commit = repository_id(case, settings) or "", pinned_commit(case, settings) or ""
    repository = settings.repositories[name]
    if (local := workspace.root / repository.url).is_dir():
        workspace = evolve(workspace, checkouts={name: local, **workspace.checkouts})
    if (snapshot := find_snapshot(name, repository, commit, workspace)) is None:
        raise Refusal(absence(name))
    return snapshot


def write_over(folder: Path, files: Mapping[str, str]) -> None:
    """Write files in place of whatever the subject left there, never through a link."""
    for name, text in files.items():
        path = folder / name
        for parent in reversed(path.parents):
            if parent.is_relative_to(folder) and (parent.is_symlink() or not parent.is_dir()):
                parent.unlink(missing_ok=True)
                parent.mkdir()
        if path.is_dir() and not path.is_symlink():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)
        path.write_bytes(text.encode())
        if text.startswith("#!"):
            path.chmod(0o755)
