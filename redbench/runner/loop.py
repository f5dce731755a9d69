"""Running a coroutine to its end from plain code, also inside a notebook's event loop."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

T = TypeVar("T")


def complete(work: Coroutine[Any, Any, T]) -> T:
    """Return the result. Ctrl-C and SIGTERM cancel the work, then raise KeyboardInterrupt."""
    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    async def wait() -> T:
        return await task

    def run() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(wait())

    def cancel() -> None:
        with suppress(RuntimeError):  # the work has just ended
            loop.call_soon_threadsafe(task.cancel)

    try:
        with _on_signals(cancel):
            if not _in_a_loop():
                return run()
            with ThreadPoolExecutor(1) as thread:
                return thread.submit(run).result()
    except asyncio.CancelledError:
        raise KeyboardInterrupt from None


def _in_a_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


@contextmanager
def _on_signals(cancel: Callable[[], None]) -> Iterator[None]:
    """Take Ctrl-C over: a caller's loop would only cancel its own task, which we are blocking."""
    before: dict[int, Any] = {}
    heard: list[int] = []

    def handle(number: int, _: object) -> None:
        if not heard:
            heard.append(number)
            cancel()
        elif number == signal.SIGINT:  # the second does not wait for a clean end
            raise KeyboardInterrupt

    if threading.current_thread() is threading.main_thread():
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            handler = signal.getsignal(number)
            if handler == signal.SIG_DFL or (number == signal.SIGINT and callable(handler)):
                before[number] = signal.signal(number, handle)
    try:
        yield
    finally:
        for taken, handler in before.items():
            signal.signal(taken, handler)
