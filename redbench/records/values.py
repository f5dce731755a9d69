"""The shapes that a figure takes in a record."""

from attrs import frozen


@frozen
class NotObserved:
    """What was not measured, or is 0/0, with the reason."""

    not_observed: str


@frozen
class Value:
    value: float


@frozen
class Estimate:
    """A share between 0 and 1, with its 95% interval over `n` groups."""

    value: float
    low: float
    high: float
    n: int
    method: str

    def __attrs_post_init__(self) -> None:
        if not 0 <= self.low <= self.value <= self.high <= 1:
            raise ValueError("expected 0 <= low <= value <= high <= 1")


@frozen
class Distribution:
    """Nearest-rank figures over `n` samples, which the journal keeps."""

    p50: float
    p95: float
    max: float
    mad: float
    n: int


Figure = Estimate | Distribution | Value | NotObserved
