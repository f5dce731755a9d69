"""The retrieval task."""

from collections.abc import Iterable, Iterator, Mapping, Sequence, Set
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, ClassVar

from redbench.records.convert import dump, parse
from redbench.records.digest import digest_file
from redbench.records.errors import InputError, Refusal
from redbench.tasks.bench import Bench, Reply, Workspace
from redbench.tasks.retrieval import arb, beir, corvint, trec, trec_run
from redbench.tasks.retrieval.answer import Answer
from redbench.tasks.retrieval.corpus import Folder
from redbench.tasks.retrieval.evidence import evidence_counts, file_ranking, state_counts
from redbench.tasks.retrieval.explain import explain_evidence, explain_ranking
from redbench.tasks.retrieval.metrics import suite_metrics
from redbench.tasks.retrieval.model import RetrievalCase, RetrievalSettings, case_problems
from redbench.tasks.retrieval.packet import Reader, Weighed, missing
from redbench.tasks.retrieval.ranked import ranked_counts
from redbench.tasks.retrieval.selector import selector
from redbench.tasks.retrieval.shelf import Shelf, collection
from redbench.tasks.retrieval.training import overlapping
from redbench.tasks.revision import repository_id
from redbench.tasks.task import Builtin, Explanation, Metric, Score, Task

_WARM_UP = "where is the warm_up query handled"
_STABLE_DEPTH = 10


class Retrieval(Task[RetrievalCase, Answer]):
    name = "retrieval"
    scorer_version = 1
    case_type = RetrievalCase
    answer_type = Answer
    settings_type = RetrievalSettings
    builtins: ClassVar = {
        name: Builtin(
            f"redbench.tasks.retrieval.baselines:{name.replace('-', '_')}",
            baseline=True,
            standalone=True,
        )
        for name in ("grep", "grep-ident", "bm25", "bm25-ident")
    }
    importers: ClassVar = {
        "beir": beir.import_beir,
        "trec": trec.import_trec,
        "arb": arb.import_arb,
        "corvint": corvint.import_corvint,
    }
    answer_formats: ClassVar = {"trec": trec_run.read_run, "arb": arb.read_details}

    settings: RetrievalSettings
    _shelf: Shelf  # set by `open`
    _warm_up_queries: dict[int, str]  # of each arm that is not stored answers

    def input_text(self, case: RetrievalCase) -> str:
        if repository := self.settings.repositories.get(repository_id(case, self.settings) or ""):
            searched = repository.address
        else:
            searched = self.settings.corpus.name if self.settings.corpus else ""
        return "\n".join(filter(None, (self.wording(case), *case.paths, searched)))

    def wording(self, case: RetrievalCase) -> str:
        return case.text or f"topic {case.topic}"

    def request(self, case: RetrievalCase) -> dict[str, Any]:
        optional = {
            "fields": case.query if isinstance(case.query, dict) else None,
            "mode": case.mode,
            "paths": list(case.paths),
            "given": list(case.given),
            "budget_bytes": case.budget_bytes,
            "repository": repository_id(case, self.settings),
        }
        present = {key: value for key, value in optional.items() if value}
        return {"query": case.text, "limit": case.depth, **present}

    def score(
        self, case: RetrievalCase, answer: Answer | None, observed: Mapping[str, Any]
    ) -> Score:
        counts = state_counts(case, answer)
        ranking: Sequence[str | None]
        if case.is_evidence:
            packet = _packet(answer, observed)
            counts |= evidence_counts(case, answer, packet)
            ranking = file_ranking(case, packet)
        else:
            ranking = self._ranking(case, answer)
        if case.grades and case.state != "out_of_scope":
            counts |= ranked_counts(ranking, case.grades, self.settings.ranks, self._level(case))
        facets = {"mode": case.mode, "task_type": case.task_type, "repository": case.repository}
        return Score(counts, {f"{key}={value}": counts for key, value in facets.items() if value})

    def metrics(self) -> Sequence[Metric]:
        return suite_metrics(self.settings)

    def problems(self, case: RetrievalCase) -> Iterable[str]:
        return case_problems(case, self.settings)

    def pin(self, folder: Path) -> dict[str, str]:
        held = collection(self.settings, folder)
        if held is None:
            return {}
        paths = [held.root / n for n in held.names] if isinstance(held, Folder) else [held.path]
        return {path.relative_to(folder).as_posix(): digest_file(path) for path in paths}

    def verify(self, cases: Mapping[str, RetrievalCase], workspace: Workspace) -> Iterator[str]:
        self.metrics()
        shelf = Shelf(self.settings, cases.values(), workspace)
        partial = self.settings.corpus and self.settings.corpus.partial
        absences = set()
        for case_id, case in cases.items():
            if corpus := shelf.corpus(case):
                for fault in Reader(corpus, case, self.settings.has_files).faults():
                    yield f"{case_id}: {fault}"
                relevant = (name for name, grade in (case.judgments or {}).items() if grade > 0)
                if not partial and (lacked := [n for n in relevant if n not in corpus.names]):
                    yield f"{case_id}: judgments: {missing(lacked[0], corpus)}"
            elif case.is_evidence and (absence := shelf.absence(case)) not in absences:
                absences.add(absence)
                yield f"{case_id}: its gold cannot be verified: {absence}"

    def open(
        self, cases: Mapping[str, RetrievalCase], workspace: Workspace
    ) -> AbstractContextManager[object]:
        if workspace.live and any(not case.text for case in cases.values()):
            raise Refusal(
                f"{workspace.folder.name}: its judgments came without queries, so it can only score"
                " stored answers; name such a subject, or import it again with the queries"
            )
        self._shelf, self._warm_up_queries = Shelf(self.settings, cases.values(), workspace), {}
        return self._shelf

    def skipped(self, case: RetrievalCase) -> str | None:
        return self._shelf.absence(case) if self._shelf.live or case.is_evidence else None

    def training_overlap(self, cases: Mapping[str, RetrievalCase], traces: Path) -> Iterable[str]:
        return overlapping(cases, self.settings, traces)

    def warm_ups(self, text: str | None, arm: int) -> Sequence[dict[str, Any]]:
        """Return a request for each corpus that the suite pins, so that it can be indexed."""
        shelf, self._warm_up_queries[arm] = self._shelf, text or _WARM_UP
        runnable = [case for case in shelf.cases if not shelf.absence(case)]
        pinned = [case for case in runnable if not case.commit] or runnable[:1]
        requests = []
        for corpus, case in {shelf.corpus(case): case for case in pinned}.items():
            place = {"corpus": str(shelf.lend(corpus, arm))} if corpus else {}
            requests.append(self._warm_up(case, arm) | place)
        return requests

    def _warm_up(self, case: RetrievalCase, arm: int) -> dict[str, Any]:
        query = self._warm_up_queries[arm]
        stand_in = RetrievalCase(query=query, repository=case.repository, limit=10)
        return self.request(stand_in) | {"warm_up": True}

    async def conduct(self, case: RetrievalCase, bench: Bench) -> Any:
        # Reading and copying go to a thread: the loop is timing the other trials in flight.
        from asyncio import to_thread

        request, corpus = self.request(case), self._shelf.corpus(case)
        if corpus and bench.arm in self._warm_up_queries:
            if case.commit:  # hundreds of commits would fill the disk if their copies were kept
                request["corpus"] = place = str(await to_thread(corpus.copy, bench.folder))
                await bench.warm_up(self._warm_up(case, bench.arm) | {"corpus": place})
            else:
                request["corpus"] = str(self._shelf.lend(corpus, bench.arm))
        lent = Path(request["corpus"]) if "corpus" in request and self.settings.has_files else None
        raw = (await bench.ask(request, within=lent)).answer
        if corpus and case.is_evidence:
            try:
                answer = parse(Answer, raw, "answer", ignore_unknown=True)
            except InputError:
                return raw  # the runner fails it as malformed
            files = self.settings.has_files
            weighing = Reader(corpus, case, files).weigh(answer.ordered(files))
            bench.observed["packet"] = await to_thread(lambda: list(map(dump, weighing)))
        return raw

    def is_blank(self, case: RetrievalCase, answer: Answer) -> bool:
        return not answer.results and case.state != "out_of_scope"

    def timings(
        self, case: RetrievalCase, answer: Answer, replies: Sequence[Reply]
    ) -> dict[str, list[float]]:
        for event in (event for reply in replies for event in reply.events):
            name = str(event.fields.get("path", event.fields.get("id", "")))
            path = selector(name).path if self.settings.has_files else name
            if case.grades.get(path, 0) >= self._level(case):
                return {"first_correct_s": [event.at_s]}
        return {}

    def findings(self, answer: Answer) -> Mapping[str, Set[str]]:
        return {"": set(answer.ranking(self.settings.has_files)[:_STABLE_DEPTH])}

    def explain(
        self, case: RetrievalCase, answer: Answer | None, observed: Mapping[str, Any]
    ) -> Explanation:
        if case.is_evidence and not case.judgments:
            return explain_evidence(case, answer, _packet(answer, observed))
        ranking = self._ranking(case, answer)
        return explain_ranking(self.wording(case), case.grades, ranking, self._level(case))

    def _ranking(self, case: RetrievalCase, answer: Answer | None) -> Sequence[str]:
        return answer.ranking(self.settings.has_files)[: case.limit] if answer else []

    def _level(self, case: RetrievalCase) -> int:
        return self.settings.relevant_grade if case.judgments else 1


def _packet(answer: Answer | None, observed: Mapping[str, Any]) -> list[Weighed]:
    return parse(list[Weighed], observed.get("packet", []), "packet") if answer else []
