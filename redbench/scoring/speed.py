"""The speed record: times and resources of the trials that did their work."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from attrs import Factory, frozen

from redbench.records.profile import profile
from redbench.records.values import Figure, NotObserved
from redbench.scoring.rows import Cell, Row, Tally
from redbench.scoring.trial import Trial
from redbench.stats.quantiles import summarise
from redbench.tasks.bench import Reply
from redbench.tasks.task import Counts

_ALWAYS = ("trial_wall_s", "call_wall_s", "cpu_s", "max_rss_bytes", "progress_gap_s")
_MOST_NAMES = 100  # a subject that names each chunk as a phase must not flood the record
_LARGEST_COUNT = 2**64  # a sum that reached infinity could not be read back


@frozen(kw_only=True)
class SpeedRow(Row):
    # Each name ends in its unit. A phase's or stage's own name follows a colon.
    metric_names = r"[a-z][a-z0-9_]*_(s|bytes|items)(:[\s\S]*)?"

    host: str | None = None  # if not the run's; unlike hosts never share a row
    blank: int = 0  # empty answers where something was to be found: they give no sample
    reused: int = 0
    lagged_calls: int = 0  # left out, because redbench itself was too busy to time them
    counts: Counts = Factory(dict)  # the sums of what the subject reported under "counts"


@profile("redbench-speed/1")
@frozen
class Speed:
    rows: tuple[SpeedRow, ...]


def progress_samples(replies: Sequence[Reply]) -> dict[str, list[float]]:
    """Return one trial's time in each phase, and the gaps between its events."""
    phases: defaultdict[str, float] = defaultdict(float)
    gaps: list[float] = []
    for reply in replies:
        if not reply.events or reply.wall_s is None or reply.interrupted:
            continue
        gaps += [later.at_s - earlier.at_s for earlier, later in pairwise(reply.events)]
        starts = [(e.fields["phase"], e.at_s) for e in reply.events if "phase" in e.fields]
        for (name, start), (_, end) in pairwise([*starts, (None, reply.wall_s)]):
            phases[f"phase_s:{name}"] += end - start
    samples = {name: [seconds] for name, seconds in phases.items()}
    return samples | {"progress_gap_s": gaps} if gaps else samples


def samples_of(trial: Trial) -> Iterator[tuple[str, float]]:
    """Yield a timed trial's samples. What a server's cache sped up is kept under other names."""
    prefix = "cached_" if trial.calls and trial.cached else ""
    if trial.wall_s is not None and not any(call.lag_s is not None for call in trial.calls):
        yield f"{prefix}trial_wall_s", trial.wall_s
        for name, values in trial.samples.items():
            for value in values:
                yield prefix + name, value
    if trial.cpu_s is not None:
        yield "cpu_s", trial.cpu_s
    if trial.max_rss_bytes is not None:
        yield "max_rss_bytes", trial.max_rss_bytes
    for call in trial.calls:
        if call.fault is None and call.lag_s is None:
            prefix = "cached_" if call.cached_tokens else ""
            yield f"{prefix}call_wall_s", call.wall_s
            if call.first_token_s is not None:
                yield f"{prefix}first_token_s", call.first_token_s
            if call.first_answer_s is not None:
                yield f"{prefix}first_answer_token_s", call.first_answer_s


class _HostSamples:
    def __init__(self) -> None:
        self.samples: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self.counts: defaultdict[str, float] = defaultdict(float)
        self.failures: Counter[str] = Counter()
        self.trials = self.timed = self.blank = self.reused = self.lagged_calls = 0


class SpeedTally(Tally):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        self._hosts: defaultdict[str | None, _HostSamples] = defaultdict(_HostSamples)

    def add(self, trial: Trial, answer: Any) -> None:
        host = self._hosts[trial.host]
        host.trials += 1
        host.blank += trial.blank
        host.reused += trial.reused
        if trial.failure is not None:
            host.failures[trial.failure.kind] += 1
        if not trial.timed:
            return
        host.timed += 1
        if trial.calls:
            host.lagged_calls += sum(call.lag_s is not None for call in trial.calls)
        for name, value in samples_of(trial):
            if len(host.samples) < _MOST_NAMES or name in host.samples or name in _ALWAYS:
                host.samples[name].append(value)
        if type(trial.answer) is dict and type(counts := trial.answer.get("counts")) is dict:
            for name, count in counts.items():
                summable = type(count) in (int, float) and abs(count) < _LARGEST_COUNT
                if summable and (len(host.counts) < _MOST_NAMES or name in host.counts):
                    host.counts[name] += count

    def rows(self, head: dict[str, Any]) -> list[SpeedRow]:
        names = sorted(self._hosts, key=str) or [None]
        return [self._row(head, name, self._hosts[name]) for name in names]

    def _row(self, head: dict[str, Any], name: str | None, host: _HostSamples) -> SpeedRow:
        names = dict.fromkeys([*_ALWAYS, *sorted(host.samples)])
        own: dict[str, Any] = {
            "trials": host.trials,
            "failed": host.failures.total(),
            "failures": dict(sorted(host.failures.items())),
        }
        return SpeedRow(
            **head | own,
            metrics={metric: self._figure(metric, host) for metric in names},
            host=name,
            blank=host.blank,
            reused=host.reused,
            lagged_calls=host.lagged_calls,
            counts=dict(sorted(host.counts.items())),
        )

    def _figure(self, name: str, host: _HostSamples) -> Figure:
        samples = host.samples.get(name, ())
        if len(samples) >= (2 if name == "progress_gap_s" else 1):
            return summarise(samples)
        if self.cell.subject.stored:
            return NotObserved("stored answers were not run")
        if not host.timed:
            reused = "the answers were reused from an earlier run"
            return NotObserved(reused if host.reused else "no trial gave a usable answer")
        if name == "progress_gap_s":
            return NotObserved("the subject reported fewer than two gaps")
        if f"cached_{name}" in host.samples:
            return NotObserved(f"every sample hit the server's prompt cache; see cached_{name}")
        if host.lagged_calls and name.endswith("wall_s"):
            return NotObserved("redbench itself was the bottleneck; lower --jobs")
        if name == "call_wall_s":
            return NotObserved("no model call was metered")
        return NotObserved("the subject has no process of its own")
