"""Reading users' files, so that every fault becomes an InputError that names the file."""

import gc
import gzip
import os
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

import orjson
import tomli

from redbench.records.errors import InputError

MAX_LINE_CHARS = 64 * 2**20
MAX_DOCUMENT_CHARS = 512 * 2**20
# What text that was copied from a page brings along.
_PASTED = {
    "\N{NO-BREAK SPACE}": "; that is a no-break space, so type a plain one",
    "\N{LEFT DOUBLE QUOTATION MARK}": "; that is a curly quote, so type a straight one",
    "```": "; remove the Markdown code fence",
}


def shown(path: Path) -> str:
    """Return a path as the user would type it from the current folder."""
    relative = os.path.relpath(path)
    return str(path) if relative.startswith("../../") else relative


@contextmanager
def open_text(path: Path, *, newline: str | None = None) -> Iterator[TextIO]:
    """Open UTF-8 text, gzipped if it is named .gz. A BOM is dropped and line ends become LF."""
    opener = gzip.open if path.suffix == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig", newline=newline) as file:
            yield file
    except UnicodeDecodeError:
        raise InputError(f"{shown(path)}: not UTF-8 text; save it as UTF-8") from None
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{shown(path)}: cannot be read ({reason}); check the path") from None


def read_text(path: Path, *, newline: str | None = None) -> str:
    with open_text(path, newline=newline) as file:
        text = file.read(MAX_DOCUMENT_CHARS + 1)
    if len(text) > MAX_DOCUMENT_CHARS:
        raise InputError(f"{shown(path)}: over {MAX_DOCUMENT_CHARS:,} characters; split the file")
    return text


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """Yield each line that is not blank, with its number."""
    with open_text(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_CHARS + 1), ""), 1):
            if len(line) > MAX_LINE_CHARS:
                limit = f"over {MAX_LINE_CHARS:,} characters"
                raise InputError(f"{shown(path)}:{number}: the line is {limit}; split it")
            if not line.isspace():
                yield number, line


def read_toml(path: Path) -> dict[str, Any]:
    return parse_toml(read_text(path), shown(path))


def parse_toml(text: str, where: str) -> dict[str, Any]:
    try:
        return tomli.loads(text)
    except (ValueError, RecursionError) as error:
        mend = _pasted(text, getattr(error, "pos", len(text)))
        raise InputError(f"{where}: not valid TOML: {error}{mend}") from None


def _pasted(text: str, at: int) -> str:
    return next((mend for start, mend in _PASTED.items() if text.startswith(start, at)), "")


def read_json(path: Path) -> Any:
    try:
        return orjson.loads(read_text(path))
    except orjson.JSONDecodeError as error:
        fault = f"not valid JSON: {error.msg}{_pasted(error.doc, error.pos)}"
        raise InputError(f"{shown(path)}:{error.lineno}: {fault}") from None


def read_json_lines(path: Path) -> Iterator[tuple[int, Any]]:
    """Yield each line's number and value."""
    for number, line in read_lines(path):
        try:
            yield number, orjson.loads(line)
        except orjson.JSONDecodeError as error:
            fault = f"not valid JSON at column {error.pos + 1}: {error.msg}"
            mend = _pasted(line, error.pos) or "; write one whole JSON object on each line"
            raise InputError(f"{shown(path)}:{number}: {fault}{mend}") from None


@contextmanager
def bulk_allocation() -> Iterator[None]:
    """Pause the cycle collector, which would walk a growing heap of acyclic data many times."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
