from pathlib import Path

import pytest

PIPELINE = """\
import os
from pathlib import Path

def extract(request):
    last = request["text"].rstrip(".").split()[-1]
    if not last.isdigit():
        return {"entities": [{"name": "Maria Okafor", "type": "person"}]}
    with open("seen.log", "a") as log:
        print(last, file=log)
    if Path("stop").exists() and last == "25":
        os.kill(int(Path("stop").read_text()), 2)
    start, stop = request["params"]["knows"]
    names = ["Ada", "Bo"] if start <= int(last) < stop else ["Ada"]
    return {"entities": [{"name": name, "type": "person"} for name in names]}
"""


class Lab:
    """Cases 0 to 19 are fold A and 20 to 39 fold B. A subject knows Bo in a range of them."""

    def __init__(self, project):
        self.project, self.cli = project, project.cli
        project.write("pipeline.py", PIPELINE)

    def suite(self, count=40, extra=""):
        gold = [{"name": name, "type": "person"} for name in ("Ada", "Bo")]
        cases = {f"c{n}": {"text": f"Ada met Bo at {n}.", "entities": gold} for n in range(count)}
        self.project.suite("people", cases, extra=extra)
        self.cli("freeze", "people", "--partition", "development")

    def freeze(self, extra=""):
        self.suite(extra=extra)
        ids = [f"c{n}" for n in range(40)]
        self.project.write("map.toml", f"A = {ids[:20]}\nB = {ids[20:]}\n")
        return self.project.json("folds", "freeze", "people", "--map", "map.toml")

    def subjects(self, config="", **ranges):
        tables = [
            f'[subjects.{name}]\ntask = "extraction"\npython = "pipeline:extract"\n'
            f"params = {{ knows = {list(known)} }}\n"
            for name, known in ranges.items()
        ]
        self.project.write("redbench.toml", "".join(tables) + config)

    def declare(self, *more, choose="new", exit=0):
        return self.cli("folds", "declare", "--choose", choose, "--over", "old", *more, exit=exit)

    def declared(self, old=(0, 0), new=(0, 40), extra=""):
        """Go as far as the declaration, and return its folder."""
        self.freeze(extra)
        self.subjects(old=old, new=new)
        self.cli("run", "--fold", "A")
        self.declare()
        return next(Path("results/folds/people").glob("1-*"))

    def seen(self):
        """Return the cases that subjects met since the last call."""
        log = Path("seen.log")
        numbers = sorted(map(int, log.read_text().split())) if log.exists() else []
        log.unlink(missing_ok=True)
        return numbers


@pytest.fixture
def lab(project):
    return Lab(project)
