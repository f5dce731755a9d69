"""Figures spelt for people."""

from collections.abc import Iterable, Mapping

from redbench.records.values import Distribution, Estimate, Figure, NotObserved

UNKNOWN = "-"


def reasons(figures: Iterable[object]) -> list[str]:
    """Return why those of the figures that were not observed were not, each reason once."""
    return list(dict.fromkeys(f.not_observed for f in figures if isinstance(f, NotObserved)))


def names_by_reason(figures: Mapping[str, Figure]) -> dict[str, list[str]]:
    names: dict[str, list[str]] = {}
    for name, figure in figures.items():
        if isinstance(figure, NotObserved):
            names.setdefault(figure.not_observed, []).append(name)
    return names


def share(figure: Figure | None, *, interval: bool = True) -> str:
    if isinstance(figure, Estimate):
        short = "-".join("1" if float(end) == 1 else end.removeprefix("0") for end in ends(figure))
        return f"{figure.value:.3f} ({short})" if interval else f"{figure.value:.3f}"
    return amount(figure)


def ends(figure: Estimate) -> tuple[str, str]:
    """Two decimals, or three where two would no longer hold the value."""
    holds = round(figure.low, 2) <= round(figure.value, 3) <= round(figure.high, 2)
    digits = 2 if holds else 3
    return f"{figure.low:.{digits}f}", f"{figure.high:.{digits}f}"


def amount(figure: Figure | None) -> str:
    if figure is None or isinstance(figure, NotObserved):
        return UNKNOWN
    return number(figure.p50 if isinstance(figure, Distribution) else figure.value)


def number(value: float) -> str:
    return f"{value:,.0f}" if value == int(value) or abs(value) >= 1000 else f"{value:.3g}"


def duration(seconds: float) -> str:
    if seconds < 0.0009995:
        return f"{seconds * 1e6:.3g} us"
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{number(seconds)} s"


def size(count: float) -> str:
    for unit in ("B", "KiB", "MiB"):
        if count < 999.5:
            return f"{count:.3g} {unit}"
        count /= 1024
    return f"{number(count)} GiB"


def dollars(figure: Figure | None) -> str:
    if figure is None or isinstance(figure, NotObserved | Distribution):
        return UNKNOWN
    if (usd := figure.value) == 0:
        return "$0"
    return f"${usd:,.2f}" if usd >= 0.995 else f"${usd:.{4 if usd >= 0.0001 else 6}f}"


def sample(name: str, value: float) -> str:
    """Spell a speed sample in the unit that ends its metric's name."""
    stem = name.partition(":")[0]
    if stem.endswith("_bytes"):
        return size(value)
    return duration(value) if stem.endswith("_s") and not stem.endswith("_per_s") else number(value)


def percentile(name: str, figure: Figure | None, which: str = "p50") -> str:
    return sample(name, getattr(figure, which)) if isinstance(figure, Distribution) else UNKNOWN
