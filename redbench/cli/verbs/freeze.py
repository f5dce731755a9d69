from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import click

from redbench.cli.options import checkout_option, key_option, prepare_option
from redbench.cli.output import confirm, emit, json_option

if TYPE_CHECKING:
    from redbench.registry.neighbours import NearDuplicate


@click.command("freeze")
@click.argument("suite")
@click.option(
    "--partition",
    type=click.Choice(["development", "held-out", "challenge"]),
    required=True,
    help="Cases frozen as development can never be held out.",
)
@click.option("--target-version", metavar="V", help="The version that the suite will judge.")
@click.option("--seal", metavar="RECIPIENT", help="Encrypt the cases to this age public key.")
@key_option
@click.option(
    "--accept-near-duplicates",
    "--yes",
    "accepted",
    is_flag=True,
    help="Accept cases that resemble those of another partition.",
)
@checkout_option
@prepare_option
@json_option
def command(accepted: bool, **options: Any) -> None:
    """Pin a suite's cases and gates, so that it can run."""
    from attrs import asdict

    from redbench.registry.freezing import freeze
    from redbench.report.suites import freeze_text, pair_lines

    def ask(pairs: Sequence["NearDuplicate"]) -> bool:
        question = "Accept these near-duplicates? Claims will show their count."
        return confirm("\n".join([*pair_lines(pairs), question]))

    done = freeze(accept_near_duplicates=accepted or ask, **options)
    emit(lambda: asdict(done), lambda: freeze_text(done))
