"""Extracted graphs, kept so that the later stages can be tried again without extracting again."""

from pathlib import Path
from typing import Any

import orjson

from redbench.records.cache import cache_folder
from redbench.records.digest import digest
from redbench.records.version import __version__
from redbench.records.writing import replace_file
from redbench.runner.rig import Rig
from redbench.runner.schedule import Slot
from redbench.scoring.run import Run
from redbench.scoring.trial import Trial


class Graphs:
    def __init__(self, rig: Rig, run: Run) -> None:
        self._rig, self._run = rig, run
        # A plan that ends with extraction is there to measure it.
        feeds = any(arm.upstream is not None for arm in run.arms)
        self._reuse = feeds and not run.options.rebuild_graphs

    async def find(self, slot: Slot) -> Any:
        """Return the graph of an earlier run that everything was the same in, or None."""
        if not self._reuse or (path := self._path(slot)) is None:
            return None
        try:
            kept = orjson.loads(path.read_bytes())
        except (FileNotFoundError, orjson.JSONDecodeError):  # a damaged one is made again
            return None
        loaded = kept["loaded"]
        if loaded and await self._rig.drivers[slot.arm].recheck(list(loaded)) != loaded:
            return None
        return kept["answer"]

    def keep(self, slot: Slot, trial: Trial, content: dict[str, str]) -> None:
        if trial.timed and (path := self._path(slot)) is not None:
            known = self._run.subjects[trial.subject].content
            loaded = {key: value for key, value in content.items() if key not in known}
            replace_file(path, orjson.dumps({"answer": trial.answer, "loaded": loaded}))

    def _path(self, slot: Slot) -> Path | None:
        arm = self._run.arms[slot.arm]
        if arm.stage != "extraction":
            return None
        subject = self._run.subjects[arm.subject]
        made_by = {
            "redbench": __version__,
            "subject": subject.digest,
            "server": subject.served and subject.served.server,
            "request": self._rig.job.suites[slot.suite].task.request(slot.entry.case),
            "repeat": slot.repeat,
        }
        return cache_folder() / "graphs" / f"{digest(made_by)}.json"
