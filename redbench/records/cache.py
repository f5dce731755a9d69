"""The folder for what can be fetched or built again."""

import os
from pathlib import Path


def cache_folder() -> Path:
    if chosen := os.environ.get("REDBENCH_CACHE"):
        return Path(chosen).absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "redbench"
