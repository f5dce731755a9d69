"""The measurement record: every execution of some commands, and what follows from them."""

import os
from pathlib import Path
from typing import Literal

from attrs import Factory, frozen

from redbench.records.errors import InputError, Refusal, choices
from redbench.records.profile import profile, read_record
from redbench.records.values import Distribution, NotObserved
from redbench.registry.layout import Registry
from redbench.scoring.folder import OUTCOME_FILE, stored_runs
from redbench.scoring.gates import GateCheck, Verdict
from redbench.scoring.host import Host

MEASUREMENT_FILE = "measurement.json"
SAMPLES_FILE = "samples.jsonl"
METRICS = ("wall_s", "user_s", "system_s", "max_rss_bytes")

Phase = Literal["COLD_UNIQUE", "PRIMED_SHARED", "NOT_APPLICABLE"]
Allowance = Literal["stderr", "changing-output"]
Cause = Literal[
    "drift",
    "timeout",
    "overflow",
    "signal",
    "exit",
    "stderr",
    "changing-output",
    "wrong-output",
    "interrupted",
]


@frozen
class Stream:
    bytes: int
    sha256: str | None = None  # none of a stream that was cut short


@profile("redbench-sample/1")
@frozen(kw_only=True)
class Sample:
    """One execution, and one line of the journal."""

    workload: str
    phase: Phase
    block: int  # the round that it ran in; 0 is the unmeasured prime
    order: int  # its place among all executions
    timed: bool  # false for a prime and for a failure, which give no figure
    wall_s: float
    user_s: float
    system_s: float
    max_rss_bytes: int
    exit: int
    timed_out: bool
    overflowed: bool
    stdout: Stream
    stderr: Stream
    leftovers: int = 0


@frozen
class Fingerprint:
    """A file's SHA-256 before the first execution and after the last. None: no regular file."""

    before: str | None
    after: str | None


@frozen(kw_only=True)
class MeasuredWorkload:
    command: tuple[str, ...]
    executable: str
    executable_sha256: str
    expected_exit: int
    timeout_s: float
    allow: tuple[Allowance, ...] = ()
    cache_env: str | None = None
    env: dict[str, str] = Factory(dict)  # the digests of the declared variables
    prime: Sample | None = None


@frozen(kw_only=True)
class TimeRatio:
    """A row's p50 wall time over that of the workload `against`, in the same phase."""

    against: str
    ratio: float
    low: float | None
    high: float | None
    n: int
    method: str
    verdict: str  # as `compare` gives it
    reason: str | None = None  # why there is no interval, or why "faster" is withheld


@frozen(kw_only=True)
class MeasurementRow:
    workload: str
    phase: Phase
    metrics: dict[str, Distribution | NotObserved]
    ratio: TimeRatio | None = None
    checks: tuple[GateCheck, ...] = ()
    samples: tuple[Sample, ...]

    def __attrs_post_init__(self) -> None:
        if self.metrics.keys() != set(METRICS):
            raise ValueError(f"metrics: expected exactly {', '.join(METRICS)}")

    def values(self, metric: str) -> list[float]:
        """Return the samples behind one of `metrics`, in the order in which they ran."""
        return [getattr(sample, metric) for sample in self.samples if sample.timed]


@frozen(kw_only=True)
class Problem:
    """Why a measurement is invalid."""

    cause: Cause
    workload: str | None = None
    message: str


@profile("redbench-measurement/1")
@frozen(kw_only=True)
class Measurement:
    name: str
    redbench: str
    started: str
    host: Host
    protocol: str | None  # its digest; none for commands that were given directly
    environment: Literal["inherited", "minimal"]
    folder: str  # where the commands ran, from the registry
    head: str | None
    dirty: dict[str, Fingerprint] | None  # none unless the protocol pins the checkout
    inputs: dict[str, Fingerprint]
    samples: int  # planned for each row
    workloads: dict[str, MeasuredWorkload]
    valid: bool
    problems: tuple[Problem, ...]
    verdict: Verdict | None  # of the checks alone; none without limits
    rows: tuple[MeasurementRow, ...]

    def __attrs_post_init__(self) -> None:
        if self.valid == bool(self.problems):
            raise ValueError("valid: expected true exactly when there are no problems")

    @property
    def passed(self) -> bool:
        return self.valid and self.verdict in (None, "PASS")


def measurement_file(registry: Registry, name_or_path: Path | str) -> Path | None:
    """Return the record's file for a name, a folder or a file, or None if it is no measurement.

    The file is missing where a measurement still runs or was killed.
    """
    if Path(name_or_path).is_file() and Path(name_or_path).suffix == ".json":
        return Path(name_or_path)
    for folder in (Path(name_or_path), registry.runs / name_or_path):
        if (folder / MEASUREMENT_FILE).is_file() or (folder / SAMPLES_FILE).is_file():
            return folder / MEASUREMENT_FILE
    return None


def latest_result(registry: Registry) -> Path | None:
    """Return the folder of the run or measurement that ended last."""
    ends = [results.folder / OUTCOME_FILE for results in stored_runs(registry) if results.finished]
    ends += registry.runs.glob(f"*/{MEASUREMENT_FILE}")
    return max(ends, key=os.path.getmtime).parent if ends else None


def find_measurement(registry: Registry, name_or_path: Measurement | Path | str) -> Measurement:
    if isinstance(name_or_path, Measurement):
        return name_or_path
    if (path := measurement_file(registry, name_or_path)) is None:
        known = sorted(file.parent.name for file in registry.runs.glob(f"*/{MEASUREMENT_FILE}"))
        mend = choices(str(name_or_path), known[-10:])
        raise InputError(f"{name_or_path}: no measurement has this folder or name; {mend}")
    if not path.exists():
        raise Refusal(
            f"{name_or_path}: the measurement still runs or was killed, and has only its"
            f" {SAMPLES_FILE}; wait for it, or measure again"
        )
    return read_record(Measurement, path)
