"""Single jobs, each beside its peer or its floor."""

import json
import subprocess
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import inputs
from timing import PEER, REDBENCH, Usage, contest, redbench, table, timed

_TRIVIAL = """
def extract(request):
    return {"entities": [{"name": request["text"].split()[0], "type": "person"}]}
"""
_TRIVIAL_CONFIG = '[subjects.trivial]\ntask = "extraction"\npython = "trivial:extract"\n'
# Right on a share of the cases, so that the differences vary and the bootstrap has work to do.
_PATCHY = """
import hashlib, re

def extract(request):
    person, firm = re.search(r"and (.+) leads (.+ Ltd)", request["text"]).groups()
    draw = hashlib.sha256(repr(request).encode()).digest()[0]
    entities = [{"name": person, "type": "person"}, {"name": firm, "type": "organization"}]
    relations = [{"source": person, "type": "leads", "target": firm}]
    return {"entities": entities[: 1 + draw % 2], "relations": relations[: draw % 4 == 1]}
"""
_PATCHY_CONFIG = """
[subjects.patchy]
task = "extraction"
python = "patchy:extract"
warm_up = "Well, and Ada Lune leads Korva Ltd now."

[plans.pair]
subjects = ["patchy"]
sweep = { seed = [1, 2] }
"""
_STORED_CONFIG = """
[subjects.stored]
task = "retrieval"
answers = "stored.run"
answers_format = "trec"
"""
_RUN = (*REDBENCH, "run")


def _extraction_registry(folder: Path, size: int) -> Path:
    (folder / "trivial.py").write_text(_TRIVIAL)
    return inputs.registry(folder, "jsonl", inputs.extraction(folder, size), _TRIVIAL_CONFIG)


def _beside(title: str, usages: dict[str, Usage]) -> None:
    own = next(iter(usages.values())).cpu_s
    rows = [(name, u.cpu_s, round(u.peak_mb), f"{own / u.cpu_s:.0%}") for name, u in usages.items()]
    table(title, ["Tool", "CPU s", "Peak MB", "redbench's CPU, as a share"], rows)


def _own_clocks(entrants: dict[str, Sequence[object]], cwd: Path) -> dict[str, Usage]:
    """Take the CPU time that each job gives itself, which leaves out imports."""
    rounds = [[timed(argv, cwd) for argv in entrants.values()] for _ in range(5)]
    return {
        name: usages[-1]._replace(cpu_s=median(usage.json["cpu_s"] for usage in usages))
        for name, usages in zip(entrants, zip(*rounds, strict=True), strict=True)
    }


def trivial_subject(scratch: Path) -> None:
    def rows() -> Iterator[Sequence[object]]:
        for size in (10_000, 100_000):
            folder = _extraction_registry(inputs.subfolder(scratch, size), size)
            usage = contest({"run": _RUN}, folder, rounds=3)["run"]
            yield size, usage.cpu_s, usage.cpu_s / size * 1e3, round(usage.peak_mb)

    table("A trivial Python subject", ["Cases", "CPU s", "CPU ms a trial", "Peak MB"], rows())


def digests(scratch: Path) -> None:
    _extraction_registry(scratch, 100_000)
    entrants = {
        "redbench": (*PEER, "redbench_digests", "bench"),
        "`json` and SHA-256 alone": (*PEER, "plain_digests", "extraction.jsonl"),
    }
    _beside("Checking the digests of 100,000 cases", _own_clocks(entrants, scratch))


def stored_run(scratch: Path) -> None:
    files = inputs.trec(scratch, 2000, 1000)
    inputs.registry(scratch, "trec", files[0], _STORED_CONFIG)
    peers = {name: (*PEER, name, *files) for name in ("ir_measures", "pytrec_eval")}
    usages = contest({"redbench": (*_RUN, "--json"), **peers}, scratch, rounds=3)
    own = usages["redbench"].json["accuracy"]["rows"][0]["metrics"]["ndcg@10"]["value"]
    assert all(abs(usages[name].json["score"] - own) < 1e-6 for name in peers), "the scores differ"
    _beside("Scoring a TREC run of 2,000 x 1,000", usages)


def bm25(scratch: Path) -> None:
    beir = inputs.retrieval(scratch, 500, documents=20_000)
    inputs.registry(scratch, "beir", beir)
    entrants = {"redbench": (*_RUN, "--subject", "bm25"), "bm25s": (*PEER, "bm25s", beir)}
    _beside("BM25 on 20,000 documents and 500 queries", contest(entrants, scratch, rounds=3))


def intervals(scratch: Path) -> None:
    (scratch / "patchy.py").write_text(_PATCHY)
    inputs.registry(scratch, "jsonl", inputs.extraction(scratch, 10_000), _PATCHY_CONFIG)
    redbench(scratch, "run", "pair", "--out", "both")
    entrants = {
        "redbench, from the run's files, every metric": (*PEER, "redbench_compare", "both"),
        "scipy's BCa, one metric": (*PEER, "scipy_bca", 10_000),
    }
    _beside("Comparing 10,000 cases", _own_clocks(entrants, scratch))


def measure(scratch: Path) -> None:
    import redbench as library

    ballast = b"x" * 200_000_000  # a child can seem to hold its parent's memory
    large = [sys.executable, "-c", "b'x' * 50_000_000"]

    def own(*commands: Sequence[str]) -> list[object]:
        measured = library.measure(commands=commands, samples=200, root=scratch)
        return [row.metrics for row in measured.rows]

    def hyperfine() -> float:
        argv = ["hyperfine", "-N", "-w", "1", "-r", "200", "--export-json", "times.json", "true"]
        subprocess.run(argv, cwd=scratch, check=True, capture_output=True)
        return json.loads((scratch / "times.json").read_text())["results"][0]["median"]

    pairs = [(own(["true"])[0]["wall_s"].p50, hyperfine()) for _ in range(9)]
    rows = [("`true`, ms", *(median(times) * 1e3 for times in zip(*pairs, strict=True)))]
    labels = ("A 50 MB command, MB", "`true` straight after it, MB")
    for label, argv, metrics in zip(labels, (large, ["true"]), own(large, ["true"]), strict=True):
        peak_mb = median(timed(argv, scratch).peak_mb for _ in range(9))
        rows.append((label, metrics["max_rss_bytes"].p50 / 1e6, peak_mb))
    title = f"`measure`, from a parent that holds {len(ballast) // 10**6} MB"
    table(title, ["Median", "redbench", "hyperfine -N, or GNU time"], rows)
