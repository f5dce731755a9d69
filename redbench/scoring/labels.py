"""Short names that tell a run's arms apart."""

import json
from collections.abc import Sequence
from typing import Any

from redbench.scoring.run import Arm

_LONGEST_VALUE = 24


def arm_labels(arms: Sequence[Arm]) -> list[str]:
    """Return each arm's subject, with the parameters in which that subject's arms differ."""
    labels: list[str] = []
    for arm in arms:
        siblings = [other.params for other in arms if other.subject == arm.subject]
        varied = [
            f"{name}={_spelt(value)}"
            for name, value in arm.params.items()
            if any(name not in params or params[name] != value for params in siblings)
        ]
        fed_by = [] if arm.upstream is None else [labels[arm.upstream], ">"]
        labels.append(" ".join([*fed_by, arm.subject, *varied]))
    return [
        label if labels.count(label) == 1 else f"{label} #{number}"
        for number, label in enumerate(labels)
    ]


def _spelt(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))
    return text if len(text) <= _LONGEST_VALUE else text[: _LONGEST_VALUE - 3] + "..."
