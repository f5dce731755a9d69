"""A task for redbench: give each text one label from the suite's list."""

from typing import ClassVar

from attrs import frozen

from redbench import Builtin, Case, Explanation, Metric, Score, Settings, Task


@frozen(kw_only=True)
class Labelled(Case):
    text: str
    label: str


@frozen(kw_only=True)
class Choices(Settings):
    labels: tuple[str, ...]


@frozen
class Answer:
    label: str


class Labels(Task[Labelled, Answer]):
    name = "labels"
    scorer_version = 1
    case_type = Labelled
    answer_type = Answer
    settings_type = Choices
    builtins: ClassVar = {"first": Builtin("redbench_labels:first", baseline=True)}

    def input_text(self, case):
        return case.text

    def request(self, case):
        return {"text": case.text, "labels": list(self.settings.labels)}

    def score(self, case, answer, observed):
        counts = {"cases": 1, "correct": int(answer is not None and answer.label == case.label)}
        return Score(counts, slices={f"label={case.label}": counts})

    def metrics(self):
        return [Metric("accuracy", {"correct": 1}, {"cases": 1}, headline=True)]

    def problems(self, case):
        if case.label not in self.settings.labels:
            yield f"label: {case.label!r} is not one of the suite's labels; add it there"

    def warm_ups(self, text, arm):
        return [self.request(Labelled(text=text or "A text to warm up on.", label=""))]

    def findings(self, answer):
        return {"": {answer.label}}

    def explain(self, case, answer, observed):
        given = (answer.label,) if answer else ()
        if given == (case.label,):
            return Explanation(text=case.text, hits=given)
        return Explanation(text=case.text, missed=(case.label,), invented=given)


def first(request):
    return {"label": request["labels"][0]}
