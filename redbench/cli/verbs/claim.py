import click

from redbench.cli.output import emit, json_option, note


@click.command("claim")
@click.option("--subject", required=True, metavar="X", help="Its name in redbench.toml.")
@click.option("--version", required=True, metavar="V", help="The version to release.")
@click.option(
    "--keep/--no-keep",
    default=None,
    help="Store the verdict even if it is a refusal, or store nothing. Default: store if ready.",
)
@click.option(
    "--run", "runs", multiple=True, metavar="DIR", help="A development run made with --out."
)
@click.option(
    "--format",
    type=click.Choice(["text", "markdown"]),
    default="text",
    help="markdown prints the paragraph for release notes.",
)
@json_option
def command(
    subject: str, version: str, keep: bool | None, runs: tuple[str, ...], format: str
) -> None:
    """Say whether a subject is ready to be released as a version.

    It exits 1 unless it is, and lists all that is missing.
    """
    from redbench.records.profile import dump_record
    from redbench.report.claim import claim_blocks
    from redbench.report.claiming import claim
    from redbench.report.table import blocks_as_text

    made = claim(subject, version, keep=keep, runs=runs)
    try:
        emit(
            lambda: dump_record(made),
            lambda: made.paragraph if format == "markdown" else blocks_as_text(claim_blocks(made)),
            passed=made.ready,
        )
    finally:
        if made.name:
            note(f"Stored in results/claims/{made.name}, which belongs in git.")
        else:
            note("Nothing was stored." + " --keep would store this refusal." * (not made.ready))
