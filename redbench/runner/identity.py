"""What a run was, and whether a subject is still what it was."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from redbench.records.digest import changed_keys
from redbench.records.git import git
from redbench.records.text import timestamp
from redbench.records.version import __version__
from redbench.runner.job import Job
from redbench.runner.rig import Rig
from redbench.scoring.folder import Results
from redbench.scoring.host import this_host
from redbench.scoring.run import Options, Revision, Run, RunSubject, RunSuite, formulas_of
from redbench.subjects.config import Subject
from redbench.subjects.driver import recheck
from redbench.subjects.identity import described


def describe_run(rig: Rig, name: str) -> Run:
    job = rig.job
    content: dict[str, dict[str, str]] = {subject: {} for subject in job.subjects}
    for arm, driver in zip(job.arms, rig.drivers, strict=True):
        content[arm.subject] |= driver.content
    subjects = {
        key: RunSubject(
            version=subject.version,
            config=subject_config(subject, job.registry.root, job.options),
            content=dict(sorted(content[key].items())),
            served=rig.links[key].served if key in rig.links else None,
        )
        for key, subject in job.subjects.items()
    }
    suites = tuple(
        RunSuite(
            name=suite.name,
            origin=suite.origin,
            partition=job.request.partition,
            target_version=suite.target_version,
            digest=suite.digest,
            files=suite.manifest.files,
            cases=len(suite.entries),
            scorer_version=suite.task.scorer_version,
            frozen_scorer_version=suite.scorer_version,
            spec=suite.spec,
            judge_prompts=rig.judge_prompts.get(suite.name, {}),
            formulas=formulas_of(suite.task),
        )
        for suite in job.suites.values()
    )
    return Run(
        name=name,
        started_at=timestamp(),
        partition=job.request.partition,
        redbench_version=__version__,
        options=job.options,
        suites=suites,
        subjects=subjects,
        arms=job.public_arms(),
        judge=None if rig.judge is None else rig.judge.served,
        host=this_host(),
        git=_revision(job.registry.root),
    )


def subject_config(subject: Subject, root: Path, options: Options | None = None) -> dict[str, Any]:
    """Return the config as evidence holds it. --seed and --temperature make another subject."""
    config = described(subject, root)
    if options is not None and subject.endpoint is not None:
        forced = {"--seed": options.seed, "--temperature": options.temperature}
        config |= {name: value for name, value in forced.items() if value is not None}
    return config


async def subject_changes(job: Job, before: Results) -> list[str]:
    """Return a sentence for each subject whose settings or content differ from a stored run's."""
    root, contents, changes = job.registry.root, before.content(), []
    for name, subject in job.subjects.items():
        config, content = before.run.subjects[name].config, contents[name]
        keys = changed_keys(config, subject_config(subject, root, job.options))
        keys = keys or changed_keys(content, await recheck(name, subject, root, list(content)))
        if keys:
            changes.append(f"subject {name} changed ({', '.join(keys)})")
    return changes


def served_changes(before: Run, now: Run) -> Iterator[str]:
    """Another model behind the same name and URL is another subject."""
    pairs = {f"subject {n}": (before.subjects[n].served, s.served) for n, s in now.subjects.items()}
    for who, (old, new) in (pairs | {"the judge": (before.judge, now.judge)}).items():
        if old is not None and new is None:
            yield f"{who} is not in redbench.toml"
        elif old and new:
            keys = changed_keys(old.endpoint | old.server, new.endpoint | new.server)
            if keys:
                yield f"the endpoint of {who} changed ({', '.join(keys)})"


def _revision(root: Path) -> Revision | None:
    status = git(root, "status", "--porcelain=v2", "--branch", "--", ".", ":(exclude)results")
    if status is None:
        return None
    lines = status.splitlines()
    commit = lines[0].removeprefix("# branch.oid ")
    dirty = any(not line.startswith("#") for line in lines)
    return Revision(commit=None if commit == "(initial)" else commit, dirty=dirty)
