"""Running the executions in their order, and judging each as it ends."""

import signal
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from redbench.records.cache import scratch_folder
from redbench.records.digest import digest_bytes
from redbench.records.text import scrub
from redbench.runner.journal import Journal
from redbench.runner.measure.commands import Command
from redbench.runner.measure.drift import Watch
from redbench.runner.request import Listener
from redbench.scoring.measurement import Cause, Phase, Problem, Sample, Stream
from redbench.subjects.supervisor import MAX_STREAM_BYTES, Finished, Supervisor

_QUOTED_CHARS = 600


def schedule(commands: Sequence[Command], samples: int) -> Iterator[tuple[int, Command, Phase]]:
    """Yield the primes, then blocks of every workload and phase, each starting one further on."""
    for command in commands:
        phases = command.workload.phases
        yield 0, command, "PRIMED_SHARED" if "PRIMED_SHARED" in phases else phases[0]
    cells = [(command, phase) for command in commands for phase in command.workload.phases]
    for block in range(samples):
        for position in range(len(cells)):
            yield block + 1, *cells[(block + position) % len(cells)]


class Sampler:
    """Keeps what it has seen, so that an interrupted measurement still has a record."""

    def __init__(self, watch: Watch, journal: Journal, listener: Listener, cwd: Path) -> None:
        self._watch, self._journal, self._listener, self._cwd = watch, journal, listener, cwd
        self.samples: list[Sample] = []
        self.primes: dict[str, Sample] = {}
        self.problems: dict[tuple[Cause, str | None], Problem] = {}

    async def run(self, commands: Sequence[Command], samples: int) -> None:
        """Stop at a failure or at drift, since no later sample could mend the record."""
        total = sum(1 + samples * len(command.workload.phases) for command in commands)
        with ExitStack() as kept:
            cached = any(command.workload.cache_env for command in commands)
            scratch = kept.enter_context(scratch_folder()) if cached else None
            shared = {
                command.name: _new_cache(command, scratch, kept)
                for command in commands
                if "PRIMED_SHARED" in command.workload.phases
            }
            async with Supervisor() as supervisor:
                self._listener.progress(0, total)
                for block, command, phase in schedule(commands, samples):
                    with ExitStack() as own:
                        cache = shared[command.name] if phase == "PRIMED_SHARED" else {}
                        if phase == "COLD_UNIQUE":
                            cache = _new_cache(command, scratch, own)
                        finished = await supervisor.run(
                            command.argv,
                            cwd=self._cwd,
                            env=command.env | cache,
                            timeout_s=command.workload.timeout_s,
                        )
                        succeeded = self._keep(command, phase, block, finished)
                    self._listener.progress(len(self.samples), total)
                    if self.look_for_drift() or not succeeded:
                        return

    def look_for_drift(self, *, last: bool = False) -> bool:
        if found := self._watch.drift(last=last):
            self.invalidate("drift", None, "; ".join(found))
        return bool(found)

    def invalidate(self, cause: Cause, workload: str | None, message: str) -> None:
        problem = Problem(cause=cause, workload=workload, message=message)
        self.problems.setdefault((cause, workload), problem)

    def _keep(self, command: Command, phase: Phase, block: int, finished: Finished) -> bool:
        workload, failure = command.workload, _failure(command, finished)
        whole = not (finished.overflowed or finished.timed_out)
        stdout, stderr = (
            Stream(len(data), digest_bytes(data) if whole else None)
            for data in (finished.stdout, finished.stderr)
        )
        sample = Sample(
            workload=command.name,
            phase=phase,
            block=block,
            order=len(self.samples),
            timed=block > 0 and failure is None,
            wall_s=finished.wall_s,
            user_s=finished.user_s,
            system_s=finished.system_s,
            max_rss_bytes=finished.max_rss_bytes,
            exit=finished.exit,
            timed_out=finished.timed_out,
            overflowed=finished.overflowed,
            stdout=stdout,
            stderr=stderr,
            leftovers=finished.leftovers,
        )
        self._journal.append(sample)
        self.samples.append(sample)
        prime = self.primes.setdefault(command.name, sample)

        def fault(cause: Cause, what: str) -> None:
            if (cause, command.name) not in self.problems and not cause.endswith("output"):
                self._quote(command, finished.stderr)
            which = f"sample {block}" if block else "the prime"
            self.invalidate(cause, command.name, f"{which} {what}")

        if failure:
            fault(*failure)
            return False
        if stderr.bytes and "stderr" not in workload.allow:
            fault("stderr", "wrote to stderr")
        if workload.stdout_sha256 and stdout.sha256 != workload.stdout_sha256.lower():
            fault(
                "wrong-output",
                f"printed output whose SHA-256 is {stdout.sha256}, not the pinned one",
            )
        elif stdout != prime.stdout and "changing-output" not in workload.allow:
            fault("changing-output", "printed other output than the prime")
        return True

    def _quote(self, command: Command, stderr: bytes) -> None:
        """Show the end of stderr. It is not stored, since it may hold anything."""
        if text := stderr.decode(errors="replace").strip():
            hidden = scrub(text, self._cwd, command.secrets)
            self._listener.note(f"stderr of {command.name}: {hidden[-_QUOTED_CHARS:]}")


def _new_cache(command: Command, scratch: Path | None, owner: ExitStack) -> dict[str, str]:
    folder = TemporaryDirectory(dir=scratch, ignore_cleanup_errors=True)
    return {str(command.workload.cache_env): owner.enter_context(folder)}


def _failure(command: Command, finished: Finished) -> tuple[Cause, str] | None:
    workload = command.workload
    if finished.overflowed:
        return "overflow", f"wrote over {MAX_STREAM_BYTES >> 20} MiB to a stream, and was ended"
    if finished.timed_out:
        return "timeout", f"did not end within {workload.timeout_s:g} s"
    if finished.exit < 0:
        return (
            "signal",
            f"was ended by signal {-finished.exit} ({signal.strsignal(-finished.exit)})",
        )
    if finished.exit != workload.expected_exit:
        return "exit", f"exited with {finished.exit}, not {workload.expected_exit}"
    return None
