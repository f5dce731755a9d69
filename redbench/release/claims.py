"""Stored claims: each a folder with the record, its paragraph and the runs that it carries."""

import os
import re
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from attrs import evolve

from redbench.records.errors import InputError
from redbench.records.profile import read_record, write_record
from redbench.records.writing import new_folder, write_once
from redbench.registry.layout import Registry, find_registry
from redbench.release.record import Claim

CLAIM_FILE = "claim.json"
PARAGRAPH_FILE = "claim.md"
CARRIED = "development"


def claim_folders(registry: Registry) -> list[Path]:
    return sorted(path for path in registry.claims.glob("[!.]*") if path.is_dir())


def read_claim(folder: Path) -> Claim:
    return read_record(Claim, folder / CLAIM_FILE)


def load_claims(*, root: Path | str | None = None) -> list[Claim]:
    """Return the stored claims, oldest first. It is `audit` that verifies them."""
    files = (folder / CLAIM_FILE for folder in claim_folders(find_registry(root)))
    claims = (read_record(Claim, file) for file in files if file.is_file())
    return sorted(claims, key=lambda claim: claim.at)


def new_claim_name(claim: Claim) -> str:
    """The name is fit for a ledger event, and differs between branches."""
    words = re.findall(r"[A-Za-z0-9][A-Za-z0-9._]*", f"{claim.subject} {claim.version}")
    return "-".join(filter(None, ["-".join(words)[:60], os.urandom(3).hex()]))


def stored_twin(registry: Registry, claim: Claim) -> Claim | None:
    """Return a stored claim with the same verdict on the same evidence."""
    for folder in claim_folders(registry):
        with suppress(InputError):
            stored = read_claim(folder)
            incidental = ("name", "at", "redbench_version", "paragraph", "ledger", "digest")
            if stored == evolve(claim, **{key: getattr(stored, key) for key in incidental}):
                return stored
    return None


def store_claim(registry: Registry, claim: Claim, sources: Mapping[str, Path]) -> Claim:
    """Write a named claim whole or not at all. `sources` holds each of its `files`."""
    claim = evolve(claim, digest=claim.content_digest)
    with new_folder(registry.claims / str(claim.name)) as draft:
        for name, source in sources.items():
            with source.open("rb") as lines:
                write_once(draft / name, lines)
        write_once(draft / PARAGRAPH_FILE, f"{claim.paragraph}\n".encode())
        write_record(draft / CLAIM_FILE, claim)
    return claim
