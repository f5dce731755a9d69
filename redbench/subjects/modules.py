"""Content keys for the modules that a worker loaded: versions if installed, or else digests."""

import os
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from redbench.subjects.identity import content_digest

_SITE = re.compile(r"(.*/(?:site|dist)-packages)/(.*)")
_METADATA = re.compile(r"([^-]+)-([^-]+).*\.(?:dist|egg)-info")
# What tasks share, but not the classes through which redbench calls them.
_SHAPING = r"redbench\.endpoint\.unwrap|redbench\.tasks\.(?!bench\b|task\b)[\w.]+"


class Site:
    """One folder of installed packages."""

    def __init__(self, folder: str) -> None:
        self.versions: dict[str, str] = {}  # by content key
        self._metadata: dict[str, Path] = {}
        self._owners: dict[str, str | None] = {}
        for entry in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            if found := _METADATA.fullmatch(entry):
                key, metadata = _package_key(found[1]), Path(folder, entry)
                # What came from a folder or a git URL can change and keep its version.
                if not (metadata / "direct_url.json").exists():
                    self.versions[key], self._metadata[key] = found[2], metadata

    def owner(self, file: str) -> str | None:
        """Return the key of the package that installed a file, given from this folder."""
        place = os.path.dirname(file) or file
        if place not in self._owners:
            top = re.split("[/.]", file)[0]
            namesake = _package_key(top)
            if namesake in self.versions and _lists(self._listing(namesake), file, top):
                self._owners[place] = namesake
            else:
                owners = (key for key, text in self._listings.items() if _lists(text, file, top))
                self._owners[place] = next(owners, None)
        return self._owners[place]

    @cached_property
    def _listings(self) -> dict[str, str]:
        return {key: self._listing(key) for key in self.versions}

    def _listing(self, key: str) -> str:
        for name in ("RECORD", "top_level.txt"):
            with suppress(OSError):
                return "\n" + (self._metadata[key] / name).read_text("utf-8", "replace")
        return ""


class Modules:
    """Turns workers' lists of modules into content."""

    def __init__(self, root: Path) -> None:
        self._root = os.path.realpath(root)
        self._sites: dict[str, Site] = {}

    def site(self, folder: str) -> Site:
        if folder not in self._sites:
            self._sites[folder] = Site(folder)
        return self._sites[folder]

    def content(self, modules: Iterable[Sequence[Any]]) -> dict[str, str]:
        content = {}
        for name, file, digest, found_by_name in modules:
            if name == "redbench_builtin":  # counted under its real name
                continue
            installed = _SITE.fullmatch(file)
            if name.partition(".")[0] == "redbench":  # the same from a wheel and a checkout
                key = f"module:{name}"
            elif installed and (owner := self.site(installed[1]).owner(installed[2])):
                content[owner] = self.site(installed[1]).versions[owner]
                continue
            else:
                folder = os.path.realpath(os.path.dirname(file))
                path = os.path.relpath(os.path.join(folder, os.path.basename(file)), self._root)
                by_name = installed or (found_by_name and path.startswith("../"))
                key = f"module:{name}" if by_name else f"file:{path}"
            content[key] = digest or content_digest(Path(file))
        return content


def module_file(name: str) -> Path:
    spec = find_spec(name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(name)
    return Path(spec.origin)


def sources_beside(name: str) -> dict[str, str]:
    """Return the content of a module, and of those that it imports to shape its answers."""
    package = re.escape(name.rpartition(".")[0] or name)
    pattern = rf"^\s*(?:from|import) ({package}\.[\w.]+|{_SHAPING})"
    content: dict[str, str] = {}
    waiting = [name]
    while waiting:
        if (key := f"module:{(name := waiting.pop())}") not in content:
            content[key] = content_digest(file := module_file(name))
            waiting += re.findall(pattern, file.read_text("utf-8"), re.MULTILINE)
    return content


def _package_key(name: str) -> str:
    return "package:" + re.sub(r"[-_.]+", "-", name).lower()


def _lists(listing: str, file: str, top: str) -> bool:
    return f"\n{file}," in listing or f"\n{top}\n" in listing
