"""A small extraction project whose figures can be worked out by hand."""

import json
import textwrap
from pathlib import Path


def people(*names):
    return [{"name": name, "type": "person"} for name in names]


CASES = {
    "one": {"text": "Ada met Bo.", "entities": people("Ada", "Bo")},
    "two": {"text": "Cy left Oslo.", "entities": people("Cy")},
    "three": {"text": "then de Vries came.", "entities": people("de Vries")},
}

# Takes every capitalised word for a person: 3 right of 5 given, against 4 in the gold.
# `body` runs first, for cases but not for the warm-up. Each case's text is logged in seen.log.
_PIPELINE = """\
import os, re, time

def extract(request, progress):
    text, params = request["text"], request["params"]
    names = re.findall(r"[A-Z]\\w+", text)
    if len(text) < 100:
        with open("seen.log", "a") as log:
            print(text, file=log)
{body}
    return {{"entities": [{{"name": name, "type": "person"}} for name in names]}}
"""


def write_pipeline(project, body="", module="pipeline"):
    indented = textwrap.indent(textwrap.dedent(body), " " * 8)
    project.write(f"{module}.py", _PIPELINE.format(body=indented))


def set_up(project, body="", *, config="", extra="", cases=CASES):
    """Freeze the suite `tiny`, and declare the subject `mine`. `config` continues its table."""
    write_pipeline(project, body)
    subject = '[subjects.mine]\ntask = "extraction"\npython = "pipeline:extract"\nversion = "1"\n'
    project.write("redbench.toml", subject + textwrap.dedent(config))
    project.suite("tiny", cases, extra=extra)
    project.cli("freeze", "tiny", "--partition", "development")


def seen(project):
    log = project.root / "seen.log"
    return log.read_text().splitlines() if log.exists() else []


def trials(run):
    return [json.loads(line) for line in (Path(run) / "trials.jsonl").read_text().splitlines()]


def runs(project):
    return sorted(project.root.glob("results/runs/[!.]*"))


def metrics(document, record, row=0):
    return document[record]["rows"][row]["metrics"]
