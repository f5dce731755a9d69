import click

from redbench.cli.output import emit_record, json_option


@click.command("audit")
@json_option
def command() -> None:
    """Check the suites, ledger, first runs and claims, and their git history.

    It is offline, writes nothing, needs no key, and exits 1 on any finding.
    """
    from redbench.release.auditing import audit
    from redbench.report.audit import audit_blocks

    done = audit()
    emit_record(done, lambda: audit_blocks(done), passed=done.passed)
