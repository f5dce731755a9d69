"""Where a symbol is defined, found without the help of any subject's index."""

import ast
import re
import warnings
from collections.abc import Iterator, Sequence
from functools import lru_cache

_KEYWORDS = (
    "class|const|def|enum|fn|fun|func|function|interface|let|mod|module|namespace|object|record"
    "|static|struct|trait|type|union|val|var"
)
_TYPES = r"(?!(?:if|for|while|return|new|await|else|go|defer)\b)(?:[\w<>\[\],:]++[\s*&]++){1,6}"
# Ways to define NAME. The first that a file uses wins.
_DEFINITIONS = (
    rf"^\s*(?:[\w()]+\s+){{0,4}}(?:{_KEYWORDS})[\s*]+(?:\([^)]*\)\s*)?(?:mut\s+|self\.)?NAME",
    rf"^\s*(?:NAME\s*[(<][^;]*\{{|{_TYPES}(?:\w+::)?NAME\s*[(<][^;]*)\s*$",  # a method, or C
    r"""^[\s-]*["']?(?:id|name)["']?\s*[:=]\s*["']?NAME["',\s]*$""",  # a record
    r"""^\s*(?:#define\s+|["'])?NAME["']?(?:\s*[=:,]|\s+\w|\(?\s*$)""",  # a constant, field or key
)
_LONGEST_DEFINITION_LINE = 1000
_CLOSER = re.compile(r"\s*(?:[)\]}>{]|end\b|where\b)")
_HEADING = re.compile(r"(#{1,6})\s+(.*)")


def symbol_lines(path: str, lines: Sequence[str], name: str) -> set[int]:
    """Return the numbers of the lines in every definition of `name`, or none."""
    if path.endswith((".md", ".markdown")):
        spans = list(_sections(lines, name))
    elif path.endswith((".py", ".pyi")) and (known := _python_spans("".join(lines))):
        spans = [span for full, span in known if f".{full}".endswith(f".{name.replace('::', '.')}")]
    else:
        spans = _blocks(lines, re.split(r"\.|::", name)[-1]) or _blocks(lines, name)
    return {number for span in spans for number in span}


@lru_cache(maxsize=64)
def _python_spans(source: str) -> list[tuple[str, range]]:
    try:
        with warnings.catch_warnings(action="ignore"):
            return list(_python_definitions(ast.parse(source), ""))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []


def _python_definitions(parent: ast.AST, scope: str) -> Iterator[tuple[str, range]]:
    for node in ast.iter_child_nodes(parent):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = min(part.lineno for part in (node, *node.decorator_list))
            yield scope + node.name, range(first, (node.end_lineno or first) + 1)
            yield from _python_definitions(node, f"{scope}{node.name}.")
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            if not isinstance(parent, ast.FunctionDef | ast.AsyncFunctionDef):
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    if isinstance(target, ast.Name):
                        yield scope + target.id, range(node.lineno, (node.end_lineno or 0) + 1)
        elif not isinstance(node, ast.expr):
            yield from _python_definitions(node, scope)


def _sections(lines: Sequence[str], title: str) -> Iterator[range]:
    headings, fenced = [], False
    for number, line in enumerate(lines, 1):
        fenced ^= line.startswith("```")
        if not fenced and (found := _HEADING.match(line)):
            headings.append((number, len(found[1]), found[2].strip()))
    for start, level, text in headings:
        if text == title:
            ends = (number for number, other, _ in headings if number > start and other <= level)
            yield range(start, next(ends, len(lines) + 1))


def _blocks(lines: Sequence[str], name: str) -> list[range]:
    mentions = [
        index
        for index, line in enumerate(lines)
        if name and name in line and len(line) <= _LONGEST_DEFINITION_LINE
    ]
    for definition in _DEFINITIONS:
        pattern = re.compile(definition.replace("NAME", re.escape(name) + r"(?![\w$-])"))
        if starts := [index for index in mentions if pattern.match(lines[index])]:
            return [range(start + 1, _block_end(lines, start) + 2) for start in starts]
    return []


def _block_end(lines: Sequence[str], start: int) -> int:
    """Return the index of the last line that is indented under `start`, or that closes it."""
    end, depth = start, _indent(lines[start])
    for index in range(start + 1, len(lines)):
        line = lines[index]
        if line.isspace():
            continue
        if _indent(line) < depth or (_indent(line) == depth and not _CLOSER.match(line)):
            break
        end = index
    return end


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())
