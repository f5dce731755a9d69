import os
import shutil

import pytest
from pipelines import people

# Each case names two people. `knows` says in how many cases a subject finds the second.
RIVALS = """\
def extract(request):
    last, params = request["text"].rstrip(".").split()[-1], request["params"]
    if not last.isdigit():  # the warm-up
        return {"entities": [{"name": "Maria Okafor", "type": "person"}]}
    if int(last) < params.get("fails", 0):
        raise ValueError("no parse")
    names = ["Ada", "Bo"] if int(last) < params["knows"] else ["Ada"]
    return {"entities": [{"name": name, "type": "person"} for name in names]}
"""


class Rivals:
    """Subjects on the suite `people`, whose entity_f1 runs from 2/3 to 1."""

    def __init__(self, project):
        self.project = project
        project.write("rivals.py", RIVALS)

    def suite(self, name="people", count=40, extra=""):
        gold = people("Ada", "Bo")
        cases = {
            f"c{n}": {"text": f"Ada met Bo among {name} at {n}.", "entities": gold}
            for n in range(count)
        }
        self.project.suite(name, cases, extra=extra)
        self.project.cli("freeze", name, "--partition", "development")

    def declare(self, config="", version="1", **params):
        tables = (
            f'[subjects.{name}]\ntask = "extraction"\npython = "rivals:extract"\n'
            f'version = "{version}"\nparams = {{ {own} }}\n'
            for name, own in params.items()
        )
        self.project.write("redbench.toml", "".join(tables) + config)

    def run(self, name, *options, exit=0, **params):
        self.declare(**params)
        self.project.cli("run", *options, "--out", f"results/runs/{name}", exit=exit)


@pytest.fixture
def rivals(project):
    return Rivals(project)


@pytest.fixture(scope="module")
def chromium():
    if (program := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        # Chromium does not start as root with its sandbox on.
        yield playwright.chromium.launch(
            executable_path=program,
            chromium_sandbox=os.geteuid() != 0,
            args=["--disable-gpu", "--disable-quic", "--disable-sync"],
        )


@pytest.fixture
def browse(chromium, project):
    """Open what `show` writes. A request, a script's error or a dialog fails the test."""
    faults, pages = [], []

    def note(request):
        if not request.is_navigation_request():
            faults.append(request.url)

    def open_page(*arguments, out="page.html", width=1280, **options):
        project.cli("show", *arguments, "--out", out)
        page = chromium.new_page(viewport={"width": width, "height": 900}, offline=True, **options)
        pages.append(page)
        page.on("request", note)
        for event in ("pageerror", "console", "dialog"):
            page.on(event, faults.append)
        path = project.root / out
        page.goto((path / "index.html" if path.is_dir() else path).as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert faults == []
