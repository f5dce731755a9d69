import click

from redbench.cli.output import emit, json_option


@click.command("list")
@json_option
def command() -> None:
    """List the suites, with their partition and status."""
    from attrs import asdict

    from redbench.registry.listing import list_suites
    from redbench.report.suites import list_text

    listing = list_suites()
    emit(lambda: asdict(listing), lambda: list_text(listing))
