"""Cached environments for `requires`, built with uv."""

import asyncio
import json
import os
import platform
import re
import shutil
import sys
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from redbench.records.cache import cache_folder
from redbench.records.digest import digest
from redbench.records.writing import locked, replace_file
from redbench.subjects.replies import Fault
from redbench.subjects.supervisor import Supervisor

_BUILD_TIMEOUT_S = 3600
_OLDEST = (3, 9)
_WRONG_PYTHON = re.compile(r"Python\s*(version|ABI|implementation|[<>=])|requires-python", re.I)


async def environment(
    requires: Sequence[str], base: Path | None, root: Path, supervisor: Supervisor
) -> Path:
    """Return the folder of an environment with these packages, or raise a Fault.

    Without a `base` interpreter it takes this one, or else the newest that the packages accept.
    """
    # A folder is installed as editable, or the cache would go on serving its old source.
    wanted = sorted(
        f"--editable={os.path.normpath(root / entry)}" if entry[0] in "./" else entry
        for entry in requires
    )
    key = digest([wanted, str(base or sys.version_info[:2]), sys.platform, platform.machine()])
    folder = cache_folder() / "environments" / key[:24]
    folder.parent.mkdir(parents=True, exist_ok=True)
    (lock := folder.with_suffix(".lock")).touch()
    with ExitStack() as held:
        while True:
            try:
                held.enter_context(locked(lock, wait=False))
                break
            except BlockingIOError:  # another run, or another arm, is building it
                await asyncio.sleep(0.05)
        ready = folder / "redbench-requires.txt"
        if not (ready.exists() and (folder / "bin/python").exists()):
            await _build(folder, wanted, base, _Uv(root, supervisor))
            replace_file(ready, "\n".join(wanted).encode())
    return folder


class _Uv:
    def __init__(self, root: Path, supervisor: Supervisor) -> None:
        self._root, self._supervisor = root, supervisor

    async def __call__(self, *arguments: str, **env: str) -> bytes:
        from uv import find_uv_bin

        argv = [find_uv_bin(), "--quiet", "--color=never", *arguments]
        done = await self._supervisor.run(
            argv, cwd=self._root, env=os.environ | env, timeout_s=_BUILD_TIMEOUT_S
        )
        if done.exit:
            raise Fault("requires", done.stderr.decode(errors="replace") or "uv did not finish")
        return done.stdout


async def _build(folder: Path, wanted: list[str], base: Path | None, uv: _Uv) -> None:
    faults = []
    async for python in _interpreters(base, uv):
        shutil.rmtree(folder, ignore_errors=True)
        try:
            await uv("venv", "--no-project", "--python", python, str(folder))
            await uv("pip", "install", "--python", str(folder / "bin/python"), *wanted)
        except Fault as fault:
            faults.append(fault)
            if not _WRONG_PYTHON.search(fault.message):
                break
        else:
            return
    shutil.rmtree(folder, ignore_errors=True)
    raise faults[0]


async def _interpreters(base: Path | None, uv: _Uv) -> AsyncIterator[str]:
    yield str(base or sys.executable)
    if base:
        return
    # pyenv's shims are slow to ask, and hide the versions that are not selected.
    search = os.pathsep.join(part for part in os.get_exec_path() if not part.endswith("/shims"))
    listed = json.loads(
        await uv("python", "list", "--only-installed", "--output-format=json", PATH=search)
    )
    found = [(row["version"], row["path"]) for row in listed if row["implementation"] == "cpython"]
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    found += [(path.parts[-3], str(path)) for path in pyenv.glob("versions/*/bin/python")]
    releases = [
        (tuple(map(int, version.split("."))), path)
        for version, path in found
        if re.fullmatch(r"\d+\.\d+\.\d+", version)
    ]
    by_minor = {version[:2]: path for version, path in sorted(releases)}
    for minor in sorted(by_minor, reverse=True):
        if minor >= _OLDEST and minor != sys.version_info[:2]:
            yield by_minor[minor]
