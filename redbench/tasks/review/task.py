"""The review task."""

import shutil
from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, ClassVar

from redbench.records.errors import Refusal
from redbench.tasks.bench import Bench, Failure, TrialFailed, Workspace
from redbench.tasks.importing import lazy
from redbench.tasks.repository import Snapshot
from redbench.tasks.review import scorer
from redbench.tasks.review.lane import snapshot_of, write_over
from redbench.tasks.review.model import (
    REVIEW_PROMPT,
    Answer,
    ReviewCase,
    ReviewSettings,
    case_problems,
)
from redbench.tasks.revision import repository_id, revision_of, traced
from redbench.tasks.task import Builtin, Explanation, Metric, Score, Task


class Review(Task[ReviewCase, Answer]):
    """It has no warm-up: outside a working copy, an agent would edit the user's own files."""

    name = "review"
    scorer_version = 1
    case_type = ReviewCase
    answer_type = Answer
    settings_type = ReviewSettings
    builtins: ClassVar = {
        f"cite-{name}": Builtin(f"redbench.tasks.review.baselines:cite_{name}", baseline=True)
        for name in ("stem", "bm25")
    }
    importers: ClassVar = {"git": lazy("redbench.tasks.review.commits:import_git")}

    settings: ReviewSettings
    _snapshots: dict[tuple[str | None, str | None], Snapshot]  # set by `open`

    def input_text(self, case: ReviewCase) -> str:
        if case.patch:  # a change stays seen under another prompt, and in another clone
            return self.wording(case)
        repository = self.settings.repositories[repository_id(case, self.settings) or ""]
        return f"{case.prompt}\n{repository.address}"

    def wording(self, case: ReviewCase) -> str:
        changed = [line for line in (case.patch or "").split("\n") if line.startswith(("+", "-"))]
        return "\n".join(changed) or case.prompt or ""

    def request(self, case: ReviewCase) -> dict[str, Any]:
        return {
            "prompt": case.prompt or self.settings.prompt or REVIEW_PROMPT,
            "patch": case.patch or "",
            "limit": self.settings.limit,
        }

    def score(self, case: ReviewCase, answer: Answer | None, observed: Mapping[str, Any]) -> Score:
        counts = scorer.count(case, answer, observed, self.settings.limit)
        return Score(counts, {f"repository={case.repository}": counts} if case.repository else {})

    def metrics(self) -> Sequence[Metric]:
        return scorer.METRICS

    def problems(self, case: ReviewCase) -> Iterable[str]:
        return case_problems(case, self.settings)

    def verify(self, cases: Mapping[str, ReviewCase], workspace: Workspace) -> Iterator[str]:
        for case_id, case in cases.items():
            snapshot = snapshot_of(case, self.settings, workspace)
            if snapshot.commit == case.outcome_commit:
                yield f"{case_id}: commit: it is the outcome_commit; give its parent"
            for path in case.evidence:
                if path not in snapshot.names:
                    yield f"{case_id}: evidence: the commit has no file {path!r}; check the path"

    def open(
        self, cases: Mapping[str, ReviewCase], workspace: Workspace
    ) -> AbstractContextManager[object]:
        """Refuse now what would fail every lane, and so waste a held-out suite."""
        live = cases.values() if workspace.live else ()
        for program in {case.check[0] for case in live if case.check}:
            in_copy = "/" in program and not program.startswith("/")
            if not in_copy and shutil.which(program) is None:
                raise Refusal(f"{workspace.folder.name}: check: {program!r} is not installed")
        by_revision = {revision_of(case, self.settings): case for case in live}
        self._snapshots = {
            key: snapshot_of(case, self.settings, workspace) for key, case in by_revision.items()
        }
        return nullcontext()

    def training_overlap(self, cases: Mapping[str, ReviewCase], traces: Path) -> Iterable[str]:
        return traced(cases, self.settings, traces)

    async def conduct(self, case: ReviewCase, bench: Bench) -> Any:
        from asyncio import to_thread

        if not self._snapshots:  # every subject is stored answers
            return await super().conduct(case, bench)
        folder = bench.folder / "repository"
        folder.mkdir()
        await to_thread(self._snapshots[revision_of(case, self.settings)].copy, folder)
        request = self.request(case) | {"folder": str(folder)}
        reply = await bench.ask(request, cwd=folder, fresh=True, within=folder)
        if case.check and reply.wall_s is not None:  # a stored answer left no work to check
            try:
                write_over(folder, case.check_files)
            except OSError as error:
                fault = f"check_files cannot be written to its working copy: {error.strerror}"
                raise TrialFailed(Failure("subject", "malformed", fault)) from None
            limit_s = self.settings.check_timeout_s
            bench.observed["check_exit"] = await bench.check(case.check, folder, limit_s)
        return reply.answer

    def is_blank(self, case: ReviewCase, answer: Answer) -> bool:
        return bool(case.evidence) and not answer.citations

    def findings(self, answer: Answer) -> Mapping[str, Set[str]]:
        return {} if answer.citations is None else {"": set(scorer.cited_files(answer))}

    def explain(
        self, case: ReviewCase, answer: Answer | None, observed: Mapping[str, Any]
    ) -> Explanation:
        return scorer.explain(case, answer, observed, self.settings.limit)
