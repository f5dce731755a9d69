"""What must be alike before two arms can be compared at all."""

import filecmp
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redbench.records.digest import changed_keys
from redbench.records.text import counted, some
from redbench.scoring.compare.sides import Entrant
from redbench.scoring.compare.skim import Listed, skim_cases
from redbench.scoring.rows import rows_in

_RERUN = "run both on the suite as it is now"
_RESCORE = "`redbench rescore RUN --current-gold`"


class Cases:
    """The cases that runs used, each file read once."""

    def __init__(self) -> None:
        self._read: dict[Path, dict[str, Listed]] = {}

    def by_id(self, entrant: Entrant) -> dict[str, Listed]:
        results = entrant.results
        path = results.cases_file(entrant.suite.name)
        if path not in self._read:
            twins = (known for known in self._read if path.exists() and _same(known, path))
            twin = next(twins, None)
            self._read[path] = self._read[twin] if twin else skim_cases(results, entrant.suite)
        return self._read[path]


def _same(one: Path, other: Path) -> bool:
    return one.name == other.name and filecmp.cmp(one, other, shallow=False)


def unfit(entrant: Entrant) -> str | None:
    """Return why an arm's trials cannot stand for it."""
    name = f"{entrant.results.folder.name}:{entrant.label} on {entrant.suite.name}"
    if skipped := entrant.accuracy.skipped:
        return f"{name} skipped {counted(skipped, 'trial')}; run it on every case"
    if changed := entrant.results.outcome.changed.get(entrant.arm.subject):
        return f"{name} mixes two subjects, since {', '.join(changed)} changed; run it again"
    for row in rows_in(entrant.results.records, "paired"):
        if row.reading == "invalid":
            return f"{name} is an arm of an invalid trial, which gives no estimate: {row.reason}"
    return None


def differences(first: Entrant, second: Entrant, cases: Cases) -> list[str]:
    """Return how two runs of a suite differ in anything but the subject."""
    if first.results.folder == second.results.folder:
        return []
    found = [*_other_scorer(first, second)]
    found += _other_suite(first, second, cases)[:1]
    return [f"{first.suite.name}: {difference}" for difference in found]


def _other_scorer(first: Entrant, second: Entrant) -> Iterator[str]:
    one, other = first.suite, second.suite
    if one.scorer_version != other.scorer_version:
        yield (
            f"another scorer: version {one.scorer_version} against {other.scorer_version};"
            " run `redbench rescore` on the older run"
        )
    judges = [_judge(side) for side in (first, second)]
    if judges[0] != judges[1]:
        yield f"another judge: {judges[0]} against {judges[1]}; run both with one judge"
    elif one.judge_prompts != other.judge_prompts:
        yield "another judge: its prompts differ; run both with this version of redbench"


def _judge(entrant: Entrant) -> Any:
    judge = entrant.results.run.judge
    return judge.endpoint.get("model") if judge and entrant.suite.judge_prompts else "none"


def _other_suite(first: Entrant, second: Entrant, cases: Cases) -> list[str]:
    one, other = first.suite, second.suite
    if one.spec.task != other.spec.task:
        return [f"another task: {one.spec.task} against {other.spec.task}; {_RERUN}"]
    found = []
    before, after = (cases.by_id(side) for side in (first, second))
    if before != after:
        parts = {
            "only in the first": before.keys() - after.keys(),
            "only in the second": after.keys() - before.keys(),
            "changed": {case for case in before if after.get(case, before[case]) != before[case]},
        }
        listed = "; ".join(f"{some(ids)} {how}" for how, ids in parts.items() if ids)
        mend = f"{_RERUN}, or after mending a label, {_RESCORE}" if parts["changed"] else _RERUN
        found.append(f"other cases: {listed}; {mend}")
    if keys := changed_keys(one.spec.settings, other.spec.settings):
        found.append(f"other settings in suite.toml: {', '.join(keys)}; {_RERUN}")
    if files := changed_keys(one.files, other.files):
        found.append(f"another corpus: {some(files)} changed; {_RERUN}")
    return found
