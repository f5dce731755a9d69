"""redbench.toml: subjects, plans, the judge and the price file."""

import re
from collections.abc import Mapping
from typing import Any

from attrs import Factory, frozen

from redbench.endpoint.config import Endpoint
from redbench.records.convert import Json, parse
from redbench.records.errors import BadValue
from redbench.records.reading import read_toml, shown
from redbench.registry.layout import Registry
from redbench.subjects.config import Subject
from redbench.tasks.catalog import require_task

MAX_REPEATS = 10_000
MAX_JOBS = 1_024


def check_counts(repeats: int | None, jobs: int | None) -> None:
    if repeats is not None and not 1 <= repeats <= MAX_REPEATS:
        raise BadValue(f"repeats: expected 1 to {MAX_REPEATS:,}, found {repeats}")
    if jobs is not None and not 1 <= jobs <= MAX_JOBS:
        raise BadValue(f"jobs: expected 1 to {MAX_JOBS:,}, found {jobs}")


def check_names(subjects: Mapping[str, object]) -> None:
    """A subject's name goes into file names, and after the colon of RUN:SUBJECT."""
    for name in subjects:
        if not re.fullmatch(r"\w[\w.+-]{0,99}", name):
            raise BadValue(f"subjects.{name}: name it with up to 100 letters, digits and . _ + -")


@frozen(kw_only=True)
class Plan:
    subjects: tuple[str, ...] = ()
    suites: tuple[str, ...] = ()
    repeats: int | None = None
    jobs: int | None = None
    sweep: dict[str, tuple[Json, ...]] = Factory(dict)
    ablations: tuple[dict[str, Json], ...] = ()  # further arms, run once the plain one is valid
    # The three stages, each a list of subjects' names or of endpoints.
    extractors: tuple[str | Endpoint, ...] = ()
    embedders: tuple[str | Endpoint, ...] = ()
    chat_models: tuple[str | Endpoint, ...] = ()
    judge: Endpoint | None = None
    allow_self_judging: bool = False

    def __attrs_post_init__(self) -> None:
        check_counts(self.repeats, self.jobs)
        if self.embedders and not self.extractors:
            raise BadValue("embedders: they search an extracted graph; add extractors")
        if self.chat_models and not self.embedders:
            raise BadValue("chat_models: they answer from retrieved entities; add embedders")
        if self.extractors and self.judge and not self.chat_models:
            raise BadValue("judge: it has no answers to judge; add chat_models")
        if self.extractors and (self.subjects or self.sweep or self.ablations):
            raise BadValue("a plan with extractors takes no subjects, sweep or ablations")
        for name, values in self.sweep.items():
            if not values:
                raise BadValue(f"sweep.{name}: the list is empty; give a value or remove it")
            if len(set(map(repr, values))) < len(values):
                raise BadValue(f"sweep.{name}: a value is listed twice; keep one")
        if any(type(level) is not int or level < 1 for level in self.sweep.get("concurrency", ())):
            raise BadValue("sweep.concurrency: expected whole numbers from 1 up")
        if self.sweep and self.ablations:
            raise BadValue("give a sweep or ablations, not both")
        if not all(self.ablations):
            raise BadValue("ablations: each must set a parameter")


@frozen(kw_only=True)
class Models:
    """The models at one endpoint that the built-in plans use."""

    url: str
    chat: tuple[str, ...]
    embedding: tuple[str, ...] = ()
    judge: str | None = None
    api_key_env: str | None = None

    def __attrs_post_init__(self) -> None:
        if not self.chat:
            raise BadValue("chat: the list is empty; name a model")
        self.endpoint(model=self.chat[0])

    def endpoint(self, **model: Any) -> Endpoint:
        return Endpoint(url=self.url, api_key_env=self.api_key_env, **model)


@frozen(kw_only=True)
class Config:
    subjects: dict[str, Subject] = Factory(dict)
    plans: dict[str, Plan] = Factory(dict)
    models: Models | None = None
    judge: Endpoint | None = None
    allow_self_judging: bool = False
    prices: str | None = None  # a file that extends the built-in prices

    def __attrs_post_init__(self) -> None:
        check_names(self.subjects)


def load_config(registry: Registry) -> Config:
    if not registry.config.exists():
        return Config()
    where = shown(registry.config)
    config = parse(Config, read_toml(registry.config), where)
    for name, subject in config.subjects.items():  # or it would be passed over in silence
        require_task(subject.task, f"{where}: subjects.{name}.task")
    return config
