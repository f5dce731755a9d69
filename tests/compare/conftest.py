import json

import pytest

PIPELINE = """\
import time

def extract(request):
    params, words = request["params"], request["text"].rstrip(".").split()
    number = int(words[-1]) if words[-1].isdigit() else None
    if number is None:
        return {"entities": [{"name": "Maria Okafor", "type": "person"}]}
    if number < params.get("crashes", 0):
        raise ValueError("broken")
    time.sleep(params.get("nap", 0))
    names = ["Ada", "Bo"] if number >= params.get("misses", 0) else ["Ada"]
    return {"entities": [{"name": name, "type": "person"} for name in names]}
"""


class Bench:
    """Cases that each name two people, and subjects that miss one of them in the first few."""

    def __init__(self, project):
        self.project = project
        project.write("pipeline.py", PIPELINE)

    def freeze(self, count, name="people", extra=""):
        gold = [{"name": name, "type": "person"} for name in ("Ada", "Bo")]
        cases = {
            f"c{n:02}": {"text": f"Ada met Bo at {n}.", "entities": gold} for n in range(count)
        }
        self.project.suite(name, cases, extra=extra)
        self.project.cli("freeze", name, "--partition", "development")

    def run(self, out, *options, config="", exit=0, **subjects):
        tables = [
            f'[subjects.{name}]\ntask = "extraction"\npython = "pipeline:extract"\n'
            f"params = {{ {params} }}\n"
            for name, params in subjects.items()
        ]
        self.project.write("redbench.toml", "".join(tables) + config)
        return self.project.cli("run", *options, "--out", out, exit=exit)

    def edit(self, name, change):
        """Change a run's JSON file, or each line of its journal, in place."""
        path = self.project.root / name
        lines = path.read_text().splitlines() if name.endswith("l") else [path.read_text()]
        documents = [json.loads(line) for line in lines]
        for document in documents:
            change(document)
        path.unlink()
        path.write_text("".join(json.dumps(document) + "\n" for document in documents))

    def retime(self, run, seconds):
        """Give each trial the time that `seconds` works out from it."""
        self.edit(f"{run}/trials.jsonl", lambda trial: trial.update(wall_s=seconds(trial)))


@pytest.fixture
def bench(project):
    return Bench(project)
