"""The extraction task."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from pathlib import Path
from typing import Any, ClassVar

from redbench.records.text import counted
from redbench.tasks.bench import Reply
from redbench.tasks.extraction import structure
from redbench.tasks.extraction.explain import explain_answer
from redbench.tasks.extraction.model import Answer, ExtractionCase, ExtractionSettings
from redbench.tasks.extraction.names import count_variants, name_key, named_relations, occurring
from redbench.tasks.extraction.params import LlmParams, RedstringParams
from redbench.tasks.extraction.problems import case_problems
from redbench.tasks.extraction.scorer import METRICS, Scorer
from redbench.tasks.importing import Importer, lazy
from redbench.tasks.task import Builtin, Counts, Explanation, Metric, Score, Task

WARM_UP_TEXT = (
    "Maria Okafor founded Halden Instruments Ltd in Lisbon on 4 May 2011. She works with"
    " Dr. Peter Lindqvist, who lives in Norway and wrote the book “Quiet Signals”. Their company"
    " showed the Tern X200, one of its 12 sensors, at the Atlantic Science Festival."
)
_NOTHING = Answer(entities=())


def _lazy(target: str) -> Callable[..., Any]:
    return lazy(f"redbench.tasks.extraction.formats.{target}")


class Extraction(Task[ExtractionCase, Answer]):
    name = "extraction"
    scorer_version = 1
    structure_version = structure.VERSION
    case_type = ExtractionCase
    answer_type = Answer
    settings_type = ExtractionSettings
    builtins: ClassVar[Mapping[str, Builtin]] = {
        "rules": Builtin("redbench.tasks.extraction.rules:extract", baseline=True, standalone=True),
        "llm": Builtin(
            "redbench.tasks.extraction.llm:extract",
            in_process=True,
            needs_endpoint=True,
            params=LlmParams,
            estimate="redbench.tasks.extraction.llm:estimate",
        ),
        "redstring": Builtin(
            "redbench.tasks.extraction.redstring_subject:extract",
            standalone=True,
            needs_endpoint=True,
            requires=("redstring[llm]==0.13.0",),
            params=RedstringParams,
            estimate="redbench.tasks.extraction.llm:estimate_redstring",
        ),
    }
    importers: ClassVar[Mapping[str, Importer]] = {
        "jsonl": _lazy("jsonl:import_jsonl"),
        "csv": _lazy("spreadsheet:import_csv"),
        "conll": _lazy("conll:import_conll"),
        "brat": _lazy("brat:import_brat"),
        "docred": _lazy("docred:import_docred"),
        "text2kg": _lazy("text2kg:import_text2kg"),
    }
    answer_formats: ClassVar[Mapping[str, Callable[[Path, Any], Mapping[str, Any]]]] = {
        "conll": _lazy("conll:read_conll_answers"),
        "text2kg": _lazy("text2kg:read_text2kg_answers"),
    }
    settings: ExtractionSettings

    def __init__(self, settings: ExtractionSettings) -> None:
        super().__init__(settings)
        self._scorer = Scorer(settings)

    def input_text(self, case: ExtractionCase) -> str:
        return case.text

    def request(self, case: ExtractionCase) -> dict[str, Any]:
        request: dict[str, Any] = {"text": case.text}
        if self.settings.entity_types:
            request["entity_types"] = list(self.settings.entity_types)
        if self.settings.relation_types:
            request["relation_types"] = list(self.settings.relation_types)
        return request

    def score(
        self, case: ExtractionCase, answer: Answer | None, observed: Mapping[str, Any]
    ) -> Score:
        return self._scorer.score(case, answer or _NOTHING)

    def metrics(self) -> Sequence[Metric]:
        return METRICS

    def problems(self, case: ExtractionCase) -> Iterable[str]:
        return case_problems(case, self.settings)

    def warm_ups(self, text: str | None, arm: int) -> Sequence[dict[str, Any]]:
        return [self.request(ExtractionCase(text=text or WARM_UP_TEXT))]

    def warm_up_problem(self, request: Mapping[str, Any], answer: Answer) -> str | None:
        names = [name_key(entity.name) for entity in answer.entities]
        if any(sum(map(str.isalnum, name)) > 1 for name in occurring(names, request["text"])):
            return None
        if not names:
            return "it found no entity in the warm-up text"
        gave = f"it gave {counted(len(names), 'entity', 'entities')}"
        example = f"the first is {answer.entities[0].name[:60]!r}"
        return f"{gave}, but no name that occurs in the warm-up text ({example})"

    def is_blank(self, case: ExtractionCase, answer: Answer) -> bool:
        if answer.relations or any(entity.name.strip() for entity in answer.entities):
            return False
        # Only gold can vouch for an empty answer, so on an ungraded case it is blank.
        ungraded = case.entities is None and case.relations is None
        return ungraded or bool(case.entities or case.relations)

    def timings(
        self, case: ExtractionCase, answer: Answer, replies: Sequence[Reply]
    ) -> dict[str, list[float]]:
        samples = {}
        for reply in replies:  # a trial is one request
            if reply.wall_s:
                samples["chars_per_s"] = [len(case.text) / reply.wall_s]
            for event in reply.events:
                if event.fields.get("entities"):
                    samples["first_entity_s"] = [event.at_s]
                    break
        return samples

    def findings(self, answer: Answer) -> Mapping[str, Set[str]]:
        return {
            "": {name_key(entity.name) for entity in answer.entities} - {""},
            "relation_": set(map("\t".join, named_relations(answer))),
        }

    def naming_drift(self, names: Set[str]) -> int:
        return count_variants(names)

    def structure(self, case: ExtractionCase, answer: Answer) -> Counts | None:
        return structure.grade_structure(case.text, answer)

    def explain(
        self, case: ExtractionCase, answer: Answer | None, observed: Mapping[str, Any]
    ) -> Explanation:
        return explain_answer(case, answer or _NOTHING)
