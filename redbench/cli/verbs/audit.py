import click

from redbench.cli.output import emit, json_option


@click.command("audit")
@json_option
def command() -> None:
    """Check the suites, ledger, first runs and claims, and their git history.

    It is offline, writes nothing, needs no key, and exits 1 on any finding.
    """
    from redbench.records.profile import dump_record
    from redbench.release.auditing import audit
    from redbench.report.audit import audit_blocks
    from redbench.report.table import blocks_as_text

    done = audit()
    emit(lambda: dump_record(done), lambda: blocks_as_text(audit_blocks(done)), passed=done.passed)
