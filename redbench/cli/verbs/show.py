import click

from redbench.cli.output import emit, json_option


@click.command("show")
@click.argument("run", required=False)
@click.option("--case", metavar="ID", help="What was found, missed and invented in one case.")
@click.option("--details", is_flag=True, help="Every figure, also by type.")
@click.option("--format", "form", type=click.Choice(["text", "markdown"]), default="text")
@json_option
def command(run: str | None, case: str | None, details: bool, form: str) -> None:
    """Print a run's results again: by default, the latest run's."""
    from redbench.records.convert import dump
    from redbench.registry.layout import find_registry
    from redbench.report.case import case_blocks
    from redbench.report.run_summary import run_blocks, run_document
    from redbench.report.table import blocks_as_markdown, blocks_as_text
    from redbench.scoring.folder import find_run
    from redbench.scoring.inspection import explain

    results = find_run(find_registry(), run)
    render = blocks_as_text if form == "text" else blocks_as_markdown
    if case is None:
        emit(lambda: run_document(results), lambda: render(run_blocks(results, details=details)))
    else:
        trials = list(explain(results, case))
        emit(lambda: {"trials": dump(trials)}, lambda: render(case_blocks(results.run, trials)))
