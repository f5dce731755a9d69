"""Runs the examples of each page in order, in one empty git repository.

A block with `title="PATH"` is written to that file. In a `console` block each `$ ` line is run,
and must exit 0 or as its `# exit N` says; each other line must occur in the output, where `...`
matches anything. A `python` block without a title is executed, after the page's earlier ones.
"""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w*)(?: title="(.+?)")?\n(.*?)^```$', re.MULTILINE | re.DOTALL)


def run_console(text):
    for step in re.split(r"^\$ ", text, flags=re.MULTILINE)[1:]:
        command, *expected = re.split(r"(?<!\\)\n", step)
        code = re.search(r"# exit (\d+)$", command)
        done = subprocess.run(
            ["bash", "-c", command],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        assert done.returncode == (int(code[1]) if code else 0), f"{command}\n{done.stdout}"
        output = " ".join(done.stdout.split())
        for line in expected:
            pattern = ".*".join(map(re.escape, " ".join(line.split()).split("...")))
            assert re.search(pattern, output), f"{command}\nlacks: {line}\n{done.stdout}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, project, monkeypatch):
    text = page.read_text(encoding="utf-8")
    for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
        assert (page.parent / target).exists(), f"broken link to {target}"
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    project.git("init", "-b", "main")
    names = {"__name__": "__main__"}
    for language, title, body in BLOCK.findall(text):
        if title:
            project.write(title, body)
        elif language == "console":
            run_console(body)
        elif language == "python":
            exec(compile(body, page.name, "exec"), names)


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text(encoding="utf-8")
    assert [page.name for page in PAGES[1:] if f"docs/{page.name}" not in readme] == []
