"""Taking a run to its end, or leaving it so that it can be resumed."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from redbench.records.digest import changed_keys
from redbench.records.errors import Interrupted, Refusal
from redbench.records.reading import bulk_allocation, shown
from redbench.records.text import timestamp
from redbench.runner.execution import Execution
from redbench.runner.first_run import close_observation
from redbench.runner.folds.running import close_fold
from redbench.runner.guards import Stop
from redbench.runner.job import Job
from redbench.runner.store import write_records
from redbench.scoring.folder import Results
from redbench.scoring.run import Outcome


async def finish(execution: Execution, results: Results) -> Results:
    gc.freeze()  # a collection that walks every case would pause the trials in flight
    try:
        await execution.finish()
    finally:
        gc.unfreeze()
    changed = await _changed_commands(execution)
    with bulk_allocation():
        records = execution.scoreboard.records()
    problems = execution.scoreboard.problems(records, changed)
    outcome = Outcome(
        finished_at=timestamp(),
        passed=not problems,
        problems=problems,
        resumed=results.resumptions(),
        changed=changed,
    )
    write_records(results.folder, records, outcome)
    job = execution.rig.job
    if job.request.partition != "development":
        close_observation(job, results)
    close_fold(job.registry, results)
    # Saves reading back what was just written.
    results.run, results.records, results.outcome = execution.run, records, outcome
    return results


async def _changed_commands(execution: Execution) -> dict[str, tuple[str, ...]]:
    """A command reads its files again for every trial. A worker keeps what it has loaded."""
    job, changed = execution.rig.job, {}
    drivers = dict(zip((arm.subject for arm in job.arms), execution.rig.drivers, strict=True))
    for name, driver in drivers.items():
        if job.subjects[name].command:
            content = execution.content[name]
            if keys := changed_keys(content, await driver.recheck(list(content))):
                changed[name] = tuple(keys)
    return changed


@contextmanager
def resumable(folder: Path, job: Job) -> Iterator[Callable[[], None]]:
    """Once the yielded function has been called, whatever stops the run says how to go on."""
    begun: list[bool] = []
    how = f"redbench run --resume {shown(folder)}"
    if any(callable(subject.python) for subject in job.subjects.values()):
        how = f"redbench.resume({shown(folder)!r}, subjects=...)"
    mend = f"finished trials are kept; go on with `{how}`"
    try:
        yield lambda: begun.append(True)
    except Stop as stop:
        raise Refusal(f"stopped: {stop}\n{mend}") from None
    except KeyboardInterrupt:
        if not begun:
            raise
        raise Interrupted(f"interrupted: {mend}") from None
    except OSError as error:
        if not begun:
            raise
        raise Refusal(f"stopped: {error.strerror or error}\n{mend}") from None
