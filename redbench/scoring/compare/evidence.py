"""What a comparison needs from the trials, read in one pass over each journal."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from pathlib import Path

from redbench.records.errors import Refusal
from redbench.records.reading import shown
from redbench.scoring.compare.record import FAILED_SHARE, Side
from redbench.scoring.compare.sides import Entrant
from redbench.scoring.compare.skim import skim_trial
from redbench.scoring.folder import JOURNAL_FILE
from redbench.scoring.speed import samples_of
from redbench.scoring.trial import Trial
from redbench.stats.quantiles import nearest_rank
from redbench.tasks.task import Counts, Metric

CaseCounts = dict[str, Counts]
CaseSamples = dict[str, list[float]]

WALL, INGEST, BATCH_TAIL, MEMORY = "trial_wall_s", "ingest_s", "batch_p95_s", "max_rss_bytes"
# These counts stand beside the task's own, whose names hold no space.
FAILED = Metric(FAILED_SHARE, {"trials failed": 1}, {"trials made": 1}, higher_is_better=False)
_KEPT = {WALL, f"cached_{WALL}"}
_KEPT_WITH_ORACLE = {INGEST, f"cached_{INGEST}", MEMORY}
_CORPORA = ("repository=", "corpus=")
_CRASHES = ("exception", "crash")


class Evidence:
    """One arm's trials on one suite, by case. Counts are means over the repeats."""

    def __init__(self, entrant: Entrant, *, slices: bool) -> None:
        self.entrant = entrant
        self.counts: CaseCounts = {}
        self.slices: defaultdict[str, CaseCounts] = defaultdict(dict)
        self.samples: defaultdict[str, CaseSamples] = defaultdict(dict)
        self.corpora: defaultdict[str, set[str]] = defaultdict(set)
        self.trials: Counter[str] = Counter()
        self.failed: Counter[str] = Counter()
        self.hosts: set[str | None] = set()
        self.blank = self.crashed = 0
        self._keeps_slices = slices
        self._kept = _KEPT if entrant.accuracy.metrics else _KEPT | _KEPT_WITH_ORACLE

    @property
    def side(self) -> Side:
        entrant = self.entrant
        return Side(
            run=entrant.results.folder.name,
            label=entrant.label,
            subject=entrant.arm.subject,
            arm=entrant.number,
            params=entrant.arm.params,
            trials=self.trials.total(),
            failed=self.failed.total(),
        )

    def add(self, trial: Trial) -> None:
        case = trial.case
        self.trials[case] = self.trials.get(case, 0) + 1
        self.blank += trial.blank
        if trial.failure is not None and trial.subject_failed:
            self.failed[case] += 1
            self.crashed += trial.failure.kind == "subject" and trial.failure.code in _CRASHES
        _accumulate(self.counts, case, trial.counts)
        for name, counts in trial.slices.items():
            if self._keeps_slices:
                _accumulate(self.slices[name], case, counts)
            if name.startswith(_CORPORA):
                self.corpora[name].add(case)
        if not trial.timed:
            return
        self.hosts.add(trial.host)
        for name, value in samples_of(trial):
            if name in self._kept:
                self.samples[name].setdefault(case, []).append(value)
        # The batches of one trial are not independent, so each trial gives one sample of its tail.
        if batches := trial.samples.get("batch_s"):
            tail = nearest_rank(sorted(batches), 0.95)
            self.samples[BATCH_TAIL].setdefault(case, []).append(tail)

    def finish(self) -> None:
        """Turn sums into means, so that more repeats make no total larger."""
        entrant = self.entrant
        if self.trials.total() != entrant.accuracy.trials:
            raise Refusal(
                f"{shown(entrant.results.folder / JOURNAL_FILE)}: {entrant.label} has"
                f" {self.trials.total():,} of its {entrant.accuracy.trials:,} trials on"
                f" {entrant.suite.name}; restore the file"
            )
        for case, made in self.trials.items():
            self.counts[case] |= {"trials failed": self.failed.get(case, 0), "trials made": made}
        repeated = {case: made for case, made in self.trials.items() if made > 1}
        for by_case in (self.counts, *self.slices.values()):
            for case in by_case.keys() & repeated.keys():
                by_case[case] = {name: n / repeated[case] for name, n in by_case[case].items()}


def _accumulate(by_case: CaseCounts, case: str, counts: Counts) -> None:
    if (sums := by_case.get(case)) is None:
        by_case[case] = counts
    else:
        for name, count in counts.items():
            sums[name] = sums.get(name, 0.0) + count


def gather(
    arms: Iterable[Entrant], sliced: Collection[Entrant] = ()
) -> dict[tuple[Path, int, str], Evidence]:
    """Return each arm's evidence by its key, with counts by slice for those in `sliced`."""
    found = {entrant.key: Evidence(entrant, slices=entrant in sliced) for entrant in arms}
    runs = {key[0]: evidence.entrant.results for key, evidence in found.items()}
    for folder, results in runs.items():
        arms_here = {key[1:]: evidence for key, evidence in found.items() if key[0] == folder}
        for trial in results.trials(skim_trial):
            if evidence := arms_here.get((trial.arm, trial.suite)):
                evidence.add(trial)
    for evidence in found.values():
        evidence.finish()
    return found
