import subprocess
import sys
import tomllib
from pathlib import Path

from redbench.registry.frozen import built_in_heads

ROOT = Path(__file__).parents[1]


def test_the_wheel_carries_the_development_suites_and_no_others():
    build = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["hatch"]["build"]
    paths = [p for name in built_in_heads() for p in (f"cases/{name}", f"manifests/{name}.toml")]
    assert len(paths) == 16
    assert build["targets"]["wheel"]["force-include"] == {p: f"redbench/builtin/{p}" for p in paths}


def test_help_imports_no_heavy_library():
    argv = [sys.executable, "-X", "importtime", "-m", "redbench", "--help"]
    done = subprocess.run(argv, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in imported
    assert not imported & {"numpy", "httpx", "aiohttp", "jinja2", "rich"}
