"""Asking git about a folder and its history. Plumbing commands keep the user's config out."""

import os
import re
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

# A hook exports these, and they would point every call at the hook's own repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")
# A partial clone would fetch what it lacks.
_OFFLINE = ("-c", "protocol.allow=never")
_COMMIT_OR_CHANGE = re.compile(r":\d+ \d+ (\w+) (\w+) ([A-Z])\0([^\0]*)\0|(\w+)[\0\n]")


def git_bytes(folder: Path, *arguments: str, stdin: bytes = b"") -> bytes | None:
    """Return git's output, or None if it fails, is not installed, or finds no repository."""
    env = {name: value for name, value in os.environ.items() if name not in _HOOK_VARIABLES}
    argv = ["git", "--no-optional-locks", "-C", str(folder), *arguments]
    try:
        return subprocess.run(argv, input=stdin, env=env, capture_output=True, check=True).stdout
    except (OSError, subprocess.CalledProcessError):
        return None


def git(folder: Path, *arguments: str) -> str | None:
    """Return git's output as text without the last newline, or None."""
    output = git_bytes(folder, *arguments)
    return None if output is None else output.decode(errors="replace").removesuffix("\n")


class Change(NamedTuple):
    commit: str
    status: str  # A for added, D for deleted, M or T for changed
    path: str  # from the folder that was asked about
    old: str  # blob ids
    new: str


def changes(root: Path, revision: str, *paths: str) -> list[Change] | None:
    """Return what each commit did to these paths, oldest first, or None if git cannot tell.

    A merge is compared with each parent, since it can drop what only one of them has.
    """
    commits = git_bytes(root, *_OFFLINE, "rev-list", "--reverse", revision, "--")
    if commits is None:
        return None
    listing = git_bytes(
        root, *_OFFLINE, "diff-tree", "--stdin", "-m", "-r", "--root", "--raw", "-z",
        "--no-renames", "--relative", "--", *paths, stdin=commits,
    )  # fmt: skip
    if listing is None:
        return None
    found, commit = [], ""
    for old, new, status, path, head in _COMMIT_OR_CHANGE.findall(listing.decode(errors="replace")):
        commit = head or commit
        if status and old != new:
            found.append(Change(commit, status, path, old, new))
    return found


def blobs(root: Path, ids: Iterable[str]) -> dict[str, bytes]:
    """Return the content of those blobs that git has."""
    asked = "".join(f"{blob}\n" for blob in set(ids)).encode()
    output = asked and git_bytes(root, *_OFFLINE, "cat-file", "--batch", stdin=asked)
    found, start = {}, 0
    while output and start < len(output):
        end = output.index(b"\n", start)
        blob, *_, size = output[start:end].split()
        start = end + 1
        if size.isdigit():
            found[blob.decode()] = output[start : start + int(size)]
            start += int(size) + 1
    return found


def git_paths(root: Path, *arguments: str) -> list[str]:
    """Return the paths that a git command prints with -z."""
    return (git(root, *_OFFLINE, *arguments) or "").split("\0")[:-1]
