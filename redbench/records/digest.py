"""Digests of meaning: SHA-256 over canonical JSON, or over text with its line ends folded."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from redbench.records.convert import dump

# The standard library spells a float the same way in every release; faster encoders have not.
_encode = json.JSONEncoder(
    sort_keys=True, separators=(",", ":"), ensure_ascii=False, allow_nan=False, check_circular=False
).encode


def canonical(plain: Any) -> bytes:
    """Return plain data as UTF-8 JSON with sorted keys and no spaces."""
    return _encode(plain).encode()


def digest_bytes(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def digest(value: Any) -> str:
    """Return the digest of a model or of plain data. Fields at their default do not count."""
    return digest_bytes(canonical(dump(value)))


def digest_file(path: Path) -> str:
    """Return the digest of a file, the same whether git checked it out with LF or CRLF."""
    total = hashlib.sha256()
    with path.open("rb") as file:
        is_text = b"\0" not in file.peek(8000)[:8000]  # git's own test
        while block := file.read(1 << 20):
            if is_text and block.endswith(b"\r"):
                block += file.read(1)
            # Looking for one byte is many times quicker than for two.
            total.update(block.replace(b"\r\n", b"\n") if is_text and b"\r" in block else block)
    return total.hexdigest()


def digest_folder(folder: Path) -> dict[str, str]:
    """Return the digest of each file by its relative path, without those named with a dot."""
    paths = sorted(path for path in folder.rglob("[!.]*") if path.is_file())
    return {path.relative_to(folder).as_posix(): digest_file(path) for path in paths}


def changed_keys(before: Mapping[str, Any], now: Mapping[str, Any]) -> list[str]:
    """Return where two tables of digests or settings differ, in the order of the alphabet."""
    return sorted(key for key in before.keys() | now.keys() if before.get(key) != now.get(key))
