from pathlib import Path

import click

from redbench.cli.output import emit, json_option


@click.command("rescore")
@click.argument("run")
@click.option("--current-gold", is_flag=True, help="Use the suites as they are frozen now.")
@click.option("--out", type=click.Path(path_type=Path), help="The new folder.")
@json_option
def command(run: str, current_gold: bool, out: Path | None) -> None:
    """Derive records from a run's stored trials, into a new folder."""
    from redbench.report.ending import Ending
    from redbench.runner.rescore import rescore

    ending = Ending(rescore(run, current_gold=current_gold, out=out))
    emit(ending.document, ending.text, passed=ending.passed)
