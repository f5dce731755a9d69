"""Case ids made from the ids and titles of other people's files."""

import re
import unicodedata

from redbench.records.digest import digest_bytes

_SAFE = re.compile(r"\w[^/\\]{0,199}(?<! )")  # no path, and no option on a command line


def is_safe(case_id: str) -> bool:
    return case_id.isprintable() and bool(_SAFE.fullmatch(case_id))


def slug(title: str) -> str:
    letters = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode()
    return re.sub("[^a-z0-9]+", "-", letters.lower())[:60].strip("-") or "case"


def respelt(source_id: str) -> str:
    """Return a safe id that depends on the source's id alone, so stored answers can find it."""
    return f"{slug(source_id)}-{digest_bytes(source_id.encode(errors='replace'))[:8]}"
