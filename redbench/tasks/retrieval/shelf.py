"""The corpora of one suite for the length of a run, and each arm's own copies of them."""

from collections.abc import Iterable
from contextlib import ExitStack
from pathlib import Path

from redbench.records.cache import scratch_folder
from redbench.records.errors import InputError
from redbench.records.reading import shown
from redbench.tasks.bench import Workspace
from redbench.tasks.repository import check_checkout, find_snapshot
from redbench.tasks.retrieval.corpus import Corpus, Documents, Folder
from redbench.tasks.retrieval.model import RetrievalCase, RetrievalSettings
from redbench.tasks.revision import absence, revision_of


def collection(settings: RetrievalSettings, folder: Path) -> Folder | Documents | None:
    """Return the corpus that the suite's own folder holds."""
    if settings.corpus is None or settings.corpus.path is None:
        return None
    path = folder / settings.corpus.path
    if not path.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{shown(path)}: a link that leaves the suite; put a copy in its place")
    if not path.exists():
        raise InputError(f"{shown(path)}: not found; check corpus.path in suite.toml")
    return Folder(path) if settings.corpus.is_folder else Documents(path)


class Shelf(ExitStack):
    """Leaving it removes the copies."""

    def __init__(
        self, settings: RetrievalSettings, cases: Iterable[RetrievalCase], workspace: Workspace
    ) -> None:
        super().__init__()
        self.settings = settings
        self.cases = list(cases)
        self.live = workspace.live
        self._copies: dict[tuple[int, Corpus], Path] = {}
        self._corpora: dict[tuple[str | None, str | None], Corpus | None] = {
            (None, None): collection(settings, workspace.folder)
        }
        for name, repository in settings.repositories.items():
            if name in workspace.checkouts:
                check_checkout(name, repository, workspace.checkouts[name])
        for key in dict.fromkeys(revision_of(case, settings) for case in self.cases):
            if key[0] and key[1]:
                repository = settings.repositories[key[0]]
                self._corpora[key] = find_snapshot(key[0], repository, key[1], workspace)

    def corpus(self, case: RetrievalCase) -> Corpus | None:
        return self._corpora.get(revision_of(case, self.settings))

    def absence(self, case: RetrievalCase) -> str | None:
        """Return why the case's repository cannot be read, with the mend."""
        name, _ = revision_of(case, self.settings)
        return None if name is None or self.corpus(case) else absence(name)

    def lend(self, corpus: Corpus, arm: int) -> Path:
        """Return the arm's own copy, which no other arm is told of."""
        if (arm, corpus) not in self._copies:
            self._copies[arm, corpus] = corpus.copy(self.enter_context(scratch_folder()))
        return self._copies[arm, corpus]
