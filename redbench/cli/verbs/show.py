from pathlib import Path
from typing import Any

import click

from redbench.cli.output import emit, json_option, note, wants_json


@click.command("show")
@click.argument("sources", metavar="[RUN]...", nargs=-1)
@click.option("--case", metavar="ID", help="What was found, missed and invented in one case.")
@click.option("--details", is_flag=True, help="Every figure, also by type.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["text", "markdown", "html", "csv", "junit"], case_sensitive=False),
    help="[default: text, or what the name of --out ends in]",
)
@click.option(
    "--out",
    type=click.Path(path_type=Path),
    help="Write to this file. For a results folder, a folder gets linked pages.",
)
@json_option
def command(
    sources: tuple[str, ...], case: str | None, details: bool, form: Any, out: Path | None
) -> None:
    """Show a run, or rank the arms of several: by default, the latest run.

    RUN can also be a measurement, a claim, a stored comparison, or a whole results folder.
    """
    from redbench.records.errors import InputError
    from redbench.records.reading import shown
    from redbench.report.shown.start import show

    if wants_json() and form and out is None:
        raise InputError("--json and --format both ask for stdout; drop one, or give --out FILE")
    report = show(*sources, case=case, details=details)
    if out is not None:
        note(f"Wrote {shown(report.save(out, form))}")
    if wants_json():
        emit(report.document, str)
    elif out is None:
        click.echo(report.render(form or "text"), nl=False)
