from pathlib import Path

import click

from redbench.cli.output import emit_record, json_option


@click.command("compare")
@click.argument("first", metavar="[RUN[:SUBJECT]]", required=False)
@click.argument("second", metavar="[RUN[:SUBJECT]]", required=False)
@click.option("--wanted", type=float, metavar="D", help="Give the cases needed to detect D.")
@click.option("--speed", is_flag=True, help="Require a verdict on speed; slower is a regression.")
@click.option("--fail-on-regression", is_flag=True, help="Exit 1 if the second side regressed.")
@click.option("--details", is_flag=True, help="Every metric, slice and case that moved.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="Store the record in this new file, for `show`.",
)
@json_option
def command(
    first: str | None,
    second: str | None,
    wanted: float | None,
    speed: bool,
    fail_on_regression: bool,
    details: bool,
    form: str,
    out: Path | None,
) -> None:
    """Tell whether the second arm, run or measurement is better than the first.

    One RUN alone compares its arms: by default, the latest run's. RUN:SUBJECT,KEY=VALUE picks an
    arm of a sweep, and RUN:WORKLOAD one of a measurement.
    """
    from redbench.report.comparison import comparison_blocks
    from redbench.scoring.compare.start import compare

    comparison = compare(first, second, wanted=wanted, speed=speed, out=out)
    passed = not (fail_on_regression and comparison.regressed)
    emit_record(
        comparison, lambda: comparison_blocks(comparison, details=details), form, passed=passed
    )
