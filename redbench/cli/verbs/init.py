import click

from redbench.cli.output import emit, json_option


@click.command("init")
@json_option
def command() -> None:
    """Start a registry here, with an example that runs at once."""
    from attrs import asdict

    from redbench.registry.starter import init
    from redbench.report.suites import init_text

    done = init()
    emit(lambda: asdict(done), lambda: init_text(done))
