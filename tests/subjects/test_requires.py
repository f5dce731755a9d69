import asyncio
import sys
import zipfile
from pathlib import Path

import pytest

from redbench.records.errors import InputError

SOURCE = "import tiny\n\ndef run(request): return tiny.VERSION"


@pytest.fixture
def publish(project, tmp_path, monkeypatch):
    """Put a wheel of `tiny` in a folder that stands in for the index."""
    (index := tmp_path / "index").mkdir()
    project.write("uv.toml", f'no-index = true\nfind-links = ["{index}"]\noffline = true')
    project.write("pipeline.py", SOURCE)
    monkeypatch.setenv("REDBENCH_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("UV_CACHE_DIR", str(tmp_path / "uv"))

    def write(version, python=">=3.9"):
        info = f"tiny-{version}.dist-info"
        files = {
            "tiny.py": f"VERSION = {version!r}",
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: tiny\nVersion: {version}\n"
            f"Requires-Python: {python}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        }
        files[f"{info}/RECORD"] = "".join(f"{name},,\n" for name in [*files, f"{info}/RECORD"])
        with zipfile.ZipFile(path := index / f"tiny-{version}-py3-none-any.whl", "w") as wheel:
            for name, text in files.items():
                wheel.writestr(name, text)
        return path

    return write


def test_two_versions_are_built_at_once_and_kept(publish, opened, started, loop):
    wheels = [publish("1.0"), publish("2.0")]
    versions = ["1.0", "1.0", "2.0"]
    subjects = [opened(python="pipeline:run", requires=(f"tiny=={v}",)) for v in versions]

    async def start_all():
        await asyncio.gather(*(subject.driver.start(1, ()) for subject in subjects))

    loop.run(start_all())
    assert [subject.ask().answer for subject in subjects] == versions
    assert [subject.content["package:tiny"] for subject in subjects] == versions
    wheels[0].unlink()
    again = opened(python="pipeline:run", requires=("tiny==1.0",))
    assert again.recheck(subjects[0].content) == subjects[0].content


def test_a_suitable_interpreter_is_found(publish, started):
    if sys.version_info >= (3, 13) or not any(Path.home().glob(".pyenv/versions/3.13.*")):
        pytest.skip("needs pyenv's Python 3.13, and an older one to run on")
    publish("1.0", python=">=3.13")
    subject = started(python="pipeline:run", requires=("tiny",))
    assert subject.content["python"] != "cpython {}.{}".format(*sys.version_info)
    assert subject.ask().answer == "1.0"


def test_what_cannot_be_installed_is_refused(publish, started):
    publish("1.0")
    with pytest.raises(InputError, match=r"requires: cannot install: .*tiny==9"):
        started(python="pipeline:run", requires=("tiny==9",))
