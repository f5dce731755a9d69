"""Comparing a stored record with one that was derived again, perhaps elsewhere and years later."""

import math
from collections.abc import Iterator, Set
from typing import Any

# Sentences for people, which a later release may word otherwise.
_PROSE = {"not_observed", "reason", "detail", "text"}


def mismatches(
    stored: Any, derived: Any, ignored: Set[str] = frozenset(), path: str = ""
) -> Iterator[str]:
    """Yield the paths where plain data differs. What only a later release derives is no fault."""
    if isinstance(stored, dict) and isinstance(derived, dict):
        for key, value in stored.items():
            if key in ignored:
                continue
            place = f"{path}.{key}" if path else key
            if key not in derived:
                yield place
            elif key not in _PROSE or not isinstance(value, str):
                yield from mismatches(value, derived[key], ignored, place)
    elif isinstance(stored, list) and isinstance(derived, list) and len(stored) == len(derived):
        for index, (ours, theirs) in enumerate(zip(stored, derived, strict=True)):
            yield from mismatches(ours, theirs, ignored, f"{path}[{index}]")
    elif stored != derived and not _rounded_otherwise(stored, derived):
        yield path


def _rounded_otherwise(one: Any, other: Any) -> bool:
    """Each platform's exp and lgamma differ in their last bits. Whole numbers never do."""
    if not {type(one), type(other)} <= {int, float}:
        return False
    whole = one % 1 == other % 1 == 0
    return not whole and math.isclose(one, other, rel_tol=1e-7, abs_tol=1e-9)
