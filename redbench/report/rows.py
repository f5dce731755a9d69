"""Results as flat dicts, as `pandas.DataFrame` takes them."""

from collections.abc import Iterator, Mapping
from typing import Any

import attrs

from redbench.records.errors import InputError
from redbench.report.spreadsheet import Flat
from redbench.runner.estimate import Forecast
from redbench.scoring.compare.record import Comparison
from redbench.scoring.folder import Results
from redbench.scoring.measurement import Measurement


def rows(
    source: Results | Comparison | Measurement | Forecast, part: str | None = None
) -> list[Flat]:
    """Return one dict for each row and metric.

    A run's `part` is a record such as "speed", by default "accuracy"; or "trials", for one dict
    a trial. A measurement's can be "samples", for one dict an execution.
    """
    match source, part:
        case Results() as results, "trials":
            return list(_trials(results))
        case Results() as results, _:
            return results.rows(part or "accuracy")
        case Measurement() as measured, "samples":
            return [_flat(attrs.asdict(each)) for row in measured.rows for each in row.samples]
        case Measurement() as measured, None:
            return [
                flat | {"valid": measured.valid}
                for row in measured.rows
                for flat in _by_metric(row, "workload", "phase")
            ]
        case Comparison() as compared, None:
            return [
                {"first_run": row.first.run, "first_arm": row.first.label}
                | {"second_run": row.second.run, "second_arm": row.second.label}
                | flat
                for row in compared.rows
                for flat in _by_metric(row, "suite", "partition", "target_version", "phase")
            ]
        case Forecast() as forecast, None:
            names = ("suite", "subject", "label", "stage", "trials")
            return [flat for row in forecast.rows for flat in _by_metric(row, *names)]
    raise InputError(
        'rows: give a run and a record or "trials", a comparison or an estimate alone,'
        ' or a measurement alone or with "samples"'
    )


def _by_metric(row: Any, *names: str) -> Iterator[Flat]:
    head = {name: getattr(row, name) for name in names}
    for metric, figure in row.metrics.items():
        yield head | {"metric": metric} | _flat(attrs.asdict(figure))


def _trials(results: Results) -> Iterator[Flat]:
    names = ("suite", "case", "repeat", "arm", "subject", "wall_s", "cpu_s", "max_rss_bytes")
    for trial in results.trials():
        parts = {
            "params": results.run.arms[trial.arm].params,
            "counts": trial.counts,
            "failure": attrs.asdict(trial.failure) if trial.failure else {},
        }
        yield (
            {name: getattr(trial, name) for name in (*names, "timed", "skipped", "answer")}
            | {"host": trial.host or results.run.host.kind, "failed": trial.failure is not None}
            | {f"{part}.{key}": parts[part][key] for part in parts for key in parts[part]}
        )


def _flat(nested: Mapping[str, Any]) -> Flat:
    flat: Flat = {}
    for name, value in nested.items():
        inner = value if isinstance(value, dict) else None
        flat |= {name: value} if inner is None else {f"{name}.{k}": v for k, v in inner.items()}
    return flat
