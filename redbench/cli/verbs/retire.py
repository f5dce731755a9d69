from pathlib import Path

import click

from redbench.cli.options import key_option
from redbench.cli.output import emit, json_option


@click.command("retire")
@click.argument("suite")
@click.option("--reason", required=True, help="What happened. Claims will show it.")
@key_option
@json_option
def command(suite: str, reason: str, key: Path | None) -> None:
    """Record that a held suite was read, abandoned or damaged.

    Its cases become development. SUITE can also be what an audit finding says to retire, such as
    a damaged claim. This cannot be undone.
    """
    from attrs import asdict

    from redbench.registry.retiring import retire
    from redbench.report.suites import retire_text

    done = retire(suite, reason, key=key)
    emit(lambda: asdict(done), lambda: retire_text(done))
