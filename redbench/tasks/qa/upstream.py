"""What a later stage of a staged plan is given by the one before."""

from collections.abc import Mapping
from typing import Any

from redbench.records.errors import InputError

# What an estimate assumes, since no graph exists yet.
CHARS_AN_ENTITY = 300  # of the document
TOKENS_AN_ENTITY = 15
RETRIEVED_TOKENS = 600


def upstream_of(request: Mapping[str, Any], builtin: str, field: str, sample: Any) -> Any:
    """Return the earlier stage's raw answer. In a warm-up, `sample` stands in for it."""
    if "upstream" in request:
        return request["upstream"]
    if request.get("warm_up"):
        return sample
    raise InputError(
        f"{builtin} is a later stage, and nothing feeds it here; in redbench.toml, list it under"
        f" {field} in a plan that has extractors, and run that plan"
    )
