"""Cases from a git history: a commit's source hunks, with the tests that it touched as gold."""

import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any, NamedTuple

from redbench.records.errors import InputError
from redbench.records.git import git, git_bytes
from redbench.records.reading import shown
from redbench.records.text import counted
from redbench.tasks.ids import slug
from redbench.tasks.importing import Imported, ImportSource
from redbench.tasks.review.baselines import looks_like_evidence
from redbench.tasks.review.model import CITATION_LIMIT, ReviewCase, names

DEFAULT_CASES = 100
MAX_HUNKS = 20
MAX_PATCH_BYTES = 64 * 1024
_BATCH = 500
_FILE_MODES = {"000000", "100644", "100755"}  # absent, or a file: no link and no submodule
# Plumbing, with the few settings that it still reads fixed, so that any clone gives one patch.
_DIFF = (
    *("--literal-pathspecs", "-c", "core.quotePath=false", "-c", "diff.suppressBlankEmpty=false"),
    *("diff-tree", "-r", "--no-renames"),
)
_BLOB_IDS = re.compile(r"^index [0-9a-f]+\.\.[0-9a-f]+.*\n", re.MULTILINE)


class _Touched(NamedTuple):
    path: str
    existed: bool


class _Unfit(Exception):
    """Why a commit makes no case."""


def import_git(source: ImportSource) -> Imported:
    clone, wanted = source.path, DEFAULT_CASES if source.limit is None else source.limit
    if wanted < 1:
        raise InputError(f"--limit: expected 1 or more, found {wanted}")
    cases: dict[str, dict[str, Any]] = {}
    unfit: Counter[str] = Counter()
    for commit, parent, touched in _history(clone, source.revisions or "HEAD"):
        try:
            case = _case(clone, commit, parent, touched, source.gold)
            if cases.setdefault(case["patch"], case) is not case:
                raise _Unfit("repeating a later commit's patch")
        except _Unfit as reason:
            unfit[str(reason)] += 1
        if len(cases) == wanted:
            break
    notes = [f"Left out {counted(n, 'commit')} {reason}." for reason, n in unfit.most_common()]
    if not cases:
        mend = "name its tests with --gold GLOB, or fetch more history"
        raise InputError(f"{shown(clone)}: no commit makes a case; {mend}", *notes)
    if len(cases) == wanted:
        notes.append(f"Took the latest {wanted:,} that fit; --limit takes another number.")
    notes.append("For a paired trial, add a [registration] table to suite.toml before freezing.")
    url = os.path.relpath(clone.resolve(), source.root.resolve())
    repositories = {slug(clone.resolve().name): {"url": url if url[0] == "." else f"./{url}"}}
    return Imported(
        cases=list(reversed(cases.values())),
        notes=notes,
        settings={"max_failed_share": 0.05, "repositories": repositories},
    )


def _history(clone: Path, revisions: str) -> Iterator[tuple[str, str, list[_Touched]]]:
    """Yield each commit that has one parent, the latest first."""
    if git(clone, "rev-parse", "--show-prefix") != "" or git(clone, "rev-parse", "HEAD") is None:
        raise InputError(f"{shown(clone)}: expected the top folder of a git clone with commits")
    one_parent = ("--min-parents=1", "--max-parents=1", "--parents")
    listing = git(clone, "rev-list", *one_parent, "--end-of-options", revisions, "--")
    if listing is None:
        raise InputError(f"--revisions: git does not know {revisions!r}; write it like v1.0..main")
    pairs = [line.split() for line in listing.splitlines()]
    for start in range(0, len(pairs), _BATCH):
        parents = dict(pairs[start : start + _BATCH])
        for commit, touched in _touched(clone, list(parents)).items():
            yield commit, parents[commit], touched


def _touched(clone: Path, commits: Sequence[str]) -> dict[str, list[_Touched]]:
    raw = _read(clone, *_DIFF, "--stdin", "--raw", "-z", stdin="\n".join(commits).encode() + b"\n")
    found: dict[str, list[_Touched]] = {commit: [] for commit in commits}
    fields, commit = iter(os.fsdecode(raw).split("\0")), ""
    for field in fields:
        if not field.startswith(":"):
            commit = field
            continue
        (before, after, *_), path = field[1:].split(), next(fields)
        if {before, after} <= _FILE_MODES:
            found[commit].append(_Touched(path, before != "000000"))
    return found


def _case(
    clone: Path, commit: str, parent: str, touched: list[_Touched], globs: Sequence[str]
) -> dict[str, Any]:
    withheld = {file for file in touched if _is_gold(file.path, globs)}
    # A file that the commit added cannot be cited at its parent.
    gold = sorted(file.path for file in withheld if file.existed)
    shown_paths = [file.path for file in touched if file not in withheld]
    if not gold:
        raise _Unfit("touching no existing test or specification")
    too_large = _Unfit(
        f"with over {CITATION_LIMIT} gold files, {MAX_HUNKS} source files or hunks,"
        f" or {MAX_PATCH_BYTES >> 10} KiB"
    )
    if len(gold) > CITATION_LIMIT or len(shown_paths) > MAX_HUNKS:
        raise too_large
    options = ("--patch", "--unified=3", "--indent-heuristic")
    raw = _read(clone, *_DIFF, *options, parent, commit, "--", *shown_paths) if shown_paths else b""
    try:
        patch = _BLOB_IDS.sub("", raw.decode())
        "".join(gold).encode()
    except UnicodeError:
        raise _Unfit("with text that is not UTF-8") from None
    if not (hunks := ReviewCase(patch=patch).hunks):
        raise _Unfit("with no source hunk")
    if hunks > MAX_HUNKS or len(raw) > MAX_PATCH_BYTES:
        raise too_large
    if commit[:7] in patch or any(names(patch, path.rpartition("/")[2]) for path in gold):
        raise _Unfit("whose source hunks name a gold file")
    return {
        "id": commit[:12],
        "commit": parent,
        "outcome_commit": commit,
        "patch": patch,
        "evidence": gold,
    }


def _is_gold(path: str, globs: Sequence[str]) -> bool:
    return any(fnmatchcase(path, glob) for glob in globs) if globs else looks_like_evidence(path)


def _read(clone: Path, *arguments: str, stdin: bytes = b"") -> bytes:
    if (output := git_bytes(clone, *arguments, stdin=stdin)) is None:
        raise InputError(f"{shown(clone)}: git cannot read its history; use a complete clone")
    return output
