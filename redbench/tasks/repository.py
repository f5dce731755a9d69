"""A git repository at one commit, read from git's objects and never from a working tree."""

from collections.abc import Collection
from functools import cached_property
from pathlib import Path

from redbench.records.digest import digest_bytes
from redbench.records.errors import Refusal
from redbench.records.git import git, git_bytes
from redbench.records.reading import shown
from redbench.records.writing import locked
from redbench.tasks.bench import Workspace
from redbench.tasks.revision import Repository

_FETCH = ("fetch", "--quiet", "--depth=1", "--no-tags", "--no-write-fetch-head", "--no-auto-gc")
# The user's own git settings must not change the files, or run anything.
_AS_COMMITTED = (
    *("-c", "core.autocrlf=false", "-c", "core.hooksPath=/dev/null"),
    *("-c", "filter.lfs.process=", "-c", "filter.lfs.smudge=", "-c", "filter.lfs.required=false"),
)


class Snapshot:
    def __init__(self, clone: Path, commit: str) -> None:
        self.clone = clone
        self.commit = commit

    @cached_property
    def names(self) -> Collection[str]:
        listing = self._git(self.clone, "ls-tree", "-r", "-z", "--full-tree", self.commit)
        entries = (entry.partition("\t") for entry in listing.decode(errors="replace").split("\0"))
        return {path for about, _, path in entries if " blob " in about}

    def read(self, name: str) -> bytes:
        return self._git(self.clone, "cat-file", "blob", f"{self.commit}:{name}")

    def copy(self, folder: Path) -> Path:
        """Write a repository of this one commit, with no remote and no way to later work."""
        self._git(folder, *_init(self.commit))
        self._git(folder, "-c", "protocol.version=2", *_FETCH, "--", str(self.clone), self.commit)
        self._git(folder, *_AS_COMMITTED, "checkout", "--quiet", "--detach", self.commit)
        return folder

    def _git(self, folder: Path, *arguments: str) -> bytes:
        output = git_bytes(folder, *arguments)
        if output is None:
            raise Refusal(
                f"{shown(self.clone)}: git cannot read or copy commit {self.commit[:12]};"
                " check that the clone is complete and that the disk has room"
            )
        return output


def find_snapshot(
    name: str, repository: Repository, commit: str, workspace: Workspace
) -> Snapshot | None:
    """Return the commit from the user's clone or from the cache, or None if it is not here."""
    if name in workspace.checkouts:
        clone = workspace.checkouts[name].absolute()
        if not _has(clone, commit):
            mend = f"run `git fetch origin {commit}` there"
            raise Refusal(f"--checkout {name}: {shown(clone)} lacks commit {commit[:12]}; {mend}")
        return Snapshot(Path(git(clone, "rev-parse", "--absolute-git-dir") or clone), commit)
    cached = workspace.cache / "repositories" / digest_bytes(repository.url.encode())[:32]
    if workspace.prepare and not _has(cached, commit):
        local = workspace.root / repository.url
        _fetch(cached, str(local.absolute()) if local.is_dir() else repository.url, commit)
        if not _has(cached, commit):
            raise Refusal(
                f"repository {name}: git cannot fetch commit {commit[:12]} from its url;"
                f" check both in suite.toml, or give a clone with --checkout {name}=PATH"
            )
    return Snapshot(cached, commit) if _has(cached, commit) else None


def check_checkout(name: str, repository: Repository, clone: Path) -> None:
    """Refuse a clone that is not what the suite pins."""
    where = f"--checkout {name}: {shown(clone)}"
    head = git(clone, "rev-parse", "HEAD")
    if head is None:
        raise Refusal(f"{where} is not a git clone; check the path")
    if repository.commit not in (None, head):
        raise Refusal(
            f"{where} is at commit {head[:12]}, not the pinned one;"
            f" run `git checkout {repository.commit}` there"
        )
    if git(clone, "status", "--porcelain", "--untracked-files=no"):
        raise Refusal(f"{where} is dirty: it has uncommitted changes; stash them")


def _has(clone: Path, commit: str) -> bool:
    return clone.is_dir() and git(clone, "cat-file", "-e", f"{commit}^{{commit}}") is not None


def _init(commit: str) -> tuple[str, ...]:
    hash_name = "sha1" if len(commit) == 40 else "sha256"
    return "init", "--quiet", "--template=", f"--object-format={hash_name}"


def _fetch(cached: Path, url: str, commit: str) -> None:
    cached.mkdir(parents=True, exist_ok=True)
    with locked(cached):
        if git(cached, *_init(commit)) is not None:
            git(cached, *_FETCH, "--", url, f"{commit}:refs/pins/{commit}")
