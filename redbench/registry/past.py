"""What git's history holds of a registry. Plumbing commands keep the user's git config out."""

import re
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from redbench.records.git import git, git_bytes

# A partial clone would fetch what it lacks.
_OFFLINE = ("-c", "protocol.allow=never")
_COMMIT_OR_CHANGE = re.compile(r":\d+ \d+ (\w+) (\w+) ([A-Z])\0([^\0]*)\0|(\w+)[\0\n]")


class Change(NamedTuple):
    commit: str
    status: str  # A for added, D for deleted, M or T for changed
    path: str  # from the registry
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


def listed(root: Path, *arguments: str) -> list[str]:
    """Return the paths that a git command prints with -z."""
    return (git(root, *_OFFLINE, *arguments) or "").split("\0")[:-1]
