"""What `run --estimate` prints."""

from redbench.records.text import counted
from redbench.records.values import Value
from redbench.report.figures import UNKNOWN, amount, dollars, reasons
from redbench.report.table import Block, Table
from redbench.runner.estimate import Forecast, ForecastRow


def forecast_blocks(forecast: Forecast) -> list[Block]:
    stages: dict[tuple[str, str], list[ForecastRow]] = {}
    for row in forecast.rows:
        stages.setdefault((row.stage, row.label), []).append(row)
    cells = [[*names, *_cells(rows)] for names, rows in stages.items()]
    trials = sum(row.trials for row in forecast.rows if row.stage != "judge")
    cells.append(["total", "", f"{trials:,}", *_cells(list(forecast.rows))[1:]])
    figures = [figure for row in forecast.rows for figure in row.metrics.values()]
    notes = [f"{UNKNOWN} unknown: {reason}" for reason in reasons(figures)]
    if any(row.metrics["calls"] != Value(0) for row in forecast.rows):
        notes.append(
            "Tokens are estimated from text length. Preflight and warm-ups add a few calls."
        )
    header = ["stage", "subject", "trials", "calls", "tokens in", "most out", "usd"]
    title = f"Estimate: {counted(trials, 'trial')}; nothing was run"
    return [Table(title, header, cells, 2, notes)]


def _cells(rows: list[ForecastRow]) -> list[str]:
    def total(name: str) -> Value | None:
        known = [f.value for row in rows if isinstance(f := row.metrics[name], Value)]
        return Value(sum(known)) if len(known) == len(rows) else None

    prices = dict.fromkeys(dollars(total(name)) for name in ("usd_low", "usd_high"))
    counts = [amount(total(name)) for name in ("calls", "input_tokens", "max_output_tokens")]
    return [f"{sum(row.trials for row in rows):,}", *counts, "-".join(prices)]
