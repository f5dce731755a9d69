"""Finding a plan: the user's own, or a built-in one filled in with the user's models."""

from redbench.endpoint.config import Endpoint
from redbench.records.errors import InputError, choices
from redbench.runner.config import Config, Models, Plan

BUILT_IN = ("quick", "extraction", "full")


def find_plan(config: Config, plan: str | Plan | None, models: Models | None) -> Plan:
    if isinstance(plan, str) and plan in BUILT_IN and plan not in config.plans:
        return _built_in(plan, models or config.models)
    if models is not None:
        raise InputError(f"--endpoint is for the built-in plans; name one of {', '.join(BUILT_IN)}")
    if not isinstance(plan, str):
        return plan or Plan()
    if plan not in config.plans:
        mend = choices(plan, {*config.plans, *BUILT_IN})
        raise InputError(f"redbench.toml: there is no plan {plan!r}; {mend}")
    return config.plans[plan]


def _built_in(name: str, models: Models | None) -> Plan:
    if models is None:
        raise InputError(
            f"the plan {name} needs models; give --endpoint URL --model NAME,"
            " or a [models] table in redbench.toml"
        )
    chat = tuple(models.endpoint(model=model) for model in models.chat)
    if name == "quick":
        return Plan(suites=("news",), extractors=chat)
    if name == "extraction":
        suites = ("news", "fiction", "technical", "science", "longform")
        return Plan(suites=suites, extractors=chat, repeats=3)
    if not models.embedding:
        raise InputError(
            "the plan full needs an embedder; give --embedder NAME, or models.embedding"
        )
    judge: Endpoint | None = models.endpoint(model=models.judge) if models.judge else None
    return Plan(
        suites=("longform", "island-questions"),
        extractors=chat,
        embedders=tuple(models.endpoint(embedding_model=model) for model in models.embedding),
        chat_models=chat,
        judge=judge,
    )
