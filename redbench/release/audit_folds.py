"""The audit of folds: their maps, the declared choices, and the runs that those keep."""

from collections.abc import Iterator

from redbench.registry.layout import Registry
from redbench.registry.rules import History
from redbench.release.derivation import run_remarks
from redbench.release.findings import Finding, Remark
from redbench.runner.folds.verify import fold_faults, fold_runs


def fold_remarks(registry: Registry, history: History) -> Iterator[Remark]:
    for suite, fault in fold_faults(registry):
        message, _, mend = fault.partition("; ")
        yield Finding("folds-edited", suite, message, mend or "restore it from git")
    for suite, results in fold_runs(registry):
        yield from run_remarks(registry, history, results, suite)
