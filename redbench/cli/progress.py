"""A run's notes and progress, on stderr."""

import sys
import time
from typing import TYPE_CHECKING

from redbench.cli.output import note
from redbench.runner.request import Listener

if TYPE_CHECKING:
    from rich.progress import Progress

_QUIET_S = 0.4  # a run this short needs no bar, nor the time to import one
_LOG_EVERY_S = 30.0


class TerminalListener(Listener):
    """Draws a bar on a terminal. In a log, writes a line now and then."""

    def __init__(self, noun: str = "trials") -> None:
        self._noun = noun
        self._bar: Progress | None = None
        self._start: tuple[float, int] | None = None
        self._logged = 0.0

    def note(self, text: str) -> None:
        note(text)

    def progress(self, done: int, total: int) -> None:
        now = time.monotonic()
        began, done_before = self._start = self._start or (now, done)
        elapsed = now - began
        left = (
            round(elapsed / (done - done_before) * (total - done)) if done > done_before else None
        )
        eta = "unknown" if left is None else f"{left // 3600}:{left // 60 % 60:02}:{left % 60:02}"
        if done == total:
            self.close()
        elif sys.stderr.isatty():
            if elapsed > _QUIET_S:
                self._draw(done, total, eta)
        elif elapsed - self._logged >= _LOG_EVERY_S:
            self._logged = elapsed
            note(f"{done:,}/{total:,} {self._noun}, ETA {eta}")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.stop()
        self._bar, self._start, self._logged = None, None, 0.0

    def _draw(self, done: int, total: int, eta: str) -> None:
        from rich.console import Console
        from rich.progress import BarColumn, Progress

        if self._bar is None:
            text = f"{{task.completed:,}}/{total:,} {self._noun}, ETA {{task.description}}"
            console = Console(stderr=True)
            self._bar = Progress(
                BarColumn(), text, console=console, transient=True, auto_refresh=False
            )
            self._bar.add_task(eta, total=total)
            self._bar.start()
        self._bar.update(self._bar.task_ids[0], completed=done, description=eta, refresh=True)
