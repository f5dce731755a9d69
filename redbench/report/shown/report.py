"""A report, in every format."""

import html
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, get_args

from redbench.records.errors import InputError, choices
from redbench.records.reading import shown
from redbench.records.writing import replace_file
from redbench.registry.layout import Registry
from redbench.report.junit import Finding, as_junit
from redbench.report.spreadsheet import Flat, as_csv, block_rows
from redbench.report.table import Block, blocks_as_markdown, blocks_as_text

Format = Literal["text", "markdown", "html", "csv", "junit"]

_BY_SUFFIX: dict[str, Format] = {
    ".txt": "text",
    ".md": "markdown",
    ".html": "html",
    ".htm": "html",
    ".csv": "csv",
    ".xml": "junit",
}
_NEVER_REPORTS = (".json", ".jsonl", ".toml", ".py")


class Report:
    """Prints as text, and shows as a page in a notebook."""

    title: str

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    def __repr__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        # A frame keeps the page's style and policy away from the notebook's own.
        return (
            f'<iframe title="{html.escape(self.title)}" sandbox="allow-scripts"'
            f' srcdoc="{html.escape(self.render("html"))}"'
            ' style="width: 100%; height: 40rem; border: 0"></iframe>'
        )

    def render(self, format: Format = "text") -> str:
        match format:
            case "text":
                return f"{blocks_as_text(self.blocks())}\n"
            case "markdown":
                return f"{blocks_as_markdown(self.blocks())}\n"
            case "html":
                return self.page()
            case "csv":
                return as_csv(self.rows())
            case "junit":
                return as_junit(self.findings())
        raise InputError(f"--format: no format {format!r}; {choices(format, get_args(Format))}")

    def save(self, path: Path | str, format: Format | None = None) -> Path:
        """Write a file, by default in the format that its name ends in, and return its path."""
        target = self._writable(Path(path))
        if target.exists() and not target.is_file():
            raise InputError(f"--out: {shown(target)} is no regular file; name one")
        if target.suffix.lower() in _NEVER_REPORTS:
            mend = "name a file such as report.html, or redirect --json"
            raise InputError(f"--out: no report is a {target.suffix} file; {mend}")
        if (format := format or format_of(Path(path))) is None:
            mend = f"give --format, or end it in one of {', '.join(_BY_SUFFIX)}"
            raise InputError(f"--out: the name {Path(path).name} tells no format; {mend}")
        replace_file(target, self.render(format).encode())
        return target

    def document(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        raise NotImplementedError

    def blocks(self) -> list[Block]:
        raise NotImplementedError

    def rows(self) -> list[Flat]:
        """Return the rows of the CSV, as pandas takes them."""
        return list(block_rows(self.blocks()))

    def findings(self) -> Iterable[Finding]:
        raise InputError("--format: junit shows verdicts, and this report has none; choose another")

    def page(self, *, home: str | None = None) -> str:
        """`home` links to the index of a published folder."""
        return self._page("record", home, blocks=self.blocks(), status=None, facts=())

    def _page(self, template: str, home: str | None, **context: Any) -> str:
        from redbench.report.html.page import render  # text needs no jinja2

        return render(template, title=self.title, home=home, **context)

    def _writable(self, path: Path) -> Path:
        target, registry = path.resolve(), self._registry
        kept = (registry.cases, registry.manifests, *registry.evidence)
        if any(target.is_relative_to(evidence.resolve()) for evidence in kept):
            raise InputError(f"--out: {shown(target)} lies among the evidence; write elsewhere")
        return target


def format_of(path: Path) -> Format | None:
    return _BY_SUFFIX.get(path.suffix.lower())
