import click

from redbench.cli.output import emit, json_option


@click.command("split")
@click.argument("suite")
@click.option("--held-out", type=float, required=True, metavar="SHARE", help="Such as 0.2.")
@click.option("--seed", type=int, default=0, show_default=True, help="Seeds the hash.")
@click.option("--into", metavar="NAME", help="The new draft. Default: SUITE-held-out.")
@json_option
def command(suite: str, held_out: float, seed: int, into: str | None) -> None:
    """Move a share of a draft suite into a new one, to be held out.

    Cases of one group, and cases with equal input, stay together.
    """
    from attrs import asdict

    from redbench.registry.splitting import split
    from redbench.report.suites import split_text

    done = split(suite, held_out, seed=seed, into=into)
    emit(lambda: asdict(done), lambda: split_text(done))
