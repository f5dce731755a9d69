"""The verdict on all repeats of one case."""

from collections.abc import Iterator, Sequence

from redbench.tasks.ingestion.checks import TrialChecks
from redbench.tasks.ingestion.model import IngestionCase, Observed
from redbench.tasks.task import Check, Oracle

_WORST_FIRST = ("FAIL", "INCOMPLETE", "PASS")
_BATCHING = "; if a server embeds in batches of varying make-up, send it one text at a time"


def judge_repeats(case: IngestionCase, repeats: Sequence[Observed], least: int) -> Oracle:
    """Each check takes its worst outcome. `least` is the number of repeats that the tier needs."""
    worst: dict[str, Check] = {}
    left_out: dict[str, str] = {}
    for number, observed in enumerate(repeats, 1):
        trial = TrialChecks(case, observed)
        left_out |= trial.left_out
        for check in trial.checks:
            if check.status != "PASS" and len(repeats) > 1:
                check = Check(check.name, check.status, f"repeat {number}: {check.detail}")
            worst[check.name] = min(
                worst.get(check.name, check), check, key=lambda c: _WORST_FIRST.index(c.status)
            )
    dumps = [seen.phases["initial"].fingerprints for seen in repeats if "initial" in seen.phases]
    values = {name: {dump.get(name) for dump in dumps} for dump in dumps for name in dump}
    checks = list(worst.values())
    if (needed := max(least, len(repeats))) == 1:
        left_out["repeats"] = "one repeat; give --repeats 2 or more"
    else:
        checks += _agreement(values, len(dumps), needed)
    agreed = {name: dumps[0][name] for name, found in values.items() if len(found) == 1}
    unchecked = {name: reason for name, reason in left_out.items() if name not in worst}
    return Oracle(tuple(checks), agreed, unchecked)


def _agreement(values: dict[str, set[str | None]], dumps: int, needed: int) -> Iterator[Check]:
    for name, found in values.items():
        check = f"repeats.{name}"
        if len(found) > 1:
            hint = _BATCHING if name == "vectors" and len(values.get("chunks", ())) == 1 else ""
            yield Check(check, "FAIL", f"{len(found)} fingerprints in {dumps} repeats{hint}")
        elif dumps < needed:
            yield Check(check, "INCOMPLETE", f"only {dumps} of {needed} repeats left a dump")
        else:
            yield Check(check, "PASS")
