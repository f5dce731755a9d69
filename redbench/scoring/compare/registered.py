"""The two arms of a paired trial are read by its registration, also in a comparison."""

from attrs import evolve

from redbench.records.errors import Refusal
from redbench.scoring.compare.record import Change, ComparisonRow, Registered, verdict_of
from redbench.scoring.compare.sides import Entrant
from redbench.scoring.paired import GAINS, PairedRow


def trial_of(first: Entrant, second: Entrant) -> PairedRow | None:
    """Return the trial whose control and treatment these are, in either order."""
    if first.results.folder != second.results.folder or first.number == second.number:
        return None
    if "paired" not in first.results.records:
        return None
    trial: PairedRow = first.results.records["paired"].rows[0]  # a registered suite runs alone
    if not trial.differences:
        name = first.results.folder.name
        raise Refusal(f"{name} is a paired trial that gives no estimate: {trial.reason}")
    return trial


def as_registered(row: ComparisonRow, trial: PairedRow) -> ComparisonRow:
    """Give the measure the trial's interval, and no gain that the reading denies."""
    terms = trial.registration
    effect, metrics = trial.differences[terms.measure], dict(row.metrics)
    forward = row.second.arm == trial.arm
    for name in (terms.measure, *["solved"] * (terms.measure == "unsolved")):
        change, low, high = metrics.get(name), effect.low, effect.high
        if not isinstance(change, Change) or low is None or high is None:
            continue
        denied = high < 0 and trial.reading not in GAINS
        if forward == (name == "solved"):
            low, high = -high, -low
        metrics[name] = evolve(
            change,
            low=low,
            high=high,
            method=effect.method,
            verdict="inconclusive" if denied else verdict_of(low, high, name == "solved"),
            reason=f"the trial reads {trial.reading}" if denied else None,
        )
    registered = Registered(terms.control, terms.treatment, trial.reading, trial.reason)
    return evolve(row, metrics=metrics, registered=registered)
