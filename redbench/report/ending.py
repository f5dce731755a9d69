"""What `run` and `rescore` end with: the summary, and whether the subject is better."""

import shlex
from collections import Counter
from typing import Any

from redbench.records.profile import dump_record
from redbench.records.reading import shown
from redbench.report.folds import after_run
from redbench.report.run_summary import run_blocks, run_document
from redbench.report.table import Block, blocks_as_text
from redbench.scoring.folder import Results


class Ending:
    def __init__(self, results: Results) -> None:
        self._results, self.passed = results, results.passed
        self._further, self._answer = _compared(results)
        if folds := after_run(results):  # its verdict is the answer, and run_blocks has it
            self._further, self._answer = {"folds": dump_record(folds)}, []
            self.passed &= folds.promotable

    def document(self) -> dict[str, Any]:
        return run_document(self._results) | self._further

    def text(self) -> str:
        saved = f"Saved in {shown(self._results.folder)}"
        return blocks_as_text([*run_blocks(self._results), *self._answer, saved])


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
