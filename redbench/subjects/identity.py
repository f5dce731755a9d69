"""What a subject is, as far as its config tells: fit to be committed, and equal in every clone."""

import glob
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from attrs import evolve

from redbench.records.convert import dump
from redbench.records.digest import digest, digest_file
from redbench.records.errors import InputError
from redbench.records.reading import shown
from redbench.records.text import scrub
from redbench.subjects.config import Subject
from redbench.subjects.functions import function_name
from redbench.subjects.scripts import module_files, with_imports
from redbench.subjects.variables import (
    declared_environment,
    secrets_of,
    variable_digests,
)

# Fields that cannot hold anything private, even if a word in them is the host's name.
_NAMES = {"task", "python", "builtin", "version", "answers_format", "cache", "cache_env"}


def described(subject: Subject, root: Path) -> dict[str, Any]:
    """Return the config as plain data without absolute paths, host names, URLs or secrets."""
    secrets = secrets_of(subject, root)

    def public(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: public(item) for key, item in value.items()}
        if isinstance(value, list):
            return [public(item) for item in value]
        if not isinstance(value, str):
            return value
        for secret in secrets:
            value = value.replace(secret, "<secret>")
        value = "." if value == str(root) else value.replace(f"{root}/", "")
        hidden = scrub(value, root)
        return value if hidden == value else f"{hidden} #{digest(value)[:12]}"

    def counted_by_content(word: str) -> str:
        return _label(word, root) if os.path.isabs(word) and os.path.exists(word) else word

    plain: dict[str, Any] = dump(evolve(subject, endpoint=None))
    if callable(subject.python):
        plain["python"] = function_name(subject.python)
    for field in plain.keys() & {"interpreter", "answers"}:
        plain[field] = counted_by_content(plain[field])
    for field in plain.keys() & {"files", "training"}:
        plain[field] = [counted_by_content(entry) for entry in plain[field]]
    if subject.command:
        plain["command"] = [
            counted_by_content(word) if os.path.isfile(word) else word for word in subject.command
        ]
    plain |= {field: public(plain[field]) for field in plain.keys() - _NAMES}
    if subject.env:
        plain["env"] = sorted(subject.variables())  # the content has the values' digests
    if subject.endpoint:
        plain["endpoint"] = subject.endpoint.described()
    return plain


def declared_content(subject: Subject, root: Path) -> dict[str, str]:
    """Return the content that is known without running anything. What is missing is left out."""
    content = {f"env:{name}": value for name, value in variable_digests(subject, root).items()}
    for entry in (*subject.files, *subject.training):
        if (found := list(_matches(entry, root))) != [root / entry] and found:
            # The names count too, or a file that was added later would go unnoticed.
            names = sorted(_label(path, root) for path in found)
            content[f"files:{_label(entry, root)}"] = digest(names)
    for path in declared_files(subject, root):
        key, value = f"file:{_label(path, root)}", content_digest(path)
        while content.setdefault(key, value) != value:  # namesakes outside the registry
            key += "+"
    if subject.command and (program := find_program(subject.command[0], subject, root)):
        content[f"executable:{program.name}"] = content_digest(program)
    return content


def declared_files(subject: Subject, root: Path) -> list[Path]:
    """Return the files of `files`, `training` and `answers`, and those in the command line."""
    paths = [
        path for entry in (*subject.files, *subject.training) for path in _matches(entry, root)
    ]
    argv = subject.command or ()
    for position, word in enumerate(argv):
        if (path := named_file(word, root)) and path.suffix == ".py":
            paths += with_imports(path, path.parent)
        elif path and position:
            paths.append(path)
        elif argv[position - 1] == "-m" and word.replace(".", "_").isidentifier():
            for module in module_files([*word.split("."), "__main__"], root):
                paths += with_imports(module, root)
    if subject.answers:
        paths += _files_at(root / subject.answers, root)
    return list(dict.fromkeys(paths))


def missing(subject: Subject, root: Path) -> Iterator[str]:
    """Yield "field: fault; mend" for what the config names and this machine lacks."""
    for name in subject.variables().keys() - declared_environment(subject, root).keys():
        yield f"env: {name} is not set; set it, or remove it from env"
    for field in ("files", "training"):
        for entry in getattr(subject, field):
            if not any(_matches(entry, root)):
                yield f"{field}: no file matches {entry!r}; paths start at the registry's folder"
    if subject.answers is not None and not (root / subject.answers).exists():
        yield f"answers: there is no {subject.answers!r}; paths start at the registry's folder"
    command = subject.command[0] if subject.command else None
    for field, word in (("command", command), ("interpreter", subject.interpreter)):
        if word is None or find_program(word, subject, root):
            continue
        if not os.path.isfile(root / word):
            mend = "put each argument in a string of its own" if " " in word else "check the path"
            yield f"{field}: there is no program {word!r}; {mend}"
        elif "/" in word:
            yield f"{field}: {word!r} is not executable; run chmod +x on it"
        else:
            yield f'{field}: {word!r} is not on PATH; write "./{word}"'


def find_program(word: str, subject: Subject, root: Path) -> Path | None:
    """Return the program that a path from the registry, or a name on the subject's PATH, means."""
    word = os.path.expanduser(word.replace("{root}", str(root)))
    search = declared_environment(subject, root).get("PATH", os.environ.get("PATH", os.defpath))
    folders = os.pathsep.join(str(root / folder) for folder in search.split(os.pathsep))
    found = shutil.which(root / word if "/" in word else word, path=folders)
    return Path(found) if found else None


def named_file(word: str, root: Path) -> Path | None:
    """Return the file that an argument such as `rules.toml` or `--rules=rules.toml` names."""
    name = word.partition("=")[2] if word.startswith("-") else word
    path = root / name.replace("{root}", str(root))
    return path if os.path.isfile(path) and not path.is_relative_to("/dev") else None


def content_digest(path: Path) -> str:
    try:
        return digest_file(path)
    except OSError as error:
        reason = f"cannot be read ({error.strerror}), and is part of a subject"
        raise InputError(f"{shown(path)}: {reason}; check its permissions") from None


def _label(path: str | Path, root: Path) -> str:
    """Return a path from the registry, or only the name of one that was given from elsewhere."""
    if (root / path).is_relative_to(root):
        return os.path.relpath(root / path, root)
    return f".../{Path(path).name}"


def expanded(entry: str, root: Path) -> list[str]:
    """Return the files and folders that an entry of `files` or `training` names."""
    entry = os.path.expanduser(entry)
    literal = os.path.exists(root / entry)
    return [entry] if literal else sorted(glob.glob(entry, root_dir=root, recursive=True))


def _matches(entry: str, root: Path) -> Iterator[Path]:
    for name in expanded(entry, root):
        if "__pycache__" not in name:
            yield from _files_at(root / name, root)


def _files_at(path: Path, root: Path) -> Iterator[Path]:
    """Yield a file, or a folder's files without hidden ones, bytecode and redbench's results."""
    if path.is_file():
        yield path
    elif path.is_dir() and path != root / "results":
        for inner in sorted(path.iterdir()):
            loops = inner.is_symlink() and path.resolve().is_relative_to(inner.resolve())
            if not (inner.name.startswith(".") or inner.name == "__pycache__" or loops):
                yield from _files_at(inner, root)
