"""Asking git about a folder."""

import os
import subprocess
from pathlib import Path

# A hook exports these, and they would point every call at the hook's own repository.
_HOOK_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_PREFIX")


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
