"""The named checks of one trial, from what redbench observed."""

from collections.abc import Iterable

from redbench.records.text import counted
from redbench.tasks.ingestion.model import GATES, MODES, Evidence, IngestionCase, Observed
from redbench.tasks.task import Check

# What is counted, and what is wrong with it.
_FLAWS = {
    "documents.stored": ("document", "missing"),
    "documents.unique": ("document", "stored again"),
    "documents.intact": ("document", "with other text than was given"),
    "chunks.cover": ("document", "with text that is in no chunk"),
    "chunks.unique": ("chunk", "stored again"),
    "chunks.intact": ("chunk", "with text that is not in the document"),
    "vectors.present": ("chunk", "without a vector"),
    "vectors.finite": ("vector", "with NaN or infinity"),
    "vectors.width": ("vector", "not of the declared dimensions"),
    "vectors.distinct": ("vector", "all zero, or equal to that of another text"),
    "probes.keyword": ("probe", "without the word's one document first"),
    "probes.semantic": ("probe", "with no hit, too many, or an unknown document"),
    "probes.hybrid": ("probe", "with no hit, too many, or an unknown document"),
    "shutdown.files": ("file", "left behind"),
}


class TrialChecks:
    """`checks` are those that were due; `left_out` gives the reason for each other group."""

    def __init__(self, case: IngestionCase, observed: Observed) -> None:
        self.checks: list[Check] = []
        self.left_out: dict[str, str] = {
            g: "not among the case's gates" for g in GATES if g not in case.gates
        }
        self._case, self._observed, self._phases = case, observed, observed.phases
        if not self._finished("initial.finished", "initial"):
            return
        self._initial = self._phases["initial"]
        self._features = set(self._initial.report.features or ())
        self._embeds = bool(self._features & {"semantic", "hybrid"} or self._initial.vectors)
        self._identity()
        self._contents()
        self._stages()
        self._queues()
        self._shutdown()
        if "restart" in case.gates:
            self._restart()
        for gate in ("term", "kill"):
            if gate in case.gates:
                self._interruption(gate)

    def _judge(
        self, name: str, faults: Iterable[str] = (), gaps: Iterable[str] = (), detail: str = ""
    ) -> bool:
        """A fault outranks a gap in the evidence. Return whether the check passed."""
        if fault := next(iter(faults), None):
            self.checks.append(Check(name, "FAIL", fault))
        elif gap := next(iter(gaps), None):
            self.checks.append(Check(name, "INCOMPLETE", gap))
        else:
            self.checks.append(Check(name, "PASS", detail))
        return self.checks[-1].status == "PASS"

    def _finished(self, name: str, *phases: str) -> bool:
        broken = self._observed.breakdown
        if broken is not None and broken.phase in phases:
            self.checks.append(Check(name, broken.status, broken.message))
            return False
        unreached = ["an earlier phase ended the trial" for p in phases if p not in self._phases]
        return self._judge(name, gaps=unreached)

    def _identity(self) -> None:
        report = self._initial.report
        needed = ["recipe", "features", *(["model", "dimensions"] if self._embeds else [])]
        gaps = [f"the answer has no {field}" for field in needed if not getattr(report, field)]
        if not self._features & set(MODES):
            gaps.append(f"features has none of {', '.join(MODES)}")
        lacking = sorted(set(self._case.features) - self._features)
        faults = [f"the case needs the feature {name}" for name in lacking]
        declared = (report.recipe, report.model, " ".join(report.features or ()))
        self._judge("identity.declared", faults, gaps, "; ".join(filter(None, declared)))

    def _contents(self) -> None:
        initial = self._initial
        if not self._embeds:
            self.left_out["vectors"] = "the subject does not declare the feature"
        for name in _FLAWS:
            group, _, mode = name.partition(".")
            faults = _flaw(name, initial)
            if group == "probes":
                if mode in initial.fingerprints:
                    self._judge(name, faults)
                elif mode in self._features:
                    self._judge(name, gaps=[f"the answer has no probes.{mode}"])
                else:
                    self.left_out[name] = "the subject does not declare the feature"
            elif group == "vectors" and self._embeds and name != "vectors.present":
                if name == "vectors.width" and initial.report.dimensions is None:
                    self._judge(name, gaps=["the answer has no dimensions"])
                else:
                    self._judge(name, faults, [] if initial.vectors else ["the dump has no vector"])
            elif group != "shutdown" and group not in self.left_out:
                self._judge(name, faults)

    def _expected_work(self) -> dict[str, int | None]:
        """Only for a stage of the subject's own does redbench take its word."""
        report, chunks = self._initial.report, self._initial.chunks
        own = {stage: report.expected.get(stage) for stage in report.work | report.expected}
        due = {"store": self._case.documents, "chunk": chunks}
        if self._embeds or report.work.get("embed"):
            due["embed"] = chunks
        if self._features & {"keyword", "hybrid"} or report.work.get("index"):
            due["index"] = chunks
        return due | {s: n for s, n in own.items() if s not in ("store", "chunk", "embed", "index")}

    def _stages(self) -> None:
        for stage, expected in self._expected_work().items():
            name, done = f"stage.{stage}", self._initial.report.work.get(stage)
            if done is None or expected is None:
                field = "work" if done is None else "expected"
                self._judge(name, gaps=[f"the answer has no {field}.{stage}"])
            else:
                counts = f"{done:,} done, {expected:,} expected"
                kind = "duplicate work" if done > expected else "lost work"
                self._judge(name, [f"{kind}: {counts}"] * (done != expected), detail=counts)

    def _queues(self) -> None:
        tables = {phase: evidence.report.queues for phase, evidence in self._phases.items()}
        if all(table == {} for table in tables.values()):
            self.left_out["queues"] = "the subject declares that it has none"
            return
        names = sorted({name for table in tables.values() for name in table or ()})
        for check, field in (("queues.drained", "pending"), ("queues.lossless", "dropped")):
            faults = []
            gaps = [f"{p}: the answer has no queues" for p in tables if tables[p] is None]
            for phase, table in tables.items():
                for name in names:
                    if (count := getattr((table or {}).get(name), field, None)) is None:
                        gaps.append(f"{phase}: the answer has no queues.{name}.{field}")
                    elif count:
                        faults.append(f"{phase}: {count:,} {field} in {name}")
            self._judge(check, faults, gaps)

    def _shutdown(self) -> None:
        files, processes = [], []
        for phase, evidence in self._phases.items():
            files += [f"{phase}: {fault}" for fault in _flaw("shutdown.files", evidence)]
            if flaw := evidence.flaws.get("shutdown.processes"):
                processes.append(f"{phase}: {counted(flaw.count, 'process', 'processes')} ran on")
        self._judge("shutdown.files", files)
        self._judge("shutdown.processes", processes)

    def _restart(self) -> None:
        if not self._finished("restart.finished", "reopen", "replay"):
            return
        faults, gaps = [], []
        for phase in ("reopen", "replay"):
            work = self._phases[phase].report.work
            gaps += [
                f"{phase}: the answer has no work.{s}"
                for s in self._expected_work()
                if s not in work
            ]
            if redone := ", ".join(f"{stage} {n:,}" for stage, n in work.items() if n):
                faults.append(f"{phase}: work was done again ({redone})")
        if "documents" not in self._phases["reopen"].fingerprints:
            faults.insert(0, "the store came back empty; for one in memory, set gates = []")
        self._judge("restart.reused", faults, gaps)
        self._judge("restart.fingerprints", [*self._changed("reopen"), *self._changed("replay")])

    def _interruption(self, gate: str) -> None:
        seen, resumed = self._observed.interruptions.get(gate), self._phases.get(gate)
        stored = resumed.report.work.get("store") if resumed else None
        if seen is not None:
            gaps = []
            if not seen.signalled:
                gaps.append("it never reported `admitted` at the request's interrupt_at")
            elif stored == 0:
                gaps.append("nothing was left to resume; wait for the signal at interrupt_at")
            faults = ["it ran on until its timeout"] * (not seen.stopped)
            self._judge(f"{gate}.interrupted", faults, gaps)
            if not seen.signalled:
                return
        if not self._finished(f"{gate}.resumed", gate) or seen is None:
            return
        self._judge(f"{gate}.fingerprints", self._changed(gate))
        name, left = f"{gate}.writes_kept", self._case.documents - seen.acknowledged
        if stored is None:
            self._judge(name, gaps=["the answer has no work.store"])
        elif stored > left:
            before = f"{seen.acknowledged:,} of {self._case.documents:,} were reported as stored"
            self._judge(name, [f"{before}, yet resume stored {stored:,}"])
        elif seen.acknowledged:
            self._judge(name)
        else:
            self.left_out[name] = "no document was reported as stored before the signal"

    def _changed(self, phase: str) -> list[str]:
        first, later = self._initial.fingerprints, self._phases[phase].fingerprints
        names = [name for name in first | later if first.get(name) != later.get(name)]
        return [f"{phase}: not as after initial: {', '.join(names)}"] if names else []


def _flaw(name: str, evidence: Evidence) -> list[str]:
    if (flaw := evidence.flaws.get(name)) is None:
        return []
    noun, wrong = _FLAWS[name]
    return [f"{counted(flaw.count, noun)} {wrong} (first: {flaw.first})"]
