import asyncio
import os
import time

import pytest

from redbench.subjects.config import Subject
from redbench.subjects.driver import open_driver


@pytest.fixture
def loop():
    with asyncio.Runner() as runner:
        yield runner


class Handle:
    """A driver whose methods block."""

    def __init__(self, loop, driver):
        self.loop, self.driver = loop, driver

    def start(self, lanes=1, warm_ups=(), **options):
        return self.loop.run(self.driver.start(lanes, warm_ups, **options))

    def ask(self, request=None, **options):
        return self.loop.run(self.driver.ask(request or {}, **options))

    def recheck(self, keys):
        return self.loop.run(self.driver.recheck(keys))

    @property
    def content(self):
        return self.driver.content


@pytest.fixture
def opened(project, loop):
    drivers = []

    def open_subject(root=project.root, task="extraction", **fields):
        drivers.append(open_driver("mine", Subject(task=task, **fields), root))
        return Handle(loop, drivers[-1])

    yield open_subject
    for driver in drivers:
        loop.run(driver.close())


@pytest.fixture
def started(opened):
    def start(**fields):
        handle = opened(**fields)
        handle.start()
        return handle

    return start


@pytest.fixture
def python(project, started):
    """Start `pipeline:run` from its source."""

    def start(source, **fields):
        project.write("pipeline.py", source)
        return started(python="pipeline:run", **fields)

    return start


@pytest.fixture
def gone():
    """Tell whether a process has ended, or does so within `patience_s`."""

    def is_gone(pid, patience_s=0):
        deadline = time.monotonic() + patience_s
        while True:
            try:
                os.kill(int(pid), 0)
            except ProcessLookupError:
                return True
            if time.monotonic() >= deadline:
                return False
            time.sleep(0.01)

    return is_gone
