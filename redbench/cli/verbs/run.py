from contextlib import closing
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from redbench.cli.options import checkout_option, key_option, prepare_option
from redbench.cli.output import confirm, emit, emit_record, json_option

_WITH_RESUME = ("models", "max_usd", "key", "checkouts", "prepare", "cluster")
_MODELS = ("url", "chat", "embedding", "judge", "api_key_env")


@click.command("run")
@click.argument("plan", required=False)
@click.option(
    "--partition",
    type=click.Choice(["development", "held-out", "challenge"], case_sensitive=False),
    default="development",
    show_default=True,
)
@click.option(
    "--suite", "suites", metavar="NAME", multiple=True, help="Default: all in development."
)
@click.option(
    "--subject", "subjects", metavar="NAME", multiple=True, help="Default: all in the config."
)
@click.option("--repeats", type=int, help="Trials of each arm on each case.  [default: 1]")
@click.option("--jobs", type=int, help="Trials in flight.  [default: 1]")
@click.option("--case", "cases", metavar="ID", multiple=True, help="Run this case alone.")
@click.option("--limit", type=int, help="Run the first N cases of each suite alone.")
@click.option(
    "--fold",
    type=click.Choice(["A", "B"], case_sensitive=False),
    metavar="A|B",
    help="Run one fold of a suite: A to choose, B to check the declared choice.",
)
@click.option("--seed", type=int, help="Send this seed with every model call.")
@click.option("--temperature", type=float, help="Send this temperature with every model call.")
@click.option("--max-usd", type=float, help="Stop, resumable, once this much is spent.")
@click.option("--local-only", is_flag=True, help="Leave out subjects on hosted endpoints.")
@click.option("--endpoint", "url", metavar="URL", help="For the plans quick, extraction and full.")
@click.option("--model", "chat", metavar="NAME", multiple=True, help="A chat model at --endpoint.")
@click.option("--embedder", "embedding", metavar="NAME", multiple=True, help="An embedding model.")
@click.option("--judge", metavar="NAME", help="The model at --endpoint that judges answers.")
@click.option(
    "--api-key-env", metavar="NAME", help="The variable that holds the key of --endpoint."
)
@click.option("--rebuild-graphs", is_flag=True, help="Extract again instead of reusing graphs.")
@click.option("--keep-folders", is_flag=True, help="Keep each trial's working folder in the run.")
@click.option("--cluster", metavar="ADDRESS", help="Spread the trials over this Dask cluster.")
@click.option("--estimate", is_flag=True, help="Print trials, calls and price, and run nothing.")
@click.option("--yes", is_flag=True, help="Confirm the only run of a held-out suite.")
@key_option
@click.option("--out", type=click.Path(path_type=Path), help="The folder of a development run.")
@click.option("--resume", metavar="RUN", help="Go on with an interrupted run.")
@checkout_option
@prepare_option
@json_option
def command(estimate: bool, yes: bool, resume: str | None, **options: Any) -> None:
    """Run subjects on frozen cases, and record speed, stability and accuracy."""
    from redbench.cli.progress import TerminalListener
    from redbench.report.ending import Ending

    options["models"] = _models({name: options.pop(name) for name in _MODELS})
    if estimate and resume is None:
        _estimate(options | {"listener": TerminalListener()})
        return
    with closing(TerminalListener()) as listener:
        if resume is None:
            from redbench.runner.start import run

            results = run(yes=yes or confirm, listener=listener, **options)
        else:
            from redbench.runner.resume import resume as go_on

            _refuse_other_options()
            kept = {name: options[name] for name in _WITH_RESUME}
            results = go_on(resume, listener=listener, **kept)
    ending = Ending(results)
    emit(ending.document, ending.text, passed=ending.passed)


def _models(given: dict[str, Any]) -> Any:
    from redbench.records.convert import parse
    from redbench.runner.config import Models

    if any(given.values()) and not (given["url"] and given["chat"]):
        raise click.UsageError("give both --endpoint URL and --model NAME")
    return parse(Models, given, "--endpoint") if given["url"] else None


def _estimate(options: dict[str, Any]) -> None:
    from redbench.report.forecast import forecast_blocks
    from redbench.runner.estimate import estimate

    forecast = estimate(**options)
    emit_record(forecast, lambda: forecast_blocks(forecast))


def _refuse_other_options() -> None:
    ctx = click.get_current_context()
    for option in ctx.command.params:
        given = ctx.get_parameter_source(option.name or "") == ParameterSource.COMMANDLINE
        if given and option.name not in (*_WITH_RESUME, *_MODELS, "resume", "yes", "json"):
            raise click.UsageError(f"--resume keeps the run's own settings; drop {option.opts[0]}")
