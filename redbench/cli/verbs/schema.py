import json

import click

from redbench.cli.output import emit, json_option


@click.command("schema")
@click.argument("profile", required=False)
@json_option
def command(profile: str | None) -> None:
    """Print the JSON Schema of a record, or list the profiles."""
    from redbench.release.profiles import profiles, schema

    if profile is None:
        emit(lambda: {"profiles": list(profiles())}, lambda: "\n".join(profiles()))
    else:
        emit(lambda: schema(profile), lambda: json.dumps(schema(profile), indent=2))
