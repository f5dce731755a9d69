from contextlib import closing
from pathlib import Path
from typing import Any

import click

from redbench.cli.output import emit_record, json_option, note, wants_json


@click.command("measure")
@click.argument("protocol", required=False, type=click.Path(path_type=Path))
@click.option(
    "--command",
    "commands",
    metavar="'ARGV'",
    multiple=True,
    help="A command, split as a shell would and run without one. Give several to compare them.",
)
@click.option("--samples", type=int, help="For each workload and phase.  [default: 30]")
@click.option(
    "--allow",
    type=click.Choice(["stderr", "changing-output"], case_sensitive=False),
    multiple=True,
    help="What a --command may do and still be valid.",
)
@click.option("--expected-exit", type=int, help="Of each --command.  [default: 0]")
@click.option(
    "--timeout",
    "timeout_s",
    type=float,
    metavar="SECONDS",
    help="For each execution of a --command.  [default: 600]",
)
@click.option("--out", type=click.Path(path_type=Path), help="The measurement's folder.")
@json_option
def command(out: Path | None, **options: Any) -> None:
    """Measure the time and memory of commands, or of a TOML protocol's workloads."""
    from redbench.cli.progress import TerminalListener
    from redbench.records.reading import shown
    from redbench.registry.layout import find_registry
    from redbench.report.measurement import measurement_blocks
    from redbench.runner.measure.start import measure

    with closing(TerminalListener("samples")) as listener:
        record = measure(out=out, listener=listener, **options)
    saved = f"Saved in {shown(out or find_registry().runs / record.name)}"
    if wants_json():
        note(saved)
    emit_record(record, lambda: [*measurement_blocks(record), saved], passed=record.passed)
