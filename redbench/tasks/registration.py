"""A registration: the terms of a paired trial, frozen in suite.toml before any lane runs."""

from typing import Literal

from attrs import frozen

from redbench.tasks.task import AnyTask

Reading = Literal[
    "met", "real but under target", "compatible with zero", "worse", "not estimable", "invalid"
]


@frozen(kw_only=True)
class Registration:
    control: str
    treatment: str
    measure: Literal["missed_evidence", "unsolved"] = "missed_evidence"
    target: float  # the share of the control's misses that the treatment should remove
    bound: Literal["point", "low"] = "point"  # what must reach the target, as in a gate
    max_precision_loss: float = 0.2  # as a share of the control's precision
    repeats: int = 1
    seed: int = 0  # of the order in which the arms meet each case

    def __attrs_post_init__(self) -> None:
        if self.control == self.treatment:
            raise ValueError("treatment: it is the control; name another subject")
        if not 0 < self.target <= 1:
            raise ValueError("target: expected a share above 0, such as 0.2 for 20% fewer misses")
        if not 0 <= self.max_precision_loss < 1:
            raise ValueError("max_precision_loss: expected a share under 1, such as 0.2")
        if self.repeats < 1:
            raise ValueError("repeats: give 1 or more")
        if not 0 <= self.seed < 2**32:
            raise ValueError(f"seed: expected 0 to {2**32 - 1:,}")


def registration_of(task: AnyTask) -> Registration | None:
    found = getattr(task.settings, "registration", None)
    return found if isinstance(found, Registration) else None
