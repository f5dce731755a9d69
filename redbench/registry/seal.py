"""Sealing a suite's cases with age, and opening them again."""

import base64
import json
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import orjson
from attrs import frozen

from redbench.records.convert import dump
from redbench.records.errors import InputError, Refusal
from redbench.records.git import blobs, changes, git_paths
from redbench.records.reading import read_text, shown
from redbench.records.writing import replace_file
from redbench.registry.layout import SUITE_FILE, TOOLS_OWN, files_under
from redbench.registry.manifest import Terms
from redbench.registry.suite import Entry

SEALED_FILE = "cases.age"
KEY_VARIABLE = "REDBENCH_KEY_FILE"
_SAMPLED = 20
_TELLING_CHARS = 20  # a shorter text could be part of any other
_READ_AT_ONCE = 64


@frozen(repr=False)
class Opened:
    """What a sealed file holds."""

    cases: list[dict[str, Any]]  # as JSONL lines, so that a run needs nothing on disk
    files: dict[str, bytes]  # as the user wrote them


def is_sealed(folder: Path, terms: Terms) -> bool:
    return terms.seal is not None and (folder / SEALED_FILE).is_file()


def secret_files(folder: Path, pinned: Iterable[str]) -> dict[str, Path]:
    """Return what a seal hides: all but suite.toml and what the task pins, such as a corpus."""
    files = files_under(folder)
    return {name: files[name] for name in _secret(files, pinned)}


def secret_files_in_git(folder: Path, pinned: Iterable[str]) -> bool:
    """Return whether the index or any commit has ever held a file that the seal hides."""
    committed = [change.path for change in changes(folder, "--all", ".") or ()]
    return any(_secret([*committed, *git_paths(folder, "ls-files", "-z")], pinned))


def cases_in_git(folder: Path, texts: Sequence[str]) -> bool:
    """Return whether git has these cases under another suite, as a draft from before a split."""
    sample = [text for text in texts if len(text) >= _TELLING_CHARS]
    sample = sample[:: len(sample) // _SAMPLED + 1]
    spellings = {
        spelt.encode()
        for text in sample
        for spelt in (text, json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1])
    }
    written = (c for c in changes(folder.parent, "--all", ".") or () if c.status != "D")
    ids = sorted({change.new for change in written if change.path.endswith((".jsonl", ".toml"))})
    return any(
        spelt in content
        for start in range(0, len(ids), _READ_AT_ONCE)
        for content in blobs(folder, ids[start : start + _READ_AT_ONCE]).values()
        for spelt in spellings
    )


def _secret(names: Iterable[str], pinned: Iterable[str]) -> Iterator[str]:
    public = {SUITE_FILE, SEALED_FILE, *(Path(name).as_posix() for name in pinned)}
    for name in names:
        if not TOOLS_OWN.search(name) and public.isdisjoint(map(str, (name, *Path(name).parents))):
            yield name


def encrypt(entries: Iterable[Entry], files: dict[str, Path], recipient: str) -> bytes:
    age = _age()
    kind = age.ssh if recipient.startswith("ssh-") else age.x25519
    try:
        reader = kind.Recipient.from_str(recipient)
    except age.RecipientError:
        raise InputError("--seal: expected a public key, age1... or ssh-ed25519 ...") from None
    content = {
        "cases": [{"id": entry.id, **dump(entry.case)} for entry in entries],
        "files": {
            name: base64.b64encode(path.read_bytes()).decode() for name, path in files.items()
        },
    }
    return bytes(age.encrypt(orjson.dumps(content), [reader]))


def has_key(key: Path | None) -> bool:
    return key is not None or bool(os.environ.get(KEY_VARIABLE))


def decrypt(sealed: bytes, key: Path | None, suite: str) -> Opened:
    if not has_key(key):
        raise Refusal(f"{suite}: the seal needs its private key; give --key FILE or {KEY_VARIABLE}")
    key = key or Path(os.environ[KEY_VARIABLE])
    age = _age()
    try:
        content = orjson.loads(age.decrypt(sealed, _identities(key)))
    except (age.DecryptError, OSError):
        raise Refusal(f"{shown(key)} does not open {suite}; give the recipient's key") from None
    files = {name: base64.b64decode(data) for name, data in content["files"].items()}
    if any(Path(name).is_absolute() or ".." in Path(name).parts for name in files):
        raise Refusal(f"{suite}: the sealed file names a path outside the suite; retire it")
    return Opened(content["cases"], files)


def open_seal(folder: Path, key: Path | None) -> Opened:
    return decrypt((folder / SEALED_FILE).read_bytes(), key, folder.name)


def remove_plain_text(folder: Path, opened: Opened) -> None:
    """Remove each file of which the sealed file has shown that it holds an exact copy."""
    present = files_under(folder)
    copied = [name for name, path in present.items() if path.read_bytes() == opened.files.get(name)]
    for name in copied:
        present[name].unlink()


def unseal(folder: Path, opened: Opened) -> None:
    """Write the plain text back. The sealed file goes last, so a kill loses nothing."""
    for name, data in opened.files.items():
        replace_file(folder / name, data)
    (folder / SEALED_FILE).unlink(missing_ok=True)


def _identities(key: Path) -> list[Any]:
    age, text = _age(), read_text(key)
    lines = [line.strip() for line in text.splitlines()]
    try:
        if "PRIVATE KEY-----" in text:
            return [age.ssh.Identity.from_buffer(text.encode())]
        if secrets := [line for line in lines if line.startswith("AGE-SECRET-KEY-")]:
            return list(map(age.x25519.Identity.from_str, secrets))
    except age.IdentityError:
        pass  # its message could quote the key
    raise InputError(f"{shown(key)}: expected an age or SSH private key without a passphrase")


def _age() -> Any:
    try:
        import pyrage
    except ImportError:
        raise InputError("sealed suites need pyrage; install redbench[seal]") from None
    return pyrage
