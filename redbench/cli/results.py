"""How a verb that has made a run ends."""

from redbench.cli.output import emit
from redbench.report.run_summary import run_blocks, run_document, saved_line
from redbench.report.table import blocks_as_text
from redbench.scoring.folder import Results


def emit_results(results: Results) -> None:
    emit(
        lambda: run_document(results),
        lambda: blocks_as_text([*run_blocks(results), saved_line(results)]),
        passed=results.passed,
    )
