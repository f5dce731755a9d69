"""Timing whole processes with GNU time, so that redbench never measures itself."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median
from typing import Any, NamedTuple

REDBENCH = (sys.executable, "-m", "redbench")
PEER = (sys.executable, Path(__file__).with_name("peers.py"))


class Usage(NamedTuple):
    cpu_s: float  # user and system, of the process and all that it started
    wall_s: float
    peak_mb: float  # of the largest process
    output: str

    @property
    def json(self) -> Any:
        return json.loads(self.output)


def timed(argv: Sequence[object], cwd: Path) -> Usage:
    with tempfile.NamedTemporaryFile("r") as report:
        command = ["time", "-o", report.name, "-f", "%U %S %e %M", *map(str, argv)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        if done.returncode:
            sys.exit(f"{command[5:]} failed:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
        user, system, wall_s, peak_kib = map(float, report.read().split())
    return Usage(user + system, wall_s, peak_kib * 1024 / 1e6, done.stdout)


def redbench(cwd: Path, *arguments: object) -> Usage:
    return timed((*REDBENCH, *arguments), cwd)


def contest(entrants: dict[str, Sequence[object]], cwd: Path, rounds: int = 5) -> dict[str, Usage]:
    """Run the commands in turn, after one unmeasured round. Return each one's medians."""
    usages = [[timed(argv, cwd) for argv in entrants.values()] for _ in range(rounds + 1)][1:]
    return {
        name: Usage(*(median(u[at] for u in own) for at in range(3)), own[-1].output)
        for name, own in zip(entrants, zip(*usages, strict=True), strict=True)
    }


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"### {title}\n")
    print(f"| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}")
    for row in rows:
        print(f"| {' | '.join(map(_cell, row))} |", flush=True)
    print()


def _cell(value: object) -> str:
    if isinstance(value, int | float):
        return f"{value:,.0f}" if isinstance(value, int) or value >= 200 else f"{value:.2f}"
    return str(value)
