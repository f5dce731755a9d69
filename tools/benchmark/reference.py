"""The reference job: cases of 1 KB, one chat call each, a simple scorer, results on disk."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from statistics import median

import inputs
from mock_server import serving, truth
from timing import PEER, REDBENCH, Usage, contest, redbench, table, timed

_CONFIG = """
[subjects.mock]
task = "qa"
{subject}
endpoint = {{ url = "{url}", model = "mock" }}
"""
# Alternates between the gateway and the mock itself, on connections that it keeps open.
_PROBE = """
import http.client, json, time
from functools import cache
from urllib.parse import urlsplit

connect = cache(lambda url: http.client.HTTPConnection(urlsplit(url).netloc))

def call(url, key, request):
    messages = [{"role": "user", "content": request.get("context", "")}]
    body = json.dumps({"model": "mock", "messages": messages}).encode()
    began = time.perf_counter()
    connect(url).request("POST", "/v1/chat/completions", body, {"Authorization": "Bearer " + key})
    assert b"Paris" in connect(url).getresponse().read()
    return time.perf_counter() - began

def answer(request):
    key = request["endpoint"]["api_key"]
    urls = request["params"]["direct"], request["endpoint"]["url"]
    with open("times", "a") as times:
        print(*(call(url, key, request) for url in urls), file=times)
    return {"answer": "Paris"}
"""


def _entrants(folder: Path, size: int, url: str, in_flight: int) -> dict[str, Sequence[object]]:
    source = inputs.qa(folder, size)
    inputs.registry(folder, "jsonl", source, _CONFIG.format(subject='builtin = "llm"', url=url))
    peer = (*PEER, "pydantic_evals", source, url, in_flight)
    return {
        "redbench": (*REDBENCH, "run", "--jobs", in_flight, "--json"),
        "pydantic-evals, OpenAI's client": (*peer, "openai"),
        "pydantic-evals, bare aiohttp": (*peer, "aiohttp"),
    }


def _reported(usage: Usage) -> tuple[float, float]:
    """Return the score and the median latency that a harness gave."""
    said = usage.json
    if "run" not in said:
        return said["score"], said["p50"]
    accuracy, speed = (said[record]["rows"][0]["metrics"] for record in ("accuracy", "speed"))
    return accuracy["exact_match"]["value"], speed["call_wall_s"]["p50"]


def cost(scratch: Path) -> None:
    def rows(url: str) -> Iterator[Sequence[object]]:
        for size in (10, 5000):
            folder = inputs.subfolder(scratch, size)
            usages = contest(_entrants(folder, size, url, 32), folder)
            for name, usage in usages.items():
                assert _reported(usage)[0] == 0.5, f"{name} did not do the job"
                share = f"{usages['redbench'].cpu_s / usage.cpu_s:.0%}"
                yield name, size, usage.cpu_s, round(usage.peak_mb), share

    with serving() as url:
        header = ["Harness", "Cases", "CPU s", "Peak MB", "redbench's CPU, as a share"]
        table("The reference job, 32 in flight", header, rows(url))


def latency(scratch: Path, size: int = 5120) -> None:
    def rows(url: str) -> Iterator[Sequence[object]]:
        for name, argv in _entrants(scratch, size, url, 128).items():
            runs = [(_reported(timed(argv, scratch))[1], *truth(url, size)) for _ in range(3)]
            said, held, rate = map(median, zip(*runs, strict=True))
            yield name, said * 1e3, held * 1e3, f"{said / held - 1:+.1%}", f"{rate / 1280:.0%}"

    with serving(0.1) as url:
        header = ["Harness", "Reported p50 ms", "True p50 ms", "Error", "Of ideal throughput"]
        table("A 100 ms endpoint, 128 in flight", header, rows(url))


def gateway(scratch: Path) -> None:
    with serving() as url:
        subject = f'python = "probe:answer"\nparams = {{ direct = "{url}" }}'
        (scratch / "probe.py").write_text(_PROBE)
        config = _CONFIG.format(subject=subject, url=url)
        redbench(inputs.registry(scratch, "jsonl", inputs.qa(scratch, 2000), config), "run")
    pairs = [map(float, line.split()) for line in (scratch / "times").read_text().splitlines()]
    direct, metered = (median(times) * 1e3 for times in zip(*pairs, strict=True))
    rows = [("Direct", direct), ("Through the gateway", metered), ("Added", metered - direct)]
    table("The gateway, one call at a time", ["Call", "p50 ms"], rows)
