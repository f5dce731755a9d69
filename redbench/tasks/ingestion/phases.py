"""One trial: each phase in a new process, over stores that redbench owns."""

import asyncio
import shutil
import signal
from pathlib import Path
from typing import Any

from redbench.records.convert import dump
from redbench.records.errors import InputError
from redbench.tasks.bench import Bench, Event, Failure, Interrupt, Reply, TrialFailed
from redbench.tasks.ingestion.checks import TrialChecks
from redbench.tasks.ingestion.corpus import TOP, Corpus
from redbench.tasks.ingestion.evidence import DOCUMENTS, DUMP, STORE, gather, public
from redbench.tasks.ingestion.model import (
    Breakdown,
    Evidence,
    Ingested,
    IngestionCase,
    Interruption,
    Observed,
)

_SIGNALS = {"term": signal.SIGTERM, "kill": signal.SIGKILL}


def reported(event: Event, field: str) -> int:
    """Return a count that a progress event gives, or 0."""
    count = event.fields.get(field)
    return count if type(count) is int else 0


class Phases:
    def __init__(self, case: IngestionCase, corpus: Corpus, bench: Bench) -> None:
        self._case, self._corpus, self._bench = case, corpus, bench
        self._replies: dict[str, Reply] = {}
        self._evidence: dict[str, Evidence] = {}
        self._interruptions: dict[str, Interruption] = {}
        self._current = "initial"

    async def conduct(self) -> Ingested:
        try:
            await self._run()
        except TrialFailed as failed:
            cause = failed.failure
            unread = cause.code == "malformed" or cause.kind != "subject"
            status: Any = "INCOMPLETE" if unread else "FAIL"
            self._observe(Breakdown(phase=self._current, status=status, message=cause.message))
            message = f"{self._current}: {cause.message}"
            raise TrialFailed(Failure(cause.kind, cause.code, message)) from None
        checks = TrialChecks(self._case, self._observe(None)).checks
        # A pipeline that skips work is the fastest, so such a trial must give no speed sample.
        if unmet := [check.name for check in checks if check.status != "PASS"]:
            raise TrialFailed(Failure("subject", "oracle", f"did not pass {', '.join(unmet)}"))
        initial = self._evidence["initial"]
        queues = initial.report.queues or {}
        return Ingested(
            steps=tuple(self._replies),
            reported_progress=bool(self._replies["initial"].events),
            fingerprints=initial.fingerprints,
            store_bytes=initial.store_bytes,
            queue_peaks={name: q.peak for name, q in queues.items() if q.peak is not None},
        )

    async def _run(self) -> None:
        folder = self._bench.folder / "initial"
        await self._finish("initial", "initial", folder)
        if "restart" in self._case.gates:
            # With nothing to ingest, whatever it dumps must have come from the store.
            await self._finish("reopen", "replay", folder, empty=True)
            await self._finish("replay", "replay", folder)
        for gate in _SIGNALS:
            if gate in self._case.gates:
                await asyncio.to_thread(shutil.rmtree, folder, ignore_errors=True)
                folder = self._bench.folder / gate
                if await self._interrupt(gate, folder):
                    await self._finish(gate, "resume", folder)

    async def _finish(self, name: str, phase: str, folder: Path, *, empty: bool = False) -> None:
        self._current = name
        try:
            request = await asyncio.to_thread(self._lay_out, phase, folder, empty)
            reply = self._replies[name] = await self._bench.ask(request, fresh=True)
            self._evidence[name] = await asyncio.to_thread(
                gather, self._case, self._corpus, folder, reply
            )
        except InputError as error:
            message = public("; ".join(error.problems[:3]), folder)
            raise TrialFailed(Failure("subject", "malformed", message)) from None

    async def _interrupt(self, gate: str, folder: Path) -> bool:
        self._current, half = gate, (self._case.documents + 1) // 2
        request = await asyncio.to_thread(self._lay_out, "initial", folder, False)
        reply = self._replies[f"before {gate}"] = await self._bench.ask(
            request | {"interrupt_at": half},
            fresh=True,
            interrupt=Interrupt(_SIGNALS[gate], lambda event: reported(event, "admitted") >= half),
        )
        self._interruptions[gate] = Interruption(
            signalled=reply.interrupted,
            stopped=reply.failure is None or reply.failure.code != "timeout",
            acknowledged=max((reported(event, "stored") for event in reply.events), default=0),
        )
        return reply.interrupted

    def _lay_out(self, phase: str, folder: Path, empty: bool) -> dict[str, Any]:
        """Write the documents anew, since a subject may have consumed them."""
        (folder / STORE).mkdir(parents=True, exist_ok=True)
        (folder / DUMP).unlink(missing_ok=True)
        with (folder / DOCUMENTS).open("wb") as file:
            file.writelines(() if empty else self._corpus.lines())
        return {
            "phase": phase,
            "documents": str(folder / DOCUMENTS),
            "store": str(folder / STORE),
            "dump": str(folder / DUMP),
            "probes": self._corpus.probes,
            "top": TOP,
        }

    def _observe(self, breakdown: Breakdown | None) -> Observed:
        observed = Observed(
            phases=self._evidence, interruptions=self._interruptions, breakdown=breakdown
        )
        self._bench.observed.update(dump(observed))
        return observed
