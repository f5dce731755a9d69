import subprocess
import sys
import threading
from importlib.util import module_from_spec, spec_from_file_location

import pytest

from redbench.records.errors import InputError
from redbench.subjects.config import Subject
from redbench.subjects.functions import function_digest
from redbench.subjects.identity import described

NOTEBOOK = """
import collections, dataclasses, enum, functools, re
from redbench.subjects.functions import function_digest

STOP = {"the", "a", "an", "of"}
WORD = re.compile("[A-Z][a-z]+")
Pair = collections.namedtuple("Pair", "left right")

class Kind(enum.Enum):
    PERSON = 1

@dataclasses.dataclass
class Finder:
    limit: int = 3

    @property
    def most(self):
        return self.limit

    def find(self, text):
        return [w for w in WORD.findall(text) if w not in STOP | {"x", "y", "z"}][: self.most]

finder = Finder()

@functools.cache
def count(n):
    return n and count(n - 1) + 1

def extract(request, scale=1):
    return Pair(finder.find(request["text"]), count(2) * scale), Kind.PERSON.name

subject = functools.partial(extract, scale=2)
"""


def digest_of(source):
    scope = {"__name__": "__main__"}
    exec(source, scope)
    return function_digest(scope["subject"])


def test_the_digest_is_the_same_in_another_session():
    source = f"# moved down\nunrelated = 1\n{NOTEBOOK}print(function_digest(subject))"
    other = subprocess.run([sys.executable, "-c", source], capture_output=True, text=True)
    assert other.stdout.strip() == digest_of(NOTEBOOK), other.stderr


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"of"', '"on"'),
        ("[a-z]+", "[a-z]*"),
        ("Finder()", "Finder(4)"),
        ("return self.limit", "return -self.limit"),
        ("+ 1", "+ 2"),
        ("scale=2", "scale=3"),
        ("PERSON = 1", "PERSON = 2"),
    ],
)
def test_the_digest_follows_the_code_and_what_it_uses(old, new):
    assert digest_of(NOTEBOOK.replace(old, new)) != digest_of(NOTEBOOK)


def test_a_notebooks_function_runs_in_a_worker(started):
    scope = {"__name__": "__main__"}
    exec(NOTEBOOK, scope)
    reply = started(python=scope["subject"]).ask({"text": "Ilse runs Korva"})
    assert reply.answer == [[["Ilse", "Korva"], 4], "PERSON"]


def test_a_closure_runs_in_a_worker(started, project):
    def adder(amount):
        async def add(request, progress):
            progress(phase="add")
            return request["n"] + amount

        return add

    one, two = started(python=adder(1)), started(python=adder(2))
    assert (one.ask({"n": 5}).answer, two.ask({"n": 5}).answer) == (6, 7)
    assert one.recheck(one.content) == one.content != two.content
    name = described(Subject(task="qa", python=adder(1)), project.root)["python"]
    assert set(one.content) == {"python", f"function:{name}"}


def test_an_importable_function_goes_by_name(started, project, monkeypatch):
    project.write("src/by_name.py", "def run(request): return 1")
    monkeypatch.syspath_prepend(project.root / "src")
    subject = started(python=__import__("by_name").run)
    del sys.modules["by_name"]
    assert set(subject.content) == {"file:src/by_name.py", "python"} and subject.ask().answer == 1


def test_a_function_of_a_module_that_was_loaded_by_path(started, project, monkeypatch):
    file = project.write("far/off.py", "def one(): return 1\ndef run(request): return one()")
    spec = spec_from_file_location("off", file)
    monkeypatch.setitem(sys.modules, "off", module := module_from_spec(spec))
    spec.loader.exec_module(module)
    subject = started(python=module.run)
    assert "function:off:run" in subject.content and subject.ask().answer == 1


def test_what_cannot_be_sent_is_refused(opened):
    lock = threading.Lock()
    with pytest.raises(InputError, match="cannot be sent to its own process"):
        opened(python=lambda request: lock.locked())
    with pytest.raises(InputError, match=r"requires: .* runs only on redbench's own Python"):
        opened(python=lambda request: 1, requires=("x",))
