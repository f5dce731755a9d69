"""The errors that users meet, each with its exit code."""

from collections.abc import Iterable
from difflib import get_close_matches

PROBLEMS_SHOWN = 50


class RedbenchError(Exception):
    """One or more problems, each a sentence that names the place and the mend."""

    exit_code = 2

    def __init__(self, *problems: str) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        lines = list(self.problems[:PROBLEMS_SHOWN])
        if (more := len(self.problems) - PROBLEMS_SHOWN) > 0:
            lines.append(f"... and {more:,} more")
        return "\n".join(lines)


class InputError(RedbenchError):
    """Bad usage, config or case file."""


class BadValue(InputError, ValueError):
    """From a class that users also construct in Python. `parse` adds the file and the field."""


class Refusal(RedbenchError):
    """Checked, and the answer is no."""

    exit_code = 1


class Interrupted(RedbenchError):
    """Stopped by a signal."""

    exit_code = 130


def refuse(problems: Iterable[str]) -> None:
    """Raise a Refusal if there is any problem."""
    if found := list(problems):
        raise Refusal(*found)


def choices(name: str, known: Iterable[str]) -> str:
    """Return the mend for a name that is not known: the nearest one, or else all of them."""
    names = sorted(known)
    if close := get_close_matches(name.lower(), names, n=1, cutoff=0.7):
        return f"did you mean {close[0]!r}?"
    return f"choose from {', '.join(names)}" if names else "there are none"
