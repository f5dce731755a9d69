"""What redbench needs from a frozen corpus, and the two kinds that a suite can hold."""

import os
import shutil
from collections.abc import Collection, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

import orjson

from redbench.records.errors import InputError
from redbench.records.reading import read_json_lines, shown

_LITTER = {".git", "__pycache__", ".DS_Store"}


class Corpus(Protocol):
    @property
    def names(self) -> Collection[str]:
        """The paths of its files, or the ids of its documents."""

    def read(self, name: str) -> bytes: ...

    def copy(self, folder: Path) -> Path:
        """Write a copy into an empty folder, and return the path to give to a subject."""


class Folder:
    """Each file is a document, named by its path."""

    def __init__(self, root: Path) -> None:
        self.root = root

    @cached_property
    def names(self) -> Collection[str]:
        names = []
        for parent, folders, files in os.walk(self.root):
            folders[:] = set(folders) - _LITTER
            for name in {*folders, *files} - _LITTER:
                path = Path(parent, name)
                if path.is_symlink() or not (path.is_file() or path.is_dir()):
                    raise InputError(f"{shown(path)}: not a plain file; put a copy in its place")
                if path.is_file():
                    names.append(path.relative_to(self.root).as_posix())
        if not names:
            raise InputError(f"{shown(self.root)}: no files there; check corpus.path in suite.toml")
        return dict.fromkeys(sorted(names))

    def read(self, name: str) -> bytes:
        return (self.root / name).read_bytes()

    def copy(self, folder: Path) -> Path:
        for name in self.names:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(self.root / name, folder / name)
        return folder


class Documents:
    """Each line of a JSONL file is a document."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @cached_property
    def names(self) -> Collection[str]:
        return {document["id"] for document in read_documents(self.path)}

    @cached_property
    def _texts(self) -> dict[str, str]:
        return {document["id"]: document["text"] for document in read_documents(self.path)}

    def read(self, name: str) -> bytes:
        return self._texts[name].encode()

    def copy(self, folder: Path) -> Path:
        with (folder / "documents.jsonl").open("wb") as file:
            file.writelines(map(document_line, read_documents(self.path)))
        return folder / "documents.jsonl"


def document_line(document: dict[str, Any]) -> bytes:
    return orjson.dumps(document, option=orjson.OPT_APPEND_NEWLINE)


def read_documents(path: Path) -> Iterator[dict[str, Any]]:
    """Yield each line with `id`, `title` and `text` as text. BEIR's `_id` is read as `id`."""
    seen = set()
    for number, line in read_json_lines(path):
        if not isinstance(line, dict):
            raise InputError(f"{shown(path)}:{number}: expected an object with id and text")
        name = line.pop("_id", line.get("id"))
        line |= {"id": str(name), "title": line.get("title") or ""}
        if type(name) not in (str, int) or name == "":
            raise InputError(f"{shown(path)}:{number}: id: missing; give each line an id")
        if line["id"] in seen:
            raise InputError(f"{shown(path)}:{number}: id: {name!r} is used twice; keep one line")
        for field in ("title", "text"):
            if type(line.get(field)) is not str:
                raise InputError(f"{shown(path)}:{number}: {field}: expected text in quotes")
        seen.add(line["id"])
        yield line
    if not seen:
        raise InputError(f"{shown(path)}: empty; write one JSON object on each line")
