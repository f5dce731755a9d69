"""What a token costs, from the dated file in this package and the user's own."""

from datetime import date
from pathlib import Path

from attrs import frozen

from redbench.endpoint.config import Endpoint
from redbench.records.convert import parse
from redbench.records.errors import InputError
from redbench.records.reading import read_toml, shown


@frozen(kw_only=True)
class Rate:
    """US dollars for a million tokens."""

    input: float
    output: float
    cached_input: float | None = None  # None: cached tokens cost as much as the rest
    dated: date | None = None  # None for a local model

    def usd(self, input_tokens: int, output_tokens: int, cached_tokens: int | None = 0) -> float:
        """Return the price of a call. `input_tokens` includes the cached ones."""
        cached = min(cached_tokens or 0, input_tokens)
        reduced = self.input if self.cached_input is None else self.cached_input
        prompt = (input_tokens - cached) * self.input + cached * reduced
        return (prompt + output_tokens * self.output) / 1e6


@frozen(kw_only=True)
class Price:
    model: str
    input: float
    output: float
    dated: date
    cached_input: float | None = None
    host: str | None = None  # None: wherever the model is served
    source: str | None = None

    def __attrs_post_init__(self) -> None:
        if min(self.input, self.output, self.cached_input or 0) < 0:
            raise ValueError("expected prices of 0 or more, in US dollars for a million tokens")
        if self.host is not None and "/" in self.host:
            raise ValueError("host: expected a name such as api.openai.com, not a URL")


@frozen
class Prices:
    prices: tuple[Price, ...] = ()  # of two that fit, the later one counts

    def rate(self, endpoint: Endpoint, model: str) -> Rate | None:
        """Return the listed rate, else 0 for a local model, else None."""
        for price in reversed(self.prices):
            same_host = (price.host or endpoint.host).lower() == endpoint.host
            if same_host and price.model.strip().lower() == model.lower():
                return Rate(
                    input=price.input,
                    output=price.output,
                    cached_input=price.cached_input,
                    dated=price.dated,
                )
        return Rate(input=0.0, output=0.0) if endpoint.is_local else None


def load_prices(user_file: Path | None = None) -> Prices:
    paths = [Path(__file__).with_suffix(".toml"), *([user_file] if user_file else [])]
    files = [parse(Prices, read_toml(path), shown(path)) for path in paths]
    if user_file and not files[-1].prices:
        raise InputError(f"{shown(user_file)}: holds no price; add a [[prices]] table")
    return Prices(tuple(price for file in files for price in file.prices))
