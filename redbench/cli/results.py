"""How a verb that has made a run ends."""

import shlex
from collections import Counter
from typing import Any

from redbench.cli.output import emit
from redbench.records.profile import dump_record
from redbench.records.reading import shown
from redbench.report.folds import after_run
from redbench.report.run_summary import run_blocks, run_document, saved_line
from redbench.report.table import Block, blocks_as_text
from redbench.scoring.folder import Results


def emit_results(results: Results) -> None:
    comparison, answer = _compared(results)
    passed = results.passed
    if folds := after_run(results):  # its verdict is the answer, and run_blocks has it
        comparison, answer = {"folds": dump_record(folds)}, []
        passed &= folds.promotable
    emit(
        lambda: run_document(results) | comparison,
        lambda: blocks_as_text([*run_blocks(results), *answer, saved_line(results)]),
        passed=passed,
    )


def _compared(results: Results) -> tuple[dict[str, Any], list[Block]]:
    """Answer "is mine better?" where arms met. A run where none did never loads numpy."""
    fields = Counter((suite, arm.stage) for arm in results.run.arms for suite in arm.suites)
    # A registered trial is read by its own rule alone.
    if max(fields.values(), default=0) < 2 or "paired" in results.records:
        return {}, []
    from redbench.report.comparison import brief_blocks
    from redbench.scoring.compare.runs import compare_briefly

    if (comparison := compare_briefly(results)) is None:
        return {}, []
    blocks = brief_blocks(comparison, shlex.quote(shown(results.folder)))
    return {"comparison": dump_record(comparison)}, blocks
