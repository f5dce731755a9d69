"""The cost record: calls, tokens and dollars, those of failed trials included."""

import math
from collections.abc import Iterable
from typing import Any

from attrs import frozen

from redbench.endpoint.call import Call
from redbench.records.profile import profile
from redbench.records.text import counted
from redbench.records.values import Figure, NotObserved, Value
from redbench.scoring.rows import Cell, Row, Tally
from redbench.scoring.run import Served
from redbench.scoring.trial import Trial

_UNSEEN = NotObserved(
    "no call reached the gateway: the subject made none, has a cache or uses a URL of its own"
)


@frozen(kw_only=True)
class CostRow(Row):
    metric_names = r"(judge_)?(calls|retries|input_tokens|output_tokens|cached_tokens|usd)"


@profile("redbench-cost/1")
@frozen
class Cost:
    rows: tuple[CostRow, ...]


def call_usd(served: Served, call: Call) -> float | None:
    """Return a call's price, or None if its model is unpriced or its usage unreported."""
    rate = served.rates.get(call.kind)
    if rate is None:
        return None
    if (usage := call_usage(call)) is None:
        return 0.0 if rate.usd(1, 1, 0) == 0 else None
    return rate.usd(*usage)


def call_usage(call: Call) -> tuple[int, int, int] | None:
    """Return a call's input, output and cached tokens, if they are known."""
    output = 0 if call.kind == "embedding" else call.output_tokens
    if call.input_tokens is not None and output is not None:
        return call.input_tokens, output, call.cached_tokens or 0
    # A request that the server turned down is not billed. One that was cut short may be.
    return (0, 0, 0) if call.status is not None and call.status >= 400 else None


class _Bill:
    def __init__(self, served: Served | None) -> None:
        self._served = served
        self._tokens = [0, 0, 0]
        self._usd: list[float] = []
        self._calls = self._retries = self._unreported = self._unpriced = self._cache_told = 0

    def add(self, calls: Iterable[Call]) -> None:
        for call in calls:
            self._calls += 1
            self._retries += len(call.attempts) + call.hidden_retry
            self._cache_told += call.cached_tokens is not None
            usage = call_usage(call)
            self._unreported += usage is None
            for place, count in enumerate(usage or ()):
                self._tokens[place] += count
            usd = None if self._served is None else call_usd(self._served, call)
            self._unpriced += usd is None
            self._usd.append(usd or 0.0)

    def metrics(self) -> dict[str, Figure]:
        if self._served is None:
            unmetered = NotObserved("the subject has no endpoint, so nothing was metered")
            return dict.fromkeys(("calls", "input_tokens", "output_tokens", "usd"), unmetered)
        unreported = NotObserved(f"no usage was reported for {counted(self._unreported, 'call')}")
        names = ("input_tokens", "output_tokens", "cached_tokens")
        tokens: dict[str, Figure] = {
            name: unreported if self._unreported else Value(count)
            for name, count in zip(names, self._tokens, strict=True)
        }
        if not self._cache_told:
            tokens["cached_tokens"] = NotObserved("the server does not report them")
        usd: Figure = Value(math.fsum(self._usd))
        if self._unpriced:
            unpriced = NotObserved("the model has no price; add it to the price file")
            usd = unreported if self._unreported and self._served.rates else unpriced
        return {"calls": Value(self._calls), "retries": Value(self._retries), **tokens, "usd": usd}


class CostTally(Tally):
    def __init__(self, cell: Cell) -> None:
        super().__init__(cell)
        self._subject = _Bill(cell.subject.served)
        self._judge = _Bill(cell.run.judge)
        self._reused = False

    @classmethod
    def applies(cls, cell: Cell) -> bool:
        return bool(cell.run.judge or any(s.served for s in cell.run.subjects.values()))

    def add(self, trial: Trial, answer: Any) -> None:
        self._reused |= trial.reused
        self._subject.add(trial.calls)
        self._judge.add(trial.judge_calls)

    def rows(self, head: dict[str, Any]) -> list[CostRow]:
        metrics = self._subject.metrics()
        if self._reused:  # or the arm would look cheaper than it is
            metrics = dict.fromkeys(
                metrics, NotObserved("answers were reused, so the bill is too low")
            )
        elif metrics["calls"] == Value(0) and "builtin" not in self.cell.subject.config:
            # It may have paid for calls that went round the gateway.
            metrics |= dict.fromkeys(("input_tokens", "output_tokens", "usd"), _UNSEEN)
        if self.cell.suite.judge_prompts:
            metrics |= {f"judge_{name}": value for name, value in self._judge.metrics().items()}
        return [CostRow(**head, metrics=metrics)]
