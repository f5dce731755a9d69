"""A subject as it is in the config now."""

from collections.abc import Iterable

from redbench.registry.layout import Registry
from redbench.runner.choosing import subject_called
from redbench.runner.config import load_config
from redbench.runner.given import Subjects
from redbench.runner.identity import subject_config
from redbench.runner.loop import complete
from redbench.scoring.run import RunSubject
from redbench.subjects.driver import recheck


class Present:
    """Only a run tells which modules a subject loads, so its content is looked up by their keys."""

    def __init__(self, registry: Registry, name: str, given: Subjects = ()) -> None:
        self._root, self._name = registry.root, name
        self.subject = subject_called(load_config(registry), name, given, [])
        self.config = subject_config(self.subject, registry.root)
        self._content: dict[str, str] = {}
        self._asked: set[str] = set()

    def identity(self, keys: Iterable[str]) -> RunSubject:
        wanted = sorted(set(keys))
        if new := [key for key in wanted if key not in self._asked]:
            self._content |= complete(recheck(self._name, self.subject, self._root, new))
            self._asked.update(new)
        content = {key: self._content[key] for key in wanted if key in self._content}
        return RunSubject(version=self.subject.version, config=self.config, content=content)
