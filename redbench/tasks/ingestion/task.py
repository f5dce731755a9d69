"""The ingestion task."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar

from redbench.records.convert import dump, parse
from redbench.records.errors import InputError, Refusal
from redbench.tasks.bench import Bench, Reply, Workspace
from redbench.tasks.ingestion.checks import TrialChecks
from redbench.tasks.ingestion.corpus import Corpus
from redbench.tasks.ingestion.model import (
    DECISION_BYTES,
    DECISION_DOCUMENTS,
    DECISION_REPEATS,
    Ingested,
    IngestionCase,
    IngestionSettings,
    Observed,
)
from redbench.tasks.ingestion.oracle import judge_repeats
from redbench.tasks.ingestion.params import RedstringParams, SqliteParams
from redbench.tasks.ingestion.timings import trial_timings
from redbench.tasks.task import Builtin, Explanation, Metric, Oracle, Score, Task


class Ingestion(Task[IngestionCase, Ingested]):
    name = "ingestion"
    scorer_version = 1
    case_type = IngestionCase
    answer_type = Ingested
    settings_type = IngestionSettings
    builtins: ClassVar[Mapping[str, Builtin]] = {
        "sqlite": Builtin(
            "redbench.tasks.ingestion.sqlite_subject:ingest",
            baseline=True,
            standalone=True,
            params=SqliteParams,
        ),
        "redstring": Builtin(
            "redbench.tasks.ingestion.redstring_subject:ingest",
            standalone=True,
            needs_endpoint=True,
            requires=("redstring[llm]==0.13.0",),
            params=RedstringParams,
        ),
    }
    settings: IngestionSettings

    def __init__(self, settings: IngestionSettings) -> None:
        super().__init__(settings)
        self._corpora: dict[IngestionCase, Corpus] = {}
        self._least_repeats = DECISION_REPEATS if settings.tier == "decision" else 1

    def input_text(self, case: IngestionCase) -> str:
        return case.fingerprint or _generate(case).fingerprint

    def score(
        self, case: IngestionCase, answer: Ingested | None, observed: Mapping[str, Any]
    ) -> Score:
        return Score({})

    def metrics(self) -> Sequence[Metric]:
        """Generated text can say nothing about the quality of retrieval."""
        return ()

    def problems(self, case: IngestionCase) -> Iterable[str]:
        least = {"documents": DECISION_DOCUMENTS, "document_bytes": DECISION_BYTES}
        for field, needed in least.items():
            if self.settings.tier == "decision" and getattr(case, field) < needed:
                mend = 'raise it, or set tier = "smoke" in suite.toml'
                yield f"{field}: the decision tier needs {needed:,} or more; {mend}"
        if case.fingerprint != (generated := _generate(case).fingerprint):
            fault = "missing" if case.fingerprint is None else "not that of this corpus"
            yield f'fingerprint: {fault}; write fingerprint = "{generated}"'

    def plan_problems(self, repeats: int) -> Iterable[str]:
        if repeats < self._least_repeats:
            least = self._least_repeats
            yield f"the decision tier needs {least} repeats or more; give --repeats {least}"

    @contextmanager
    def open(self, cases: Mapping[str, IngestionCase], workspace: Workspace) -> Iterator[None]:
        try:
            for case_id, case in cases.items():
                self._corpora[case] = _generate(case)
                if self._corpora[case].fingerprint != case.fingerprint:
                    raise Refusal(
                        f"{case_id}: fingerprint: this redbench generates another corpus than was"
                        " frozen; use the version that froze it"
                    )
            yield
        finally:
            self._corpora.clear()

    async def conduct(self, case: IngestionCase, bench: Bench) -> Any:
        from redbench.tasks.ingestion.phases import Phases

        return dump(await Phases(case, self._corpora[case], bench).conduct())

    def read_answers(
        self, path: Path, format: str, cases: Mapping[str, IngestionCase]
    ) -> Mapping[str, Any]:
        raise InputError("answers: ingestion must watch a pipeline run; give python or command")

    def timings(
        self, case: IngestionCase, answer: Ingested, replies: Sequence[Reply]
    ) -> dict[str, list[float]]:
        return trial_timings(case, answer, replies)

    def findings(self, answer: Ingested) -> Mapping[str, Set[str]]:
        return {"": {f"{name} {value}" for name, value in answer.fingerprints.items()}}

    def oracle(
        self, case: IngestionCase, attempts: Sequence[tuple[Ingested | None, Any]]
    ) -> Oracle:
        repeats = [parse(Observed, observed, "observed") for _, observed in attempts]
        return judge_repeats(case, repeats, self._least_repeats)

    def explain(
        self, case: IngestionCase, answer: Ingested | None, observed: Mapping[str, Any]
    ) -> Explanation:
        checks = TrialChecks(case, parse(Observed, observed, "observed")).checks
        return Explanation(
            text=f"{case.documents:,} documents of {case.document_bytes:,} bytes, seed {case.seed}",
            hits=tuple(check.name for check in checks if check.status == "PASS"),
            missed=tuple(f"{c.name}: {c.detail}" for c in checks if c.status != "PASS"),
        )


def _generate(case: IngestionCase) -> Corpus:
    return Corpus(case.seed, case.documents, case.document_bytes)
