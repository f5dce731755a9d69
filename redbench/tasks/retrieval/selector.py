"""Selectors: how gold and results name a file, or a symbol in one."""

import posixpath
from typing import NamedTuple


class Selector(NamedTuple):
    path: str
    symbol: str | None = None

    def overlaps(self, other: "Selector") -> bool:
        """Return whether the two are the same, or one is the file that holds the other."""
        whole = self.symbol is None or other.symbol is None
        return self.path == other.path and (whole or self.symbol == other.symbol)


def selector(text: str) -> Selector:
    """Read `file:PATH`, `test:PATH[:NAME]`, `symbol:PATH:NAME` or a bare path."""
    kind, colon, rest = text.partition(":")
    if colon and kind in ("symbol", "test"):
        path, _, name = rest.partition(":")
        return Selector(_plain(path), name or None)
    return Selector(_plain(rest if colon and kind == "file" else text))


def _plain(path: str) -> str:
    """Return a file's one spelling, so that `src/../old.py` is as forbidden as `old.py`."""
    return posixpath.normpath(path) if path else path
