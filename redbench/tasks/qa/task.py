"""The qa task."""

from collections.abc import Iterable, Mapping, Sequence, Set
from typing import TYPE_CHECKING, Any, ClassVar

from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.records.text import fold
from redbench.tasks.bench import Bench, Failure, TrialFailed
from redbench.tasks.extraction.names import name_key
from redbench.tasks.importing import Importer, lazy
from redbench.tasks.qa import judge as judging
from redbench.tasks.qa import scorer
from redbench.tasks.qa.model import Answer, Question, case_problems
from redbench.tasks.qa.params import ChatParams, RetrievalParams
from redbench.tasks.task import Builtin, Explanation, Metric, Score, Task

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

_WARM_UP = Question(
    question="In which city did Maria Okafor found Halden Instruments?",
    context="Maria Okafor founded Halden Instruments in Lisbon.",
)
_ABSTENTION = "\tabstention"  # no folded answer has a tab


def _asking(module: str, function: str, estimate: str, params: type) -> Builtin:
    home = f"redbench.tasks.qa.{module}"
    return Builtin(
        f"{home}:{function}",
        in_process=True,
        needs_endpoint=True,
        params=params,
        estimate=f"{home}:{estimate}",
    )


class QA(Task[Question, Answer]):
    name = "qa"
    scorer_version = 1
    case_type = Question
    answer_type = Answer
    builtins: ClassVar[Mapping[str, Builtin]] = {
        "overlap": Builtin("redbench.tasks.qa.overlap:answer", baseline=True, standalone=True),
        "llm": _asking("llm", "answer", "estimate", ChatParams),
        "graph-retrieval": _asking("graph", "Retriever", "Estimator", RetrievalParams),
        "graph-answer": _asking("llm", "answer_from_graph", "estimate_from_graph", ChatParams),
    }
    importers: ClassVar[Mapping[str, Importer]] = {
        "jsonl": lazy("redbench.tasks.qa.importers:import_jsonl"),
        "csv": lazy("redbench.tasks.qa.importers:import_csv"),
    }

    def input_text(self, case: Question) -> str:
        return case.question if case.context is None else f"{case.question}\n{case.context}"

    def wording(self, case: Question) -> str:
        return case.question

    def request(self, case: Question) -> dict[str, Any]:
        if case.context is None:
            return {"question": case.question}
        return {"question": case.question, "context": case.context}

    def score(self, case: Question, answer: Answer | None, observed: Mapping[str, Any]) -> Score:
        return scorer.score(case, answer, observed)

    def metrics(self) -> Sequence[Metric]:
        return scorer.METRICS

    def problems(self, case: Question) -> Iterable[str]:
        return case_problems(case)

    def is_portable(self) -> bool:
        return True

    def warm_ups(self, text: str | None, arm: int) -> Sequence[dict[str, Any]]:
        # It has a context, since a subject may expect one in every request.
        question = text or _WARM_UP.question
        return [self.request(_WARM_UP) | {"question": question, "warm_up": True}]

    async def vet_judge(self, judge: "Meter") -> dict[str, str]:
        return await judging.vet(judge)

    def estimate_judge(self, case: Question, staged: bool) -> Sequence[tuple[int, int]]:
        return judging.estimate(case, staged)

    async def conduct(self, case: Question, bench: Bench) -> Any:
        if (judge := bench.judge) is not None:
            bench.observed[judging.JUDGED] = True  # first, so that a failed trial has it too
        raw = (await bench.ask(self.request(case))).answer
        if bench.is_fed and isinstance(raw, dict) and raw.get("context") is True:
            # It would be judged faithful to the whole document, which it never saw.
            fault = "context: a later stage's request has none; give the text that it answered from"
            raise TrialFailed(Failure("subject", "malformed", fault))
        if judge is None:
            return raw
        try:
            answer = parse(Answer, raw, "answer", ignore_unknown=True)
        except InputError:
            return raw  # the runner reports it as malformed
        for rubric, exhibit in judging.exhibits(case, answer):
            bench.observed[rubric.name] = await rubric.verdict(judge, exhibit)
        return raw

    def is_blank(self, case: Question, answer: Answer) -> bool:
        return not (answer.abstain or answer.text) if answer.replies else not answer.retrieved

    def findings(self, answer: Answer) -> Mapping[str, Set[str]]:
        names = set(map(name_key, answer.retrieved or ()))
        if not answer.replies:
            return {"": names}
        said = {_ABSTENTION if answer.abstain else fold(answer.text)} - {""}
        return {"": said} if answer.retrieved is None else {"": said, "retrieved_": names}

    def explain(
        self, case: Question, answer: Answer | None, observed: Mapping[str, Any]
    ) -> Explanation:
        return scorer.explain(case, answer, observed)
