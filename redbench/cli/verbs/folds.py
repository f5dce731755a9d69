from pathlib import Path
from typing import Any

import click

from redbench.cli.output import emit_record, json_option


@click.group("folds")
def command() -> None:
    """Choose on one half of a development suite, and check it on the other.

    In order: `folds freeze`, `run --fold A`, `folds declare`, `run --fold B`.
    """


@command.command()
@click.argument("suite")
@click.option(
    "--map",
    "groups",
    type=click.Path(dir_okay=False, path_type=Path),
    help='A TOML file that places groups: A = ["..."], B = ["..."].',
)
@click.option("--seed", type=int, default=0, show_default=True, help="Draws the other groups.")
@json_option
def freeze(suite: str, groups: Path | None, seed: int) -> None:
    """Put each group of a suite in fold A or B, for good."""
    from redbench.report.folds import map_blocks
    from redbench.runner.folds.maps import freeze_folds

    fold_map = freeze_folds(suite, groups=groups, seed=seed)
    emit_record(fold_map, lambda: map_blocks(fold_map))


@command.command()
@click.argument("run", required=False)
@click.option("--choose", metavar="ARM", required=True, help="As SUBJECT[,KEY=VALUE]... or #N.")
@click.option("--over", metavar="ARM", required=True, help="The arm that it would replace.")
@click.option("--metric", help="In which it is better.  [default: the task's leading one]")
@json_option
def declare(run: str | None, **options: Any) -> None:
    """Declare a choice on a run of fold A: by default, the latest run."""
    from redbench.report.folds import folds_blocks
    from redbench.runner.folds.choosing import declare

    record = declare(run, **options)
    emit_record(record, lambda: folds_blocks(record))


@command.command()
@click.argument("suite", required=False)
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
@json_option
def show(suite: str | None, form: str) -> None:
    """Print every choice on both folds. Exit 1 unless the latest is promotable."""
    from redbench.report.folds import folds_blocks
    from redbench.runner.folds.verdict import cross_fit

    record = cross_fit(suite)
    emit_record(record, lambda: folds_blocks(record), form, passed=record.promotable)
