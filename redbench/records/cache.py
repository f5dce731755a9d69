"""Folders outside the registry: for what can be fetched or built again, and for scratch work."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from redbench.records.writing import locked


def cache_folder() -> Path:
    if chosen := os.environ.get("REDBENCH_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "redbench"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yield an empty folder that is removed afterwards, or by the next caller after a kill -9.

    It is on the cache's disk, because the system's temporary folder may be memory.
    """
    parent = cache_folder() / "scratch"
    parent.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        with locked(parent):
            for abandoned in parent.iterdir():
                with suppress(OSError), locked(abandoned, wait=False):
                    shutil.rmtree(abandoned)
            folder = Path(
                stack.enter_context(
                    tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True)
                )
            )
            stack.enter_context(locked(folder))
        yield folder
