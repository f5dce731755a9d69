"""The metrics of a retrieval suite."""

from attrs import evolve

from redbench.records.errors import InputError, choices
from redbench.tasks.retrieval.model import RetrievalSettings
from redbench.tasks.task import Metric

_DOCUMENTS_HEADLINE = ("ndcg@10", "map", "mrr", "recall@10")
_FILES_HEADLINE = ("ndcg@10", "recall", "byte_precision", "abstention")


def _ratio(name: str, part: str, whole: str, unobserved: str) -> Metric:
    return Metric(name, {part: 1}, {whole: 1}, unobserved)


def _faults(name: str, unobserved: str) -> Metric:
    return Metric(name, {name: 1}, None, unobserved, share=False, higher_is_better=False)


_EVIDENCE = (
    _ratio("recall", "required_found", "required", "no case has required selectors"),
    _ratio("byte_precision", "useful_bytes", "graded_bytes", "no evidence was returned"),
    _ratio("top_five_success", "top_five", "evidence", "no case has selectors"),
    _ratio("abstention", "abstained", "out_of_scope", "no case is out of scope"),
    _ratio("state_accuracy", "right_state", "states", "no case expects a state"),
    _ratio("budget_compliance", "within_budget", "budgeted", "no case has a byte budget"),
    _faults("critical_misses", "no case has critical selectors"),
    _faults("forbidden_hits", "no case has forbidden selectors"),
    Metric(
        "packet_bytes",
        {"packet_bytes": 1},
        {"packets": 1},
        "no evidence case was answered",
        share=False,
        higher_is_better=False,
    ),
)


def suite_metrics(settings: RetrievalSettings) -> list[Metric]:
    """Return every metric, the headline ones first."""
    families = ("ndcg", "precision", "recall", "success")
    at_k = [f"{family}@{k}" for family in families for k in settings.ranks]
    ranked = [
        _ratio(name, name, "ranked", "no case has gold to rank")
        for name in ("ndcg", "map", "mrr", "r_precision", *at_k)
    ]
    metrics = {metric.name: metric for metric in (*ranked, *_EVIDENCE)}
    usual = _FILES_HEADLINE if settings.has_files else _DOCUMENTS_HEADLINE
    headline = dict.fromkeys(settings.headline or usual)
    for name in headline:
        if name not in metrics:
            raise InputError(f"suite.toml: headline: no metric {name!r}; {choices(name, metrics)}")
    return [*(evolve(metrics.pop(name), headline=True) for name in headline), *metrics.values()]
