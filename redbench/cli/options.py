"""Options that several verbs share."""

from pathlib import Path

import click


def _checkouts(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Path]:
    checkouts: dict[str, Path] = {}
    for pair in given:
        name, _sign, folder = pair.partition("=")
        if not name or not folder:
            raise click.BadParameter(f"{pair!r}: expected ID=PATH")
        if name in checkouts:
            raise click.BadParameter(f"{name} is given twice; keep one")
        checkouts[name] = Path(folder).expanduser().resolve()
        if not checkouts[name].is_dir():
            raise click.BadParameter(f"{folder} is no folder; check the path")
    return checkouts


checkout_option = click.option(
    "--checkout",
    "checkouts",
    multiple=True,
    metavar="ID=PATH",
    callback=_checkouts,
    help="Use a local clone for the suite's repository ID.",
)

prepare_option = click.option(
    "--prepare", is_flag=True, help="Fetch the suite's repositories into the cache."
)

key_option = click.option(
    "--key",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The file with a sealed suite's private key. Default: $REDBENCH_KEY_FILE.",
)
