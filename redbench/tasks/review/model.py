"""A review suite's settings, cases and answers."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath

from attrs import Factory, frozen

from redbench.tasks.registration import Registration
from redbench.tasks.revision import RepositoryCase, RepositorySettings, revision_problems

CITATION_LIMIT = 10
REVIEW_PROMPT = (
    "Review this patch against the repository in the current folder, where it is not yet applied."
    " Cite the existing test and specification files that bear on it, the most important first."
)
_HUNK = re.compile(r"^@@ -", re.MULTILINE)


@frozen(kw_only=True)
class ReviewSettings(RepositorySettings):
    prompt: str | None = None  # for the cases that have none of their own
    limit: int = CITATION_LIMIT  # later citations cost precision, and earn nothing
    check_timeout_s: float = 600.0
    registration: Registration | None = None

    def __attrs_post_init__(self) -> None:
        if not self.repositories:
            raise ValueError('repositories: missing; add [repositories.NAME] with url = "..."')
        if self.limit < 1:
            raise ValueError("limit: give 1 or more")
        if not self.check_timeout_s > 0:
            raise ValueError("check_timeout_s: expected more than 0 seconds")


@frozen(kw_only=True)
class ReviewCase(RepositoryCase):
    # What the subject is told
    prompt: str | None = None
    patch: str | None = None
    # Gold
    evidence: tuple[str, ...] = ()  # the files to cite
    check: tuple[str, ...] = ()  # a command that exits with 0 once the job is done
    check_files: dict[str, str] = Factory(dict)  # written over the subject's work before the check

    @property
    def hunks(self) -> int:
        return len(_HUNK.findall(self.patch or ""))


@frozen(kw_only=True)
class Answer:
    citations: tuple[str, ...] | None = None
    cited_hunks: int | None = None
    mechanical_hunks: int = 0  # such as formatting, which need no citation
    wrong_verifier_failures: int | None = None

    def __attrs_post_init__(self) -> None:
        for name in ("cited_hunks", "mechanical_hunks", "wrong_verifier_failures"):
            if (getattr(self, name) or 0) < 0:
                raise ValueError(f"{name}: expected 0 or more")


def case_problems(case: ReviewCase, settings: ReviewSettings) -> Iterator[str]:
    yield from revision_problems(case, settings)
    if not (case.patch or case.prompt or "").strip():
        yield "prompt: missing or blank; write the job, or give a patch to review"
    if case.patch and not case.hunks:
        yield "patch: it has no hunk; give a unified diff, as `git diff` prints"
    if len(set(case.evidence)) > settings.limit:
        yield f"evidence: more files than the {settings.limit} that count; raise the suite's limit"
    told = f"{case.prompt or settings.prompt or ''}\n{case.patch or ''}"
    for path in case.evidence:
        if names(told, path):
            yield f"evidence: the prompt or patch gives away {path!r}; remove one of them"
    if case.outcome_commit and case.outcome_commit[:7] in told:
        yield "outcome_commit: the prompt or patch gives it away; remove it there"
    if (case.check and not case.check[0].strip()) or any("\0" in word for word in case.check):
        yield 'check: name a program and its arguments, like ["pytest", "-q"]'
    if case.check_files and not case.check:
        yield "check_files: there is no check to read them; add check"
    for name in case.check_files:
        place = PurePosixPath(name)
        if not place.parts or place.is_absolute() or ".." in place.parts or not name.isprintable():
            yield f"check_files: {name!r} is not in the working copy; give a relative path"
    if registration := settings.registration:
        field = "check" if registration.measure == "unsolved" else "evidence"
        if not getattr(case, field):
            yield f"{field}: missing, and the registered {registration.measure} needs it; add it"


def names(text: str, path: str) -> bool:
    """Return whether a text holds a path, other than as the end or start of a longer name."""
    return re.search(rf"(?<![\w.-]){re.escape(path)}(?!\w)", text) is not None
