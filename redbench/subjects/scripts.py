"""The local modules that a Python script imports, since a command cannot report them."""

import ast
from collections.abc import Iterable, Iterator
from pathlib import Path


def with_imports(script: Path, top: Path) -> list[Path]:
    """Return a script and the modules under `top` that it imports, directly or not."""
    found, waiting = set(), [script]
    while waiting:
        if (path := waiting.pop()) not in found:
            found.add(path)
            waiting += _imported(path, top)
    return sorted(found)


def module_files(parts: Iterable[str], folder: Path) -> Iterator[Path]:
    """Yield the files in `folder` that importing a dotted name would run."""
    for part in parts:
        yield from filter(Path.is_file, (folder / part / "__init__.py", folder / f"{part}.py"))
        folder /= part


def _imported(path: Path, top: Path) -> Iterator[Path]:
    try:
        tree = ast.parse(path.read_bytes())
    except (OSError, SyntaxError, ValueError):  # it may be for a newer Python; it still counts
        return
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            for alias in node.names:
                yield from module_files(alias.name.split("."), top)
        elif isinstance(node, ast.ImportFrom) and node.level <= len(path.parents):
            folder = path.parents[node.level - 1] if node.level else top
            package = node.module.split(".") if node.module else []
            for alias in node.names:
                yield from module_files([*package, alias.name], folder)
