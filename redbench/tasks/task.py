"""The Task class: all that redbench needs to know about one kind of work."""

from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from attrs import Factory, frozen

from redbench.records.errors import InputError, choices
from redbench.records.reading import read_json_lines, shown
from redbench.tasks.bench import Bench, Reply, Workspace
from redbench.tasks.ids import respelt
from redbench.tasks.importing import Importer

if TYPE_CHECKING:
    from redbench.endpoint.meter import Meter

Counts = dict[str, float]


@frozen(kw_only=True)
class Case:
    """The fields that the cases of every task have. A case's id is kept apart."""

    group: str | None = None  # cases of one group are not independent
    source: str | None = None  # provenance beyond the suite's


@frozen(kw_only=True)
class Settings:
    """A task's own keys in suite.toml, frozen with the cases."""


@frozen
class Metric:
    """A weighted sum of counts over another, both pooled over the trials.

    F1 is `Metric("f1", {"correct": 2}, {"gold": 1, "predicted": 1})`. Without a denominator it
    is a total. A metric is observed only if some trial has one of its counts, and never as 0/0.
    """

    name: str
    numerator: Mapping[str, float]
    denominator: Mapping[str, float] | None = None
    unobserved: str = "no case is graded for it"
    share: bool = True  # a ratio between 0 and 1, which gets an interval
    higher_is_better: bool = True
    headline: bool = False  # shown in the summary table; the first one ranks
    judged: bool = False  # rests on a model's verdicts
    # Counts that must not be zero over a whole row, each with the reason that is given otherwise.
    needs: Mapping[str, str] = Factory(dict)


@frozen
class Score:
    """One trial's counts, and the same counts for slices such as `entity_type=person`."""

    counts: Counts
    slices: dict[str, Counts] = Factory(dict)


@frozen
class Mark:
    start: int
    end: int
    kind: Literal["hit", "missed", "invented"]


@frozen(kw_only=True)
class Explanation:
    """One answer beside its gold, for a person to read."""

    text: str
    hits: tuple[str, ...] = ()
    missed: tuple[str, ...] = ()
    invented: tuple[str, ...] = ()
    ungraded: tuple[str, ...] = ()  # given where the case has no gold
    marks: tuple[Mark, ...] = ()  # places in `text`


@frozen
class Check:
    name: str
    status: Literal["PASS", "FAIL", "INCOMPLETE"]
    detail: str = ""


@frozen
class Oracle:
    """Whether the repeats of one case did all their work, and did it alike."""

    checks: tuple[Check, ...]
    fingerprints: dict[str, str] = Factory(dict)
    left_out: dict[str, str] = Factory(dict)  # checks that were not made, with the reason


@frozen
class Builtin:
    """A subject that comes with a task.

    An in-process `function`, or an `estimate`, may name a class: each arm calls its own instance.
    """

    function: str  # "module:function", called like a user's Python subject
    baseline: bool = False  # runs when the registry has no subjects of its own
    standalone: bool = False  # imports nothing from redbench, so the worker loads just its file
    in_process: bool = False  # `async (request, meter, progress)`, awaited inside redbench
    needs_endpoint: bool = False
    requires: tuple[str, ...] = ()
    params: type | None = None  # the attrs class that checks its parameters; None if it has none
    # "module:function" from a request to the (input, most output) tokens of each model call
    estimate: str | None = None


C = TypeVar("C", bound=Case)
A = TypeVar("A")


class Task(Generic[C, A]):
    """One kind of work, bound to one suite's settings.

    A task gives the class attributes and the first four methods. The rest have defaults.
    `score`, `timings`, `structure` and `oracle` are pure: an audit calls them with no corpus.
    """

    name: ClassVar[str]
    scorer_version: ClassVar[int]  # raised whenever the same answer could get other counts
    case_type: type[C]
    answer_type: type[A]
    settings_type: ClassVar[type[Settings]] = Settings
    builtins: ClassVar[Mapping[str, Builtin]] = {}
    importers: ClassVar[Mapping[str, Importer]] = {}
    # Readers of stored answers beside jsonl: from a file and the cases by id, to answers by id.
    answer_formats: ClassVar[Mapping[str, Callable[[Path, Any], Mapping[str, Any]]]] = {}
    structure_version: ClassVar[int | None] = None

    def __init__(self, settings: Any) -> None:
        self.settings = settings

    def input_text(self, case: C) -> str:
        """Return the case's input without its gold. Exposure is keyed by it, once folded."""
        raise NotImplementedError

    def request(self, case: C) -> dict[str, Any]:
        """Return what the subject is given: never gold, a rationale or an id."""
        raise NotImplementedError

    def score(self, case: C, answer: A | None, observed: Mapping[str, Any]) -> Score:
        """Count one trial. A failed one has no answer, and misses all its gold."""
        raise NotImplementedError

    def metrics(self) -> Sequence[Metric]:
        raise NotImplementedError

    # Freezing

    def problems(self, case: C) -> Iterable[str]:
        """Yield "field: fault; mend" for whatever forbids freezing the case."""
        return ()

    def wording(self, case: C) -> str:
        """Return the part of the input that is compared to find near-duplicates."""
        return self.input_text(case)

    def pin(self, folder: Path) -> dict[str, str]:
        """Return the digests of what the suite holds beside its cases, by relative path."""
        return {}

    def verify(self, cases: Mapping[str, C], workspace: Workspace) -> Iterable[str]:
        """Yield "case: fault; mend" for gold that disagrees with the corpus."""
        return ()

    # Running

    def open(self, cases: Mapping[str, C], workspace: Workspace) -> AbstractContextManager[object]:
        """Hold what the trials need, such as a corpus, for the length of a run."""
        return nullcontext()

    def skipped(self, case: C) -> str | None:
        """Return why the case cannot run here. Called inside `open`."""
        return None

    def plan_problems(self, repeats: int) -> Iterable[str]:
        """Yield the reasons why a run of this suite would prove nothing."""
        return ()

    def is_portable(self) -> bool:
        """Return whether a trial is one request that names no local file, as a cluster needs."""
        return type(self).conduct is Task.conduct and type(self).open is Task.open

    def training_overlap(self, cases: Mapping[str, C], traces: Path) -> Iterable[str]:
        """Yield the ids of cases that a subject's training inputs overlap, beyond equal input."""
        return ()

    def warm_ups(self, text: str | None, arm: int) -> Sequence[dict[str, Any]]:
        """Return the requests that each process answers before any case. Called inside `open`.

        `text` is the suite's or subject's own choice.
        """
        return ()

    def warm_up_problem(self, request: Mapping[str, Any], answer: A) -> str | None:
        return None

    async def vet_judge(self, judge: "Meter") -> dict[str, str]:
        """Refuse a judge that cannot do its job. Return its prompts' digests; none if unused."""
        return {}

    def estimate_judge(self, case: C, staged: bool) -> Sequence[tuple[int, int]]:
        """Return the (input, most output) tokens of each call to the judge for one trial.

        A `staged` subject answers from an earlier stage's output, and not from the case's text.
        """
        return ()

    async def conduct(self, case: C, bench: Bench) -> Any:
        """Carry out one trial, and return its raw answer."""
        return (await bench.ask(self.request(case))).answer

    def read_answers(self, path: Path, format: str, cases: Mapping[str, C]) -> Mapping[str, Any]:
        """Return raw stored answers by case id, also where an importer had to respell it."""
        found = self._answers_in(path, format, cases)
        ids = {given: respelt(given) for given in found.keys() - cases if respelt(given) in cases}
        # A reader may expand each answer only when it is asked for, so copy only if need be.
        return {ids.get(given, given): answer for given, answer in found.items()} if ids else found

    def _answers_in(self, path: Path, format: str, cases: Mapping[str, C]) -> Mapping[str, Any]:
        if format in self.answer_formats:
            return self.answer_formats[format](path, cases)
        if format != "jsonl":
            mend = choices(format, ["jsonl", *self.answer_formats])
            raise InputError(f"answers_format: {self.name} has no format {format!r}; {mend}")
        answers: dict[str, Any] = {}
        for number, line in read_json_lines(path):
            if not isinstance(line, dict) or type(line.get("id")) not in (str, int):
                raise InputError(f'{shown(path)}:{number}: id: missing; add the case\'s "id"')
            if (case_id := str(line.pop("id"))) in answers:
                raise InputError(f"{shown(path)}:{number}: id: answered twice; keep one line")
            answers[case_id] = line
        return answers

    # Scoring beyond accuracy

    def is_blank(self, case: C, answer: A) -> bool:
        """Return whether the answer is empty although something was to be found."""
        return False

    def timings(self, case: C, answer: A, replies: Sequence[Reply]) -> dict[str, list[float]]:
        """Return this trial's speed samples beyond the common ones, with the unit in each name."""
        return {}

    def findings(self, answer: A) -> Mapping[str, Set[str]]:
        """Return the sets that are compared between repeats, by metric prefix ("" is the main)."""
        return {}

    def naming_drift(self, names: Set[str]) -> int | None:
        """Return how many of one case's main findings are a variant of another."""
        return None

    def structure(self, case: C, answer: A) -> Counts | None:
        """Return a `grade` from 0 to 100 that needs no gold, with its parts."""
        return None

    def oracle(self, case: C, attempts: Sequence[tuple[A | None, Any]]) -> Oracle | None:
        """Judge the repeats of one case together, from each one's answer and observed facts."""
        return None

    def explain(self, case: C, answer: A | None, observed: Mapping[str, Any]) -> Explanation:
        return Explanation(text=self.input_text(case))


AnyTask = Task[Any, Any]
