"""A manifest: the terms on which a suite was frozen, and what has become of it."""

from collections.abc import Mapping
from pathlib import Path

import tomli_w
from attrs import Factory, fields_dict, frozen

from redbench.records.digest import canonical, digest, digest_bytes
from redbench.records.errors import InputError, Refusal
from redbench.records.profile import dump_record, parse_record, profile
from redbench.records.reading import open_text, parse_toml, read_toml, shown
from redbench.records.writing import replace_file
from redbench.registry.suite import Partition, SuiteSpec


@frozen
class Seal:
    recipient: str
    digest: str  # of the encrypted file
    plain_text_in_git: bool = False  # git had the cases before they were sealed


@frozen(kw_only=True)
class Terms:
    """All that the frozen digest covers."""

    suite: str
    partition: Partition
    target_version: str | None = None
    scorer_version: int
    case_count: int
    cases_digest: str
    near_duplicates: int = 0  # cases that the user accepted although they resemble others
    spec: SuiteSpec
    files: dict[str, str] = Factory(dict)  # what the task pinned beside the cases
    seal: Seal | None = None


@frozen(kw_only=True)
class FirstObservation:
    at: str
    frozen_digest: str
    subjects: dict[str, str]  # identity digests by name
    result: str  # the run's folder
    run_digest: str
    resumed: int = 0
    finished_at: str | None = None
    passed: dict[str, bool] = Factory(dict)


@frozen
class Retirement:
    at: str
    reason: str


@profile("redbench-manifest/1")
@frozen(kw_only=True)
class Manifest(Terms):
    digest: str
    revision: int
    frozen_at: str
    event: str  # the suite's latest ledger event, so that its loss shows
    first_observation: FirstObservation | None = None
    retired: Retirement | None = None
    cases: dict[str, str] = Factory(dict)  # digests by id; last, so that the head reads alone

    @property
    def terms(self) -> Terms:
        return Terms(**{name: getattr(self, name) for name in fields_dict(Terms)})


def new_manifest(
    terms: Terms, cases: dict[str, str], *, revision: int, at: str, event: str
) -> Manifest:
    given = {name: getattr(terms, name) for name in fields_dict(Terms)}
    return Manifest(
        **given, digest=digest(terms), revision=revision, frozen_at=at, event=event, cases=cases
    )


def digest_cases(cases: Mapping[str, str]) -> str:
    return digest_bytes(canonical(cases))


def read_manifest(path: Path, *, cases: bool = True) -> Manifest:
    """Read a manifest, or only its head, which leaves `cases` empty."""
    try:
        data = read_toml(path) if cases else parse_toml(_head(path), shown(path))
        return parse_record(Manifest, data, shown(path))
    except InputError as error:
        raise Refusal(
            *error.problems,
            f"{shown(path)}: the manifest is damaged; restore it from git, or freeze the suite"
            " again as development, after retiring it if it was held out",
        ) from None


def read_manifest_if_sound(path: Path, *, cases: bool = True) -> Manifest | None:
    try:
        return read_manifest(path, cases=cases)
    except Refusal:
        return None


def write_manifest(path: Path, manifest: Manifest) -> None:
    body = tomli_w.dumps(dump_record(manifest))
    replace_file(path, f"# Written by redbench. Commit it; do not edit it.\n{body}".encode())


def _head(path: Path) -> str:
    lines = []
    with open_text(path) as file:
        for line in file:
            if line == "[cases]\n":
                break
            lines.append(line)
    return "".join(lines)
