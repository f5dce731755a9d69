"""How a suite pins git repositories, and how a case names one of them and a commit."""

import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from attrs import Factory, frozen

from redbench.records.errors import InputError, choices
from redbench.records.reading import read_text
from redbench.tasks.task import AnyTask, Case, Settings

_COMMIT = re.compile(r"[0-9a-f]{40}|[0-9a-f]{64}")
_SHORTEST = 7
# Corvint files traces under a `scored_revision` that they must stay clear of. It is no trace's own.
_TRACED = re.compile(rf'"scored_revision"\s*:\s*"\w+"|\b([0-9a-f]{{{_SHORTEST},64}})\b')


def _check_commit(field: str, commit: str | None) -> None:
    if commit is not None and not _COMMIT.fullmatch(commit):
        raise ValueError(f"{field}: not a full commit id; give what `git rev-parse` prints")


@frozen(kw_only=True)
class Repository:
    url: str
    commit: str | None = None  # None if each case gives its own

    def __attrs_post_init__(self) -> None:
        _check_commit("commit", self.commit)
        if not self.url.strip() or self.url.startswith("-") or not self.url.isprintable():
            raise ValueError("url: give the address that `git clone` takes")
        if re.match(r"https?://[^/]*@", self.url, re.IGNORECASE):
            raise ValueError("url: it holds a user name or token; use a git credential helper")

    @property
    def address(self) -> str:
        """The URL in one spelling for HTTPS and SSH."""
        bare = re.sub(r"^(\w+://)?([^/@]+@)?", "", self.url).replace(":", "/")
        return bare.rstrip("/").removesuffix(".git")


@frozen(kw_only=True)
class RepositorySettings(Settings):
    repositories: dict[str, Repository] = Factory(dict)


@frozen(kw_only=True)
class RepositoryCase(Case):
    repository: str | None = None
    commit: str | None = None
    outcome_commit: str | None = None  # the change that the gold was taken from

    def __attrs_post_init__(self) -> None:
        _check_commit("commit", self.commit)
        _check_commit("outcome_commit", self.outcome_commit)


def repository_id(case: RepositoryCase, settings: RepositorySettings) -> str | None:
    """Return the case's repository. A suite's only one need not be named."""
    if case.repository is None and len(settings.repositories) == 1:
        return next(iter(settings.repositories))
    return case.repository


def pinned_commit(case: RepositoryCase, settings: RepositorySettings) -> str | None:
    repository = settings.repositories.get(repository_id(case, settings) or "")
    return (case.commit or repository.commit) if repository else None


def revision_of(
    case: RepositoryCase, settings: RepositorySettings
) -> tuple[str | None, str | None]:
    """Return the case's repository and commit, if it has them."""
    return repository_id(case, settings), pinned_commit(case, settings)


def absence(name: str) -> str:
    return f"repository {name} is not here; add --prepare or --checkout {name}=PATH"


def revision_problems(case: RepositoryCase, settings: RepositorySettings) -> Iterator[str]:
    name = repository_id(case, settings)
    if name in settings.repositories:
        if not pinned_commit(case, settings):
            yield f"commit: missing; give it here, or for {name!r} in suite.toml"
    elif name is not None:
        yield f"repository: suite.toml has no {name!r}; {choices(name, settings.repositories)}"
    elif settings.repositories:
        yield f"repository: missing; {choices('', settings.repositories)}"
    elif case.commit:
        yield "commit: the suite has no repositories; add one to suite.toml"


def traced(
    cases: Mapping[str, RepositoryCase], settings: RepositorySettings, traces: Path
) -> Iterator[str]:
    """Yield the ids of cases whose commit or outcome commit a file of training traces names."""
    named = set(_TRACED.findall(read_text(traces).lower()))
    for case_id, case in cases.items():
        commits = filter(None, (case.outcome_commit, pinned_commit(case, settings)))
        spellings = (commit[:n] for commit in commits for n in range(_SHORTEST, len(commit) + 1))
        if not named.isdisjoint(spellings):
            yield case_id


def check_checkouts(checkouts: Iterable[str], tasks: Iterable[AnyTask]) -> None:
    """A mistyped id would leave its clone unused, and the cases skipped."""
    settings = (task.settings for task in tasks if isinstance(task.settings, RepositorySettings))
    known = {name for one in settings for name in one.repositories}
    for name in checkouts:
        if name not in known:
            mend = choices(name, known) if known else "drop the option"
            raise InputError(f"--checkout: no chosen suite has a repository {name!r}; {mend}")
