"""Sealing a suite's cases with age, and opening them again."""

import base64
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import orjson
from attrs import frozen

from redbench.records.convert import dump
from redbench.records.errors import InputError, Refusal
from redbench.records.git import git
from redbench.records.reading import read_text, shown
from redbench.records.writing import replace_file
from redbench.registry.layout import SUITE_FILE, files_under
from redbench.registry.manifest import Terms
from redbench.registry.suite import Entry

SEALED_FILE = "cases.age"
KEY_VARIABLE = "REDBENCH_KEY_FILE"


@frozen(repr=False)
class Opened:
    """What a sealed file holds."""

    cases: list[dict[str, Any]]  # as JSONL lines, so that a run needs nothing on disk
    files: dict[str, bytes]  # as the user wrote them


def is_sealed(folder: Path, terms: Terms) -> bool:
    return terms.seal is not None and (folder / SEALED_FILE).is_file()


def secret_files(folder: Path, pinned: Iterable[str]) -> dict[str, Path]:
    """Return what a seal hides: all but suite.toml and what the task pins, such as a corpus."""
    public = {SUITE_FILE, SEALED_FILE, *(Path(name).as_posix() for name in pinned)}
    return {
        name: path
        for name, path in files_under(folder).items()
        if name not in public and public.isdisjoint(map(str, Path(name).parents))
    }


def in_git(folder: Path, names: Iterable[str]) -> bool:
    """Return whether the index or any commit has ever held one of these files."""
    committed = git(
        folder, "log", "--all", "--full-history", "--name-only", "--no-renames", "--relative",
        "--root", "-z", "--format=", "--", ".",
    )  # fmt: skip
    known = f"{committed or ''}\0{git(folder, 'ls-files', '-z') or ''}"
    return not set(names).isdisjoint(known.split("\0"))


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
