"""Where a registry keeps its files."""

import re
from pathlib import Path

from attrs import frozen

from redbench.records.errors import InputError

CONFIG_FILE = "redbench.toml"
SUITE_FILE = "suite.toml"
FOLDS_FOLDER = "results/folds"
SUITE_NAME = r"[A-Za-z0-9][A-Za-z0-9._-]{0,79}"
TOOLS_OWN = re.compile(r"^\.git(ignore$|attributes$|/)|(^|/)\.(DS_Store|\w+\.partial)$")


@frozen
class Registry:
    root: Path

    @property
    def config(self) -> Path:
        return self.root / CONFIG_FILE

    @property
    def cases(self) -> Path:
        return self.root / "cases"

    @property
    def manifests(self) -> Path:
        return self.root / "manifests"

    @property
    def runs(self) -> Path:
        return self.root / "results" / "runs"

    @property
    def first_runs(self) -> Path:
        return self.root / "results" / "first-run"

    @property
    def ledger(self) -> Path:
        return self.root / "results" / "ledger"

    @property
    def claims(self) -> Path:
        return self.root / "results" / "claims"

    @property
    def folds(self) -> Path:
        return self.root / FOLDS_FOLDER

    @property
    def evidence(self) -> tuple[Path, ...]:
        """The folders of results that are committed, and into which no --out may write."""
        return self.first_runs, self.ledger, self.claims, self.folds

    def suite_folder(self, name: str) -> Path:
        return self.cases / _checked(name)

    def manifest_file(self, name: str) -> Path:
        return self.manifests / f"{_checked(name)}.toml"

    def suite_names(self) -> list[str]:
        """Return the folders that hold a suite, frozen or not."""
        return sorted(path.parent.name for path in self.cases.glob(f"[!.]*/{SUITE_FILE}"))

    def manifest_names(self) -> list[str]:
        stems = (path.stem for path in self.manifests.glob("*.toml"))
        return sorted(stem for stem in stems if re.fullmatch(SUITE_NAME, stem))


def find_registry(start: Path | str | None = None) -> Registry:
    """Return the nearest folder upward with a redbench.toml, else `start` or the current one."""
    here = Path(start or ".").resolve()
    found = (folder for folder in (here, *here.parents) if (folder / CONFIG_FILE).is_file())
    return Registry(next(found, here))


def built_in_registry() -> Registry:
    """Return the suites that come with redbench: inside a wheel, or at the top of its checkout."""
    package = Path(__file__).resolve().parents[1]
    packed = package / "builtin"
    in_checkout = not packed.is_dir() and (package.parent / "pyproject.toml").is_file()
    return Registry(package.parent if in_checkout else packed)


def files_under(folder: Path) -> dict[str, Path]:
    """Return a folder's files by relative name, without those that tools keep there."""
    named = ((path.relative_to(folder).as_posix(), path) for path in sorted(folder.rglob("*")))
    return {name: path for name, path in named if not TOOLS_OWN.search(name) and path.is_file()}


def _checked(name: str) -> str:
    if not re.fullmatch(SUITE_NAME, name):
        raise InputError(
            f"{name!r} is no suite name; give the name of a folder in cases/, made of at most 80"
            " letters, digits, dots, hyphens and underscores"
        )
    return name
