from datetime import datetime
from pathlib import Path
from typing import Any

import click

from redbench.cli.output import emit, json_option


@click.command("import")
@click.argument("format")
@click.argument("path", type=click.Path(exists=True, path_type=Path))
@click.option("--suite", required=True, metavar="NAME", help="The new suite's name.")
@click.option("--source", required=True, help="Where the data came from.")
@click.option("--licence", "--license", required=True, help="Its licence, such as CC-BY-4.0.")
@click.option("--labelled-by", "--labeled-by", required=True, help="Who or what labelled it.")
@click.option(
    "--qrels",
    type=click.Path(path_type=Path),
    help="For retrieval: the file of judgments, or the name of a BEIR split.",
)
@click.option("--revisions", metavar="RANGE", help="For git: the commits, such as v1.0..main.")
@click.option("--limit", type=int, help="For git: the most cases to take. Default: 100.")
@click.option("--gold", multiple=True, metavar="GLOB", help="For git: the test and spec files.")
@click.option("--task", help="The task, where several read the format.")
@click.option("--retrieved", type=click.DateTime(["%Y-%m-%d"]), help="Default: today.")
@click.option("--external", is_flag=True, help="Keep the cases out of git.")
@json_option
def command(format: str, path: Path, retrieved: datetime | None, **options: Any) -> None:
    """Turn labelled data into a draft suite.

    FORMAT is one that a task reads, such as jsonl, csv, conll, brat, docred, text2kg, beir
    or git.
    """
    from attrs import asdict

    from redbench.registry.importing import import_suite
    from redbench.report.suites import import_text

    done = import_suite(format, path, retrieved=retrieved.date() if retrieved else None, **options)
    emit(lambda: asdict(done), lambda: import_text(done))
