"""The command line. Each verb is the `command` of the module with its name."""

import atexit
import gc
import io
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from redbench.cli.output import error_document, report_error
from redbench.records.errors import Interrupted, RedbenchError, Refusal
from redbench.records.version import __version__


class Verbs(click.Group):
    """Loads a verb only when it is asked for, and turns errors into exit codes."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        modules = Path(__file__).with_name("verbs").glob("[a-z]*.py")
        return sorted(module.stem.rstrip("_") for module in modules)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = cmd_name + "_" if cmd_name in ("import", "list") else cmd_name
        command: click.Command = import_module(f"redbench.cli.verbs.{module}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        _set_up_process()
        wants_json = "--json" in ctx.args  # a usage error comes before the option is read
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if wants_json:
                click.echo(error_document([error.format_message()], error.exit_code))
            raise
        except RedbenchError as error:
            failure = error
        except (KeyboardInterrupt, click.Abort):
            failure = Interrupted("interrupted")
        except BrokenPipeError:
            raise
        except OSError as error:
            failure = Refusal(f"{error.filename or 'the disk'}: {error.strerror or error}")
        report_error(failure)
        ctx.exit(failure.exit_code)


def _set_up_process() -> None:
    """What only the command line may do, since the library lives in its caller's process."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    # Collections during imports and at exit, and httpx's own command line, would each add a
    # tenth to a short run.
    gc.set_threshold(20_000)
    atexit.register(gc.freeze)
    sys.modules.setdefault("httpx._main", None)  # type: ignore[arg-type]


@click.group(cls=Verbs, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="redbench")
def main() -> None:
    """Frozen benchmark cases that tell whether an AI pipeline really got better.

    Exit codes: 0 done and passed; 1 checked, and the answer is no; 2 bad usage, config or case
    file; 130 interrupted.
    """
